// The light meter on WebGPU: an invocation for each query.
import { ANSWER_FLOATS, lostWhileMeasuring, QUERY_FLOATS } from './meter.js';
import { REMORA_WGSL } from './wgsl.js';

const GROUP_SIZE = 64;

const SHADER = `
@group(0) @binding(0) var remoraRows: texture_2d<u32>;
@group(0) @binding(1) var<storage> queries: array<mat4x4f>;
@group(0) @binding(2) var<storage, read_write> answers: array<mat3x4f>;
${REMORA_WGSL}
@compute @workgroup_size(${GROUP_SIZE}) fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= arrayLength(&queries)) { return; }
  let query = queries[id.x];
  let at = query[0].xyz;
  let normal = query[1].xyz;
  let footprint = select(query[0].w, RemoraViewFootprint(at), query[0].w < 0);
  let light = RemoraSampleAt(at, normal, query[2].xyz, footprint);
  var nits = vec3f();
  if (query[3].w >= 0) { nits = RemoraReflectAt(at, normal, query[3].xyz, query[3].w, footprint); }
  answers[id.x] = mat3x4f(vec4f(light.irradiance, f32(light.found)), vec4f(nits, 0),
                          vec4f(light.level, light.confidence, 0, 0));
}`;

export class GpuMeter {
  readonly #device: GPUDevice;
  readonly #pipeline: Promise<GPUComputePipeline>;
  #disposed = false;

  constructor(device: GPUDevice) {
    this.#device = device;
    const compute = { module: device.createShaderModule({ code: SHADER }) };
    this.#pipeline = device.createComputePipelineAsync({ layout: 'auto', compute });
  }

  async measure(rows: GPUTextureView, queries: Float32Array<ArrayBuffer>): Promise<Float32Array> {
    const device = this.#device;
    const pipeline = await this.#pipeline;
    if (this.#disposed) throw lostWhileMeasuring();
    const count = queries.length / QUERY_FLOATS;
    const size = count * ANSWER_FLOATS * Float32Array.BYTES_PER_ELEMENT;
    const { STORAGE, COPY_DST, COPY_SRC, MAP_READ } = GPUBufferUsage;
    const input = device.createBuffer({ size: queries.byteLength, usage: STORAGE | COPY_DST });
    const output = device.createBuffer({ size, usage: STORAGE | COPY_SRC });
    const copy = device.createBuffer({ size, usage: MAP_READ | COPY_DST });
    const entries = [rows, { buffer: input }, { buffer: output }].map((resource, binding) => ({
      binding,
      resource,
    }));

    const commands = device.createCommandEncoder();
    const pass = commands.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(
      0,
      device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }),
    );
    pass.dispatchWorkgroups(Math.ceil(count / GROUP_SIZE));
    pass.end();
    commands.copyBufferToBuffer(output, 0, copy, 0, size);
    device.queue.writeBuffer(input, 0, queries);
    device.queue.submit([commands.finish()]);
    try {
      await copy.mapAsync(GPUMapMode.READ);
      return new Float32Array(copy.getMappedRange().slice(0));
    } catch {
      throw lostWhileMeasuring();
    } finally {
      for (const buffer of [input, output, copy]) buffer.destroy();
    }
  }

  dispose(): void {
    this.#disposed = true;
  }
}
