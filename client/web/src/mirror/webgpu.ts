// Remora for any engine on WebGPU.
import { GpuStore } from './gpu_store.js';
import { Mirror, type MirrorClient } from './mirror.js';

export type { MeterSpot, Reading } from './meter.js';
export type { MirrorStats } from './mirror.js';
export { REMORA_WGSL } from './wgsl.js';

/**
 * It needs no optional feature and no raised limit. `update` submits its own small pass to the
 * device's queue, so call it before you submit the frame.
 */
export class WebGPUMirror extends Mirror<GPUTexture> {
  constructor(client: MirrorClient, device: GPUDevice) {
    super(client);
    this.setDevice(device);
  }

  /** After a device is lost: fills a new texture on this one, from the light that the client holds. */
  setDevice(device: GPUDevice): void {
    const mostTexels = device.limits.maxTextureDimension2D;
    this.attach(mostTexels, ({ height }) => new GpuStore(device, height));
    const { texture } = this;
    void device.lost.then(() => {
      if (this.texture === texture) this.detach();
    });
  }
}
