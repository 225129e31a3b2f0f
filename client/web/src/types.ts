// The plain data of the API. Units are glTF's: metres, Y up, lux and cd/m², in linear Rec. 709.

/** Any object with these fields will do, such as a three.js `Vector3`. */
export interface Vec3 {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

export interface Rgb {
  readonly r: number;
  readonly g: number;
  readonly b: number;
}

/** Give a server or a baked file. */
export interface ClientOptions {
  /** The address of a server's `--web` port, or a link from `remora share`. */
  server?: string | URL;
  /** By default the link's, or else "default". */
  world?: string;
  /** By default the link's. */
  token?: string;
  /** A file from `remora-bake`, on a host that serves HTTP ranges, or one that the user picked. */
  file?: string | URL | Blob;
  /** Slots in the GPU's table, at 36 bytes each. A power of two from 1,024 to 2²²; 2¹⁹ by default. */
  tableSlots?: number;
  /** The mean rate that the server may send: 384,000 by default. */
  bytesPerSecond?: number;
  /** Also gets reflections. */
  reflections?: boolean;
  /** The most reflection probes to hold, from 16 to 4,096; 256 by default. */
  probeSlots?: number;
  /** Also gets the scene's lights, nodes and materials, now and after each edit. */
  followScene?: boolean;
}

/** A camera. It gets light all the way round. */
export interface View {
  position: Vec3;
  /** What lies ahead is lit first. */
  forward?: Vec3;
  /** In m/s. Light is fetched ahead of a moving view, and one at rest gets finer cells. */
  velocity?: Vec3;
  /** At 1, the default, cells span 1/64 to 1/32 of their distance. From 1/16 to 4. */
  resolutionScale?: number;
}

/** A point at which light is wanted or read. */
export interface Spot {
  position: Vec3;
  /** The geometric normal. Without one, the point is in mid-air. */
  normal?: Vec3;
  /** Cells of about this size serve it, in metres. By default the finest. */
  footprint?: number;
}

/** Where a world's cells lie. */
export interface Lattice {
  /** The low corner of cell (0, 0, 0), on every level. */
  origin: Vec3;
  /** The width of the finest cells. */
  cellSize: number;
}

export interface ClientState {
  /** A server is streaming now, or the file is open. */
  connected: boolean;
  /** Why it is not. The client goes on trying, and keeps its light meanwhile. */
  error?: RemoraError;
  /** All the light for the present views and spots has arrived and is final, with this client's edits. */
  settled: boolean;
  lattice?: Lattice;
  /** Changes when the server restarts. Revisions compare within one. */
  epoch: bigint;
  revision: number;
  /** The newest revision that the light has caught up with. */
  litRevision: number;
  /** Held now. */
  cells: number;
  probes: number;
  /** Totals. More than one connection means that the client has reconnected. */
  connections: number;
  bytesReceived: number;
  bricksChecked: number;
  /** Bricks and probes that differed from the server's, and were fetched again. */
  mismatches: number;
}

/** gRPC's status codes, by number. */
export const CODES = [
  'ok',
  'cancelled',
  'unknown',
  'invalid-argument',
  'deadline-exceeded',
  'not-found',
  'already-exists',
  'permission-denied',
  'resource-exhausted',
  'failed-precondition',
  'aborted',
  'out-of-range',
  'unimplemented',
  'internal',
  'unavailable',
  'data-loss',
  'unauthenticated',
] as const;
export type Code = (typeof CODES)[number];

export class RemoraError extends Error {
  override readonly name = 'RemoraError';

  constructor(
    readonly code: Code,
    message: string,
  ) {
    super(message);
  }
}
