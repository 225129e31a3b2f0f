// Reads light through remora.wgsl as its header says: from two storage buffers. It runs in the page.
import { Layout, ROW_WORDS, WIDTH } from '../../src/mirror/layout.js';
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

export async function measureThrough(
  wgsl: string,
  { device, texture, tableSlots, origin }: Source,
  spots: MeterSpot[],
): Promise<Reading[]> {
  const { STORAGE, COPY_DST, COPY_SRC, MAP_READ } = GPUBufferUsage;
  const create = (words: number, usage = STORAGE | COPY_DST | COPY_SRC) =>
    device.createBuffer({ size: 4 * words, usage });

  const rows = create(WIDTH * texture.height * ROW_WORDS);
  const size = [WIDTH / 64, texture.height];
  await dispatch(device, COPY, [texture.createView(), { buffer: rows }], size);

  const packed = packQueries(spots, origin);
  const queries = create(packed.length);
  const answers = create(spots.length * ANSWER_FLOATS);
  device.queue.writeBuffer(queries, 0, packed);
  const probesAt = 4 * new Layout(tableSlots, 0).probesAt;
  const resources = [
    { buffer: rows, size: probesAt },
    { buffer: rows, offset: probesAt },
    { buffer: queries },
    { buffer: answers },
  ];
  await dispatch(device, wgsl + MEASURE, resources, [spots.length, 1]);

  const read = create(spots.length * ANSWER_FLOATS, MAP_READ | COPY_DST);
  const commands = device.createCommandEncoder();
  commands.copyBufferToBuffer(answers, 0, read, 0, read.size);
  device.queue.submit([commands.finish()]);
  await read.mapAsync(GPUMapMode.READ);
  return unpackAnswers(spots, new Float32Array(read.getMappedRange()));
}
