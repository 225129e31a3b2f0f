// A client and a mirror for each API, which follow their source frame by frame.
import { Client, type ClientOptions, type Spot, type View } from '../../src/index.js';
import { WebGL2Mirror, type MeterSpot, type Reading } from '../../src/mirror/webgl2.js';
import { WebGPUMirror } from '../../src/mirror/webgpu.js';
import { measureThrough } from './installed_wgsl.js';

// Off the lattice, so that the header's origin is put to use.
const ORIGIN = { x: 1.37, y: 2.11, z: -0.53 };

async function newDevice(): Promise<GPUDevice> {
  const adapter = await navigator.gpu.requestAdapter();
  if (!adapter) throw new Error('this browser has no WebGPU');
  const device = await adapter.requestDevice();
  device.onuncapturederror = ({ error }) => console.error(error.message);
  return device;
}

const gl = document.createElement('canvas').getContext('webgl2') as WebGL2RenderingContext;
let device = await newDevice();
let clients: Client[] = [];
let mirrors: [WebGL2Mirror, WebGPUMirror] | [] = [];

export function open(options: ClientOptions, spots: Spot[], views: View[] = []): void {
  clients = [new Client(options), new Client(options)];
  mirrors = [new WebGL2Mirror(clients[0], gl), new WebGPUMirror(clients[1], device)];
  for (const mirror of mirrors) {
    const update = () => mirror.update(ORIGIN);
    mirror.addEventListener('change', () => requestAnimationFrame(update));
    update();
  }
  for (const client of clients) {
    client.setSpots(spots);
    client.setViews(views);
  }
}

export function states() {
  return clients.map(({ state }, i) => ({ ...state, error: undefined, mirror: mirrors[i].stats }));
}

export async function settle(): Promise<void> {
  await Promise.all(clients.map((client) => client.settled()));
  await Promise.all(mirrors.map((mirror) => mirror.flush()));
}

/** On WebGL 2, and on WebGPU. */
export function measure(spots: MeterSpot[]): Promise<Reading[][]> {
  return Promise.all(mirrors.map((mirror) => mirror.measure(spots)));
}

/** On WebGPU, with this text in place of the library's look-ups. */
export function measureWith(wgsl: string, tableSlots: number, spots: MeterSpot[]) {
  const texture = mirrors[1]?.texture;
  if (!texture) throw new Error('no mirror is open');
  return measureThrough(wgsl, { device, texture, tableSlots, origin: ORIGIN }, spots);
}

/** Returns why each mirror could not measure meanwhile. */
export async function loseAndRestore(): Promise<string[]> {
  const next = (type: string) =>
    new Promise((resolve) => {
      gl.canvas.addEventListener(type, (event) => resolve(event.preventDefault()), { once: true });
    });
  const control = gl.getExtension('WEBGL_lose_context');
  control?.loseContext();
  device.destroy();
  await Promise.all([next('webglcontextlost'), device.lost]);
  const spots = [{ position: { x: 0, y: 0, z: 0 } }];
  const refusals = await Promise.all(mirrors.map((m) => m.measure(spots).then(String, String)));

  device = await newDevice();
  mirrors[1]?.setDevice(device);
  control?.restoreContext();
  await next('webglcontextrestored');
  return refusals;
}

/** Returns how a `flush` ends when its client feeds a newer mirror, and when it is closed. */
export function flushWithoutFeed(): Promise<string[]> {
  const ends = mirrors.map((mirror) => mirror.flush().then(String, String));
  new WebGL2Mirror(clients[0], gl).dispose();
  clients[1].close();
  return Promise.all(ends);
}

/** Puts the context into a state that no pass could draw in, and returns a reader of that state. */
export function disturbContext(): () => unknown[] {
  const program = gl.createProgram();
  for (const stage of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER]) {
    const shader = gl.createShader(stage) as WebGLShader;
    gl.shaderSource(shader, 'void main() {}');
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  const switches = [gl.SCISSOR_TEST, gl.RASTERIZER_DISCARD, gl.BLEND, gl.DEPTH_TEST, gl.CULL_FACE];
  for (const switched of switches) gl.enable(switched);
  gl.scissor(0, 0, 1, 1);
  gl.viewport(1, 2, 3, 4);
  gl.blendFunc(gl.ZERO, gl.ZERO);
  gl.depthFunc(gl.NEVER);
  gl.activeTexture(gl.TEXTURE3);
  gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
  gl.bindSampler(3, gl.createSampler());
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.bindVertexArray(gl.createVertexArray());
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bindTransformFeedback(gl.TRANSFORM_FEEDBACK, gl.createTransformFeedback());
  gl.bindBuffer(gl.TRANSFORM_FEEDBACK_BUFFER, gl.createBuffer());

  const names = [
    ...switches,
    ...[gl.CURRENT_PROGRAM, gl.ACTIVE_TEXTURE, gl.TEXTURE_BINDING_2D, gl.SAMPLER_BINDING],
    ...[gl.DRAW_FRAMEBUFFER_BINDING, gl.READ_FRAMEBUFFER_BINDING, gl.VERTEX_ARRAY_BINDING],
    ...[gl.ARRAY_BUFFER_BINDING, gl.TRANSFORM_FEEDBACK_BINDING],
    gl.TRANSFORM_FEEDBACK_BUFFER_BINDING,
  ];
  const read = () => [
    ...names.map((name) => gl.getParameter(name)),
    ...gl.getParameter(gl.VIEWPORT),
  ];
  const before = read();
  return () => [gl.getError(), ...read().flatMap((value, i) => (value === before[i] ? [] : [i]))];
}
