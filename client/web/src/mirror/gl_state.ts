// Working in another's WebGL context.
import { RemoraError } from '../types.js';

/** These would keep a point from its texel. Blending and dithering don't apply to integers. */
const OBSTACLES = ['SCISSOR_TEST', 'RASTERIZER_DISCARD'] as const;

/**
 * Runs `work` with those turned off, and then restores all that the mirror's passes change. It asks
 * only for state that browsers keep in the page's own process, so it never waits for the GPU.
 */
export function borrow<T>(gl: WebGL2RenderingContext, work: () => T): T {
  const get = <Value>(name: GLenum) => gl.getParameter(name) as Value;
  const program = get<WebGLProgram | null>(gl.CURRENT_PROGRAM);
  const vertices = get<WebGLVertexArrayObject | null>(gl.VERTEX_ARRAY_BINDING);
  const buffer = get<WebGLBuffer | null>(gl.ARRAY_BUFFER_BINDING);
  const target = get<WebGLFramebuffer | null>(gl.DRAW_FRAMEBUFFER_BINDING);
  const texture = get<WebGLTexture | null>(gl.TEXTURE_BINDING_2D);
  const [x, y, width, height] = get<Int32Array | null>(gl.VIEWPORT) ?? [];
  const enabled = OBSTACLES.map((name) => gl[name]).filter((switched) => gl.isEnabled(switched));
  for (const switched of enabled) gl.disable(switched);
  try {
    return work();
  } finally {
    for (const switched of enabled) gl.enable(switched);
    gl.viewport(x, y, width, height);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, target);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bindVertexArray(vertices);
    // One that was deleted while in use has gone now, and can't be chosen again.
    gl.useProgram(program && (gl.getProgramParameter(program, gl.DELETE_STATUS) ? null : program));
  }
}

/** Gives a new texture its texels, and makes it what a framebuffer draws into. */
export function drawInto(
  gl: WebGL2RenderingContext,
  target: WebGLFramebuffer,
  texture: WebGLTexture,
  format: GLenum,
  width: number,
  height: number,
): void {
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, target);
  gl.framebufferTexture2D(gl.DRAW_FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
}

/** Starts to link a program. `captured` names outputs for transform feedback. */
export function link(
  gl: WebGL2RenderingContext,
  vertex: string,
  fragment: string,
  captured: string[] = [],
): WebGLProgram {
  const program = gl.createProgram();
  for (const [stage, text] of [
    [gl.VERTEX_SHADER, vertex],
    [gl.FRAGMENT_SHADER, fragment],
  ] as const) {
    const shader = gl.createShader(stage);
    if (!shader) break; // The context is lost.
    gl.shaderSource(shader, `#version 300 es\n${text}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
    gl.deleteShader(shader);
  }
  gl.transformFeedbackVaryings(program, captured, gl.INTERLEAVED_ATTRIBS);
  gl.linkProgram(program);
  return program;
}

/** Waits for `link`, and throws if it failed. */
export function checkLinked(gl: WebGL2RenderingContext, program: WebGLProgram): void {
  if (gl.getProgramParameter(program, gl.LINK_STATUS) || gl.isContextLost()) return;
  throw new RemoraError('internal', `a shader did not link: ${gl.getProgramInfoLog(program)}`);
}
