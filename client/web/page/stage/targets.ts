// The images that a frame passes through. A frame of lower resolution uses a corner of each.
import {
  HalfFloatType,
  NearestFilter,
  RGBAIntegerFormat,
  RGIntegerFormat,
  UnsignedIntType,
  WebGLRenderTarget,
  type Vector2,
} from 'three';

/** As in frame.glsl. */
export const GRID = { width: 64, height: 36 } as const;

function picture(): WebGLRenderTarget {
  return new WebGLRenderTarget(1, 1, { type: HalfFloatType, depthBuffer: false });
}

export class Targets {
  /** bindings.glsl has its layout. */
  readonly gBuffer = new WebGLRenderTarget(1, 1, {
    count: 2,
    format: RGBAIntegerFormat,
    type: UnsignedIntType,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
  });
  /** Exposed, and not yet tone-mapped. */
  readonly radiance = picture();
  /** The mean of the frames so far, tone-mapped, and where the next mean goes. */
  history = picture();
  nextHistory = picture();
  readonly readings = new WebGLRenderTarget(GRID.width, GRID.height, { depthBuffer: false });

  constructor() {
    this.gBuffer.textures[1].format = RGIntegerFormat;
  }

  fit(whole: Vector2, used: Vector2): void {
    for (const target of this.ofPixels) {
      target.setSize(whole.x, whole.y);
      target.viewport.set(0, 0, used.x, used.y);
    }
  }

  swapHistory(): void {
    [this.history, this.nextHistory] = [this.nextHistory, this.history];
  }

  dispose(): void {
    for (const target of [...this.ofPixels, this.readings]) target.dispose();
  }

  private get ofPixels(): WebGLRenderTarget[] {
    return [this.gBuffer, this.radiance, this.history, this.nextHistory];
  }
}
