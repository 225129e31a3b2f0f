// A stage that fills the page, and what the tests ask of it.
import { Stage, type Mode } from '../../page/stage/stage.js';
import { Client } from '../../src/client.js';
import type { ClientOptions } from '../../src/types.js';

export const canvas = document.createElement('canvas');
export let client: Client;
export let stage: Stage;

/** Calls to WebGL so far. */
export const calls = { linkProgram: 0, drawElementsInstanced: 0 };
for (const name of ['linkProgram', 'drawElementsInstanced'] as const) {
  const gl = WebGL2RenderingContext.prototype;
  gl[name] = new Proxy(gl[name], {
    apply: (call, self, args) => (calls[name]++, Reflect.apply(call, self, args)),
  }) as never;
}

export function once(target: EventTarget, type: string): Promise<unknown> {
  return new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
}

/** It looks through the scene's first camera, or the one that is named. */
export async function open(options: ClientOptions, cameraName?: string): Promise<void> {
  canvas.style.cssText = 'display: block; width: 100vw; height: 100vh';
  client = new Client({ ...options, followScene: true, reflections: true });
  stage = new Stage(document.body.appendChild(canvas), client);
  await once(client, 'scene');
  const seen = client.scene?.cameras.find(({ name }) => name === (cameraName ?? name));
  if (!seen?.positionM || !seen.forward || !seen.up) throw new Error('there is no such camera');
  const { camera } = stage;
  camera.position.copy(seen.positionM);
  camera.up.copy(seen.up);
  camera.lookAt(camera.position.clone().add(seen.forward));
  camera.fov = (seen.verticalFovRad * 180) / Math.PI;
}

/** The bytes of a PNG. */
export async function snapshot(): Promise<number[]> {
  return [...new Uint8Array(await (await stage.picture()).arrayBuffer())];
}

/** The same, once the light has settled. */
export async function picture(mode: Mode = 'lit'): Promise<number[]> {
  stage.look = { ...stage.look, mode };
  await stage.settled();
  return snapshot();
}

export function idOf(kind: 'nodes' | 'lights' | 'materials', name: string): number {
  return client.scene?.[kind].find((thing) => thing.name === name)?.id ?? 0;
}

/** The mean colour of each square of `block` pixels a side. */
async function blocksOf(png: number[], block: number): Promise<number[][]> {
  const bitmap = await createImageBitmap(new Blob([Uint8Array.from(png)]));
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
  if (!context) throw new Error('there is no 2D canvas');
  context.drawImage(bitmap, 0, 0);
  const { data, width, height } = context.getImageData(0, 0, bitmap.width, bitmap.height);
  const blocks = Array.from({ length: (width * height) / block ** 2 }, () => [0, 0, 0]);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const [x, y] = [pixel % width, pixel / width].map((at) => Math.floor(at / block));
    const mean = blocks[(y * width) / block + x];
    for (let i = 0; i < 3; i++) mean[i] += data[4 * pixel + i] / block ** 2;
  }
  return blocks;
}

/** In steps of 8-bit sRGB, by each block's worst channel. The bias is the mean with its sign. */
export interface Difference {
  median: number;
  p90: number;
  p99: number;
  bias: number;
}

/** Of the top `share` of two pictures. Blocks hide how two rasterisers place an edge. */
export async function compare(
  ours: number[],
  theirs: number[],
  share = 1,
  block = 4,
): Promise<Difference> {
  const [a, b] = await Promise.all([blocksOf(ours, block), blocksOf(theirs, block)]);
  if (a.length !== b.length) throw new Error('the pictures differ in size');
  const steps = a.slice(0, share * a.length).map((rgb, i) => rgb.map((c, j) => c - b[i][j]));
  const errors = Float32Array.from(steps, (rgb) => Math.max(...rgb.map(Math.abs))).sort();
  const [median, p90, p99] = [0.5, 0.9, 0.99].map((p) => errors[Math.floor(p * errors.length)]);
  return { median, p90, p99, bias: steps.flat().reduce((x, y) => x + y) / (3 * steps.length) };
}

/** A square PNG as a data URL. `rows` has a CSS colour for each texel. */
export function image(rows: string[][]): string {
  const drawn = Object.assign(document.createElement('canvas'), { width: 32, height: 32 });
  const context = drawn.getContext('2d');
  if (!context) throw new Error('there is no 2D canvas');
  const side = drawn.width / rows.length;
  rows.forEach((row, y) =>
    row.forEach((color, x) => {
      context.fillStyle = color;
      context.fillRect(x * side, y * side, side, side);
    }),
  );
  return drawn.toDataURL();
}
