// A mirror's texture on WebGPU. Each write is an invocation of a compute pass.
import { GpuMeter } from './gpu_meter.js';
import { WIDTH, WIDTH_BITS, WRITE_WORDS } from './layout.js';
import type { Store } from './mirror.js';

const GROUP_SIZE = 64;

const SHADER = `
struct Write { row: u32, words: array<u32, 4> }
struct Writes { count: u32, all: array<Write> }
@group(0) @binding(0) var rows: texture_storage_2d<rgba32uint, write>;
@group(0) @binding(1) var<storage> writes: Writes;
@compute @workgroup_size(${GROUP_SIZE}) fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= writes.count) { return; }
  let row = writes.all[id.x].row;
  let words = writes.all[id.x].words;
  textureStore(rows, vec2u(row & ${WIDTH - 1}u, row >> ${WIDTH_BITS}u),
               vec4u(words[0], words[1], words[2], words[3]));
}`;

export class GpuStore implements Store<GPUTexture> {
  readonly texture: GPUTexture;
  readonly #device: GPUDevice;
  readonly #view: GPUTextureView;
  readonly #pipeline: GPUComputePipeline;
  readonly #count = new Uint32Array(1);
  #upload?: { buffer: GPUBuffer; bindings: GPUBindGroup };
  #meter?: GpuMeter;

  constructor(device: GPUDevice, height: number) {
    const { TEXTURE_BINDING, STORAGE_BINDING, RENDER_ATTACHMENT } = GPUTextureUsage;
    this.#device = device;
    this.texture = device.createTexture({
      label: 'Remora',
      size: [WIDTH, height],
      format: 'rgba32uint',
      usage: TEXTURE_BINDING | STORAGE_BINDING | RENDER_ATTACHMENT,
    });
    this.#view = this.texture.createView();
    const compute = { module: device.createShaderModule({ code: SHADER }) };
    this.#pipeline = device.createComputePipeline({ layout: 'auto', compute });
  }

  scatter(writes: Uint32Array<ArrayBuffer>, clear: boolean): void {
    const { queue } = this.#device;
    const { buffer, bindings } = this.#reserve(this.#count.byteLength + writes.byteLength);
    this.#count[0] = writes.length / WRITE_WORDS;
    queue.writeBuffer(buffer, 0, this.#count);
    queue.writeBuffer(buffer, this.#count.byteLength, writes);

    const commands = this.#device.createCommandEncoder();
    if (clear) {
      const blank = { view: this.#view, loadOp: 'clear', storeOp: 'store' } as const;
      commands.beginRenderPass({ colorAttachments: [blank] }).end();
    }
    const pass = commands.beginComputePass();
    pass.setPipeline(this.#pipeline);
    pass.setBindGroup(0, bindings);
    pass.dispatchWorkgroups(Math.ceil(this.#count[0] / GROUP_SIZE));
    pass.end();
    queue.submit([commands.finish()]);
  }

  measure(queries: Float32Array<ArrayBuffer>): Promise<Float32Array> {
    this.#meter ??= new GpuMeter(this.#device);
    return this.#meter.measure(this.#view, queries);
  }

  dispose(): void {
    this.#meter?.dispose();
    this.#upload?.buffer.destroy();
    this.texture.destroy();
  }

  #reserve(bytes: number) {
    if (this.#upload && this.#upload.buffer.size >= bytes) return this.#upload;
    this.#upload?.buffer.destroy();
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST;
    const buffer = this.#device.createBuffer({ size: 2 * bytes, usage });
    const bindings = this.#device.createBindGroup({
      layout: this.#pipeline.getBindGroupLayout(0),
      entries: [this.#view, { buffer }].map((resource, binding) => ({ binding, resource })),
    });
    return (this.#upload = { buffer, bindings });
  }
}
