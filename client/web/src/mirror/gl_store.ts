// A mirror's texture on WebGL 2. Each write is a point, drawn onto its texel.
import { GlMeter } from './gl_meter.js';
import { borrow, checkLinked, drawInto, link } from './gl_state.js';
import { ROW_WORDS, WIDTH, WIDTH_BITS, WRITE_WORDS } from './layout.js';
import type { Store } from './mirror.js';

const WORD_BYTES = Uint32Array.BYTES_PER_ELEMENT;

const vertexShader = (height: number) => `
layout(location = 0) in uint row;
layout(location = 1) in uvec4 words;
flat out uvec4 texel;
void main() {
  vec2 middle = vec2(row & ${WIDTH - 1}u, row >> ${WIDTH_BITS}) + 0.5;
  gl_Position = vec4(2.0 * middle / vec2(${WIDTH}, ${height}) - 1.0, 0, 1);
  gl_PointSize = 1.0;
  texel = words;
}`;
const FRAGMENT = `
flat in highp uvec4 texel;
out highp uvec4 written;
void main() { written = texel; }`;

export class GlStore implements Store<WebGLTexture> {
  readonly texture: WebGLTexture;
  readonly #gl: WebGL2RenderingContext;
  readonly #height: number;
  readonly #target: WebGLFramebuffer;
  readonly #writes: WebGLBuffer;
  readonly #vertices: WebGLVertexArrayObject;
  readonly #program: WebGLProgram;
  #meter?: GlMeter;

  constructor(gl: WebGL2RenderingContext, height: number) {
    this.#gl = gl;
    this.#height = height;
    this.texture = gl.createTexture();
    this.#target = gl.createFramebuffer();
    this.#writes = gl.createBuffer();
    this.#vertices = gl.createVertexArray();
    this.#program = link(gl, vertexShader(height), FRAGMENT);
    checkLinked(gl, this.#program);
    borrow(gl, () => {
      drawInto(gl, this.#target, this.texture, gl.RGBA32UI, WIDTH, height);
      gl.bindVertexArray(this.#vertices);
      gl.bindBuffer(gl.ARRAY_BUFFER, this.#writes);
      gl.enableVertexAttribArray(0);
      gl.enableVertexAttribArray(1);
      gl.vertexAttribIPointer(0, 1, gl.UNSIGNED_INT, WRITE_WORDS * WORD_BYTES, 0);
      gl.vertexAttribIPointer(1, ROW_WORDS, gl.UNSIGNED_INT, WRITE_WORDS * WORD_BYTES, WORD_BYTES);
    });
  }

  scatter(writes: Uint32Array, clear: boolean): void {
    const gl = this.#gl;
    borrow(gl, () => {
      gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, this.#target);
      gl.viewport(0, 0, WIDTH, this.#height);
      if (clear) gl.clearBufferuiv(gl.COLOR, 0, [0, 0, 0, 0]);
      gl.useProgram(this.#program);
      gl.bindVertexArray(this.#vertices);
      gl.bindBuffer(gl.ARRAY_BUFFER, this.#writes);
      gl.bufferData(gl.ARRAY_BUFFER, writes, gl.STREAM_DRAW);
      gl.drawArrays(gl.POINTS, 0, writes.length / WRITE_WORDS);
    });
  }

  measure(queries: Float32Array): Promise<Float32Array> {
    this.#meter ??= new GlMeter(this.#gl);
    return this.#meter.measure(this.texture, queries);
  }

  dispose(): void {
    const gl = this.#gl;
    this.#meter?.dispose();
    gl.deleteProgram(this.#program);
    gl.deleteVertexArray(this.#vertices);
    gl.deleteBuffer(this.#writes);
    gl.deleteFramebuffer(this.#target);
    gl.deleteTexture(this.texture);
  }
}
