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
  /** Of a picture at rest. More keep the device busy, and fewer leave jagged edges and grain. */
  samples: number;
}

// Browsers on phones and tablets end a page that takes a few hundred megabytes.
const HANDHELD: Limits = { atlasSide: 2048, imageSide: 1024, samples: 16 };
const DESKTOP: Limits = { atlasSide: 4096, imageSide: 4096, samples: 32 };
const SAMPLES_WITHOUT_GPU = 4;

function isSoftware(gl: WebGLRenderingContext | WebGL2RenderingContext): boolean {
  const info = gl.getExtension('WEBGL_debug_renderer_info');
  const name = String(gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
  return /SwiftShader|llvmpipe|Software|Basic Render/i.test(name);
}

/** Throws if the stage can't draw with this renderer. */
export function limitsOf(renderer: WebGLRenderer): Limits {
  if (!renderer.extensions.has('EXT_color_buffer_float')) {
    throw new Error("This browser's WebGL 2 can't draw to floating-point images.");
  }
  const isSmall = renderer.capabilities.maxTextureSize < DESKTOP.atlasSide;
  const limits = isSmall || matchMedia('(pointer: coarse)').matches ? HANDHELD : DESKTOP;
  return isSoftware(renderer.getContext()) ? { ...limits, samples: SAMPLES_WITHOUT_GPU } : limits;
}

/** The pixels for a canvas whose size CSS sets. Undefined while it is not shown. */
export function drawingSize({ clientWidth, clientHeight }: HTMLCanvasElement): Vector2 | undefined {
  const area = clientWidth * clientHeight;
  const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO, Math.sqrt(MAX_PIXELS / area));
  return area > 0 ? new Vector2(clientWidth, clientHeight).multiplyScalar(ratio).ceil() : undefined;
}
