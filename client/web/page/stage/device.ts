// How much the stage asks of this device.
import { Vector2, type WebGLRenderer } from 'three';

// The canvas has at most this many pixels, and this many to a CSS pixel. More take memory and
// time, at 52 bytes each, and fewer blur the picture on a dense screen.
const MAX_PIXELS = 2_500_000;
const MAX_PIXEL_RATIO = 2;

export interface Limits {
  /** Of the shadow maps' atlas, at 8 bytes a texel. Smaller blurs shadows. */
  atlasSide: number;
  /** Of a material's image. Smaller blurs what is near. */
  imageSide: number;
}

// Browsers on phones and tablets end a page that takes a few hundred megabytes.
const HANDHELD: Limits = { atlasSide: 2048, imageSide: 1024 };
const DESKTOP: Limits = { atlasSide: 4096, imageSide: 4096 };

/** Throws if the stage can't draw with this renderer. */
export function limitsOf(renderer: WebGLRenderer): Limits {
  if (!renderer.extensions.has('EXT_color_buffer_float')) {
    throw new Error("This browser's WebGL 2 can't draw to floating-point images.");
  }
  const isSmall = renderer.capabilities.maxTextureSize < DESKTOP.atlasSide;
  return isSmall || matchMedia('(pointer: coarse)').matches ? HANDHELD : DESKTOP;
}

/** The pixels for a canvas whose size CSS sets. Undefined while it is not shown. */
export function drawingSize({ clientWidth, clientHeight }: HTMLCanvasElement): Vector2 | undefined {
  const area = clientWidth * clientHeight;
  const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO, Math.sqrt(MAX_PIXELS / area));
  return area > 0 ? new Vector2(clientWidth, clientHeight).multiplyScalar(ratio).ceil() : undefined;
}
