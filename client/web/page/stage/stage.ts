// The picture: a client's scene as three.js draws it. It knows nothing of the page's controls.
import type { Box3, PerspectiveCamera, Scene, Vector3 } from 'three';
import type { Client, Edit } from '../../src/client.js';
import type { Rgb } from '../../src/types.js';

export type Mode = 'lit' | 'indirect' | 'direct' | 'cells' | 'lux';

export interface Look {
  mode: Mode;
  /** Follows the picture's brightness. Off, the exposure stays where it was. */
  autoExposure: boolean;
  /** Stops on top of that. */
  exposureStops: number;
}

export interface Hit {
  nodeId: number;
  materialId: number;
  position: Vector3;
  /** Geometric, on the side that is seen. */
  normal: Vector3;
}

/** The colours of the mode `lux`, for a legend. They are CSS colours, by ascending lux. */
export type LuxScale = readonly { lux: number; color: string }[];

/**
 * It draws by itself, whenever the scene, the light, the look or the canvas's size has changed. It
 * fires `frame` before each frame with the seconds since the last as its `detail`, and `status`
 * when `loaded`, `error` or `luxScale` has changed.
 */
export declare class Stage extends EventTarget {
  /** Throws if the browser has no WebGL 2. The client must follow the scene. */
  constructor(canvas: HTMLCanvasElement, client: Client);

  readonly camera: PerspectiveCamera;
  /** Drawn over the picture in the screen's colours, for gizmos. */
  readonly overlay: Scene;
  look: Look;
  /** The share of the scene's meshes and images that has arrived. */
  readonly loaded: number;
  /** Why the scene can't be drawn now. The stage goes on trying. */
  readonly error: string | undefined;
  readonly luxScale: LuxScale;

  /** Asks for a frame, after the camera or the overlay has moved. */
  invalidate(): void;
  /** Resolves after a frame that has the whole scene, its settled light and a steady exposure. */
  settled(): Promise<void>;
  /** Shows `setNode`, `setLight` and `setMaterial` edits by id at once, until the next call. */
  anticipate(edits: readonly Edit[]): void;

  /** x and y run from -1 to 1, with y up. */
  pick(x: number, y: number): Hit | undefined;
  /** Around a node and its descendants, in the world. */
  boxOf(nodeId: number): Box3;
  /** In lux. `direct` is absent without a server. */
  meter(hit: Hit): Promise<{ indirect: Rgb; direct?: Rgb }>;
  /** A PNG of the present view, without the overlay. */
  picture(): Promise<Blob>;
  dispose(): void;
}
