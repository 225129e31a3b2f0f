// Remora's light for the materials of three.js's WebGLRenderer.
import type { Camera, Material, Object3D, WebGLRenderer } from 'three';
import type { Client } from '../client.js';
import type { Rgb, Spot } from '../types.js';

/** The light at a point. It leaves out what comes straight from punctual lights. */
export interface Reading {
  /** In lux. */
  irradiance: Rgb;
  found: boolean;
  level: number;
  confidence: number;
}

export declare class RemoraLighting extends EventTarget {
  /** It fires `change` when new light waits for `update`, for a page that draws only on demand. */
  constructor(client: Client, renderer: WebGLRenderer);

  /** Scales the light. At 1, the default, it is in three.js's own physical units. */
  intensity: number;
  /** The GPU has all that the client holds. */
  readonly upToDate: boolean;

  /**
   * Lights a material, or all those under an object, in place of ambient light and environment maps.
   * It keeps the material's own `onBeforeCompile`. From `lights_fragment_maps` on, its fragment
   * shader has `RemoraLight remoraLight`, `vec3 remoraPosition` and `vec3 remoraGeometricNormal`.
   * `air` is for things that the server's scene does not contain.
   */
  add(target: Object3D | Material, options?: { air?: boolean }): void;
  /** Once a frame, before rendering. It tells the client of the camera, and uploads changes. */
  update(camera: Camera): void;
  /** What shaders read at these points now. Without a footprint, a point has the camera's. */
  measure(spots: readonly Spot[]): Promise<Reading[]>;
  dispose(): void;
}
