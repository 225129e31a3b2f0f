// Reads light through remora.wgsl as its header says: from two storage buffers. It runs in the page.
import { AIR, PRESENT } from '../../src/codec/maths.js';
import { Layout, PROBE_INDEX_WORDS, ROW_WORDS, WIDTH } from '../../src/mirror/layout.js';
import {
  ANSWER_FLOATS,
  packQueries,
  unpackAnswers,
  type MeterSpot,
  type Reading,
} from '../../src/mirror/meter.js';
import type { Vec3 } from '../../src/types.js';

const COPY = `
@group(0) @binding(0) var rows: texture_2d<u32>;
@group(0) @binding(1) var<storage, read_write> copy: array<vec4u>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  copy[id.y * ${WIDTH} + id.x] = textureLoad(rows, id.xy, 0);
}`;

const MEASURE = `
@group(0) @binding(0) var<storage> table: array<vec4u>;
@group(0) @binding(1) var<storage> probes: array<u32>;
@group(0) @binding(2) var<storage> queries: array<mat4x4f>;
@group(0) @binding(3) var<storage, read_write> answers: array<mat3x4f>;
fn RemoraLoadRow(i: u32) -> vec4u { return table[i]; }
fn RemoraLoadProbeWord(i: u32) -> u32 { return probes[i]; }
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
  let query = queries[id.x];
  let light = RemoraSample(query[0].xyz, query[1].xyz, query[2].xyz);
  let nits = RemoraReflect(query[0].xyz, query[1].xyz, query[3].xyz, query[3].w);
  answers[id.x] = mat3x4f(vec4f(light.irradiance, f32(light.found)), vec4f(nits, 0),
                          vec4f(light.level, light.confidence, 0, 0));
}`;

export interface Source {
  device: GPUDevice;
  /** A mirror's, with so many slots, whose last update had this origin. */
  texture: GPUTexture;
  tableSlots: number;
  origin: Vec3;
}

/** It throws if the compiler has so much as a warning. */
async function dispatch(
  device: GPUDevice,
  code: string,
  resources: GPUBindingResource[],
  [x, y]: number[],
): Promise<void> {
  const module = device.createShaderModule({ code });
  const [problem] = (await module.getCompilationInfo()).messages;
  if (problem) throw new Error(`line ${problem.lineNum}: ${problem.message}`);
  const pipeline = await device.createComputePipelineAsync({ layout: 'auto', compute: { module } });
  const entries = resources.map((resource, binding) => ({ binding, resource }));
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(x, y);
  pass.end();
  device.queue.submit([commands.finish()]);
}

async function readBack(device: GPUDevice, buffer: GPUBuffer): Promise<ArrayBuffer> {
  const { COPY_DST, MAP_READ } = GPUBufferUsage;
  const copy = device.createBuffer({ size: buffer.size, usage: MAP_READ | COPY_DST });
  const commands = device.createCommandEncoder();
  commands.copyBufferToBuffer(buffer, 0, copy, 0, copy.size);
  device.queue.submit([commands.finish()]);
  await copy.mapAsync(GPUMapMode.READ);
  return copy.getMappedRange();
}

/** How much there is of each thing that takes a look-up down a path of its own. */
function countContents(words: Uint32Array, { cellsAt, hopsAt, probesAt }: Layout) {
  const counts = { walledCells: 0, airCells: 0, probes: 0 };
  for (let at = cellsAt; at < hopsAt; at += 2 * ROW_WORDS) {
    const [, highKey, , , , firstWall, , lastWall] = words.subarray(at);
    if ((((lastWall >>> 30) << 4) & PRESENT) === 0) continue;
    if (firstWall << 2 !== 0) counts.walledCells++;
    if (((highKey >>> 26) & 7) === AIR) counts.airCells++;
  }
  // A word for each probe lies before the index's cubes. Its top byte is the probe's weight.
  const probeWords = words.subarray(probesAt + PROBE_INDEX_WORDS, probesAt + words[probesAt + 2]);
  counts.probes = probeWords.filter((word) => word >>> 24 !== 0).length;
  return counts;
}

export async function measureThrough(
  wgsl: string,
  { device, texture, tableSlots, origin }: Source,
  spots: MeterSpot[],
): Promise<{ readings: Reading[]; contents: Record<string, number> }> {
  const { STORAGE, COPY_DST, COPY_SRC } = GPUBufferUsage;
  const create = (words: number) =>
    device.createBuffer({ size: 4 * words, usage: STORAGE | COPY_DST | COPY_SRC });

  const rows = create(WIDTH * texture.height * ROW_WORDS);
  const size = [WIDTH / 64, texture.height];
  await dispatch(device, COPY, [texture.createView(), { buffer: rows }], size);

  const packed = packQueries(spots, origin);
  const queries = create(packed.length);
  const answers = create(spots.length * ANSWER_FLOATS);
  device.queue.writeBuffer(queries, 0, packed);
  const layout = new Layout(tableSlots, 0);
  const probesAt = 4 * layout.probesAt;
  const resources = [
    { buffer: rows, size: probesAt },
    { buffer: rows, offset: probesAt },
    { buffer: queries },
    { buffer: answers },
  ];
  await dispatch(device, wgsl + MEASURE, resources, [spots.length, 1]);

  return {
    readings: unpackAnswers(spots, new Float32Array(await readBack(device, answers))),
    contents: countContents(new Uint32Array(await readBack(device, rows)), layout),
  };
}
