// The light meter on WebGL 2: a vertex for each query, whose answer transform feedback captures.
import { borrow, checkLinked, drawInto, link } from './gl_state.js';
import { REMORA_GLSL } from './glsl.js';
import { ANSWER_FLOATS, lostWhileMeasuring, QUERY_FLOATS } from './meter.js';

/** Between looks at work on the GPU. Longer delays a reading, and shorter wakes the page more. */
const POLL_MS = 4;
const FLOAT_BYTES = Float32Array.BYTES_PER_ELEMENT;

const VERTEX = `${REMORA_GLSL}
layout(location = 0) in mat4 query;
out vec4 lux, nits, cells;
void main() {
  vec3 at = query[0].xyz, normal = query[1].xyz;
  float footprint = query[0].w < 0.0 ? RemoraViewFootprint(at) : query[0].w;
  RemoraLight light = RemoraSampleAt(at, normal, query[2].xyz, footprint);
  lux = vec4(light.irradiance, light.found);
  cells = vec4(light.level, light.confidence, 0, 0);
  nits = vec4(0);
  if (query[3].w >= 0.0) nits.rgb = RemoraReflectAt(at, normal, query[3].xyz, query[3].w, footprint);
  gl_Position = vec4(0, 0, 0, 1);
  gl_PointSize = 1.0;
}`;

export class GlMeter {
  readonly #gl: WebGL2RenderingContext;
  readonly #program: WebGLProgram;
  /** A draw needs a target, and the browser would blank the canvas if it were that. */
  readonly #target: WebGLFramebuffer;
  readonly #pixel: WebGLTexture;
  #disposed = false;

  constructor(gl: WebGL2RenderingContext) {
    this.#gl = gl;
    this.#program = link(gl, VERTEX, 'void main() {}', ['lux', 'nits', 'cells']);
    this.#target = gl.createFramebuffer();
    this.#pixel = gl.createTexture();
    borrow(gl, () => drawInto(gl, this.#target, this.#pixel, gl.RGBA8, 1, 1));
  }

  async measure(texture: WebGLTexture, queries: Float32Array): Promise<Float32Array> {
    const gl = this.#gl;
    const parallel = gl.getExtension('KHR_parallel_shader_compile');
    await this.#until(
      () => !parallel || !!gl.getProgramParameter(this.#program, parallel.COMPLETION_STATUS_KHR),
    );
    checkLinked(gl, this.#program);

    const answers = new Float32Array((queries.length / QUERY_FLOATS) * ANSWER_FLOATS);
    const output = gl.createBuffer();
    borrow(gl, () => {
      gl.bindBuffer(gl.ARRAY_BUFFER, output);
      gl.bufferData(gl.ARRAY_BUFFER, answers.byteLength, gl.STREAM_READ);
      this.#bind(texture);
      this.#capture(queries, output);
    });
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    try {
      await this.#until(() => !!fence && gl.clientWaitSync(fence, 0, 0) !== gl.TIMEOUT_EXPIRED);
      borrow(gl, () => {
        gl.bindBuffer(gl.ARRAY_BUFFER, output);
        gl.getBufferSubData(gl.ARRAY_BUFFER, 0, answers);
      });
      return answers;
    } finally {
      gl.deleteSync(fence);
      gl.deleteBuffer(output);
    }
  }

  dispose(): void {
    this.#disposed = true;
    this.#gl.deleteProgram(this.#program);
    this.#gl.deleteFramebuffer(this.#target);
    this.#gl.deleteTexture(this.#pixel);
  }

  #bind(texture: WebGLTexture): void {
    const gl = this.#gl;
    const unit = (gl.getParameter(gl.ACTIVE_TEXTURE) as GLenum) - gl.TEXTURE0;
    gl.useProgram(this.#program);
    gl.uniform1i(gl.getUniformLocation(this.#program, 'remoraRows'), unit);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, this.#target);
  }

  #capture(queries: Float32Array, output: WebGLBuffer): void {
    const gl = this.#gl;
    const input = gl.createBuffer();
    const vertices = gl.createVertexArray();
    gl.bindVertexArray(vertices);
    gl.bindBuffer(gl.ARRAY_BUFFER, input);
    gl.bufferData(gl.ARRAY_BUFFER, queries, gl.STREAM_DRAW);
    for (let row = 0; row < QUERY_FLOATS / 4; row++) {
      const offset = 4 * row * FLOAT_BYTES;
      gl.enableVertexAttribArray(row);
      gl.vertexAttribPointer(row, 4, gl.FLOAT, false, QUERY_FLOATS * FLOAT_BYTES, offset);
    }

    // Only the meter changes these, so `borrow` leaves them out.
    const sampler = gl.getParameter(gl.SAMPLER_BINDING) as WebGLSampler | null;
    const unit = (gl.getParameter(gl.ACTIVE_TEXTURE) as GLenum) - gl.TEXTURE0;
    const hosts = gl.getParameter(gl.TRANSFORM_FEEDBACK_BINDING) as WebGLTransformFeedback | null;
    const hostsBuffer = gl.getParameter(gl.TRANSFORM_FEEDBACK_BUFFER_BINDING) as WebGLBuffer | null;
    const feedback = gl.createTransformFeedback();
    gl.bindSampler(unit, null);
    gl.bindTransformFeedback(gl.TRANSFORM_FEEDBACK, feedback);
    gl.bindBufferBase(gl.TRANSFORM_FEEDBACK_BUFFER, 0, output);
    gl.enable(gl.RASTERIZER_DISCARD);
    gl.beginTransformFeedback(gl.POINTS);
    gl.drawArrays(gl.POINTS, 0, queries.length / QUERY_FLOATS);
    gl.endTransformFeedback();
    gl.disable(gl.RASTERIZER_DISCARD);
    gl.bindBufferBase(gl.TRANSFORM_FEEDBACK_BUFFER, 0, null);
    gl.bindTransformFeedback(gl.TRANSFORM_FEEDBACK, hosts);
    gl.bindBuffer(gl.TRANSFORM_FEEDBACK_BUFFER, hostsBuffer);
    gl.bindSampler(unit, sampler);

    gl.deleteTransformFeedback(feedback);
    gl.deleteVertexArray(vertices);
    gl.deleteBuffer(input);
  }

  async #until(isDone: () => boolean): Promise<void> {
    for (;;) {
      if (this.#disposed || this.#gl.isContextLost()) throw lostWhileMeasuring();
      if (isDone()) return;
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    }
  }
}
