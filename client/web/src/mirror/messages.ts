// What a mirror and its feed say to each other. The feed has one batch of writes out at a time, so
// a page that draws slowly or not at all gets the cells' present state, never a backlog.
import type { Lattice } from '../types.js';

/** From the mirror. The feed answers each, unless a batch of its own is on the way. */
export interface Request {
  serial: number;
  /** The last batch has been applied, and here is its memory again. */
  spent?: Uint32Array<ArrayBuffer>;
}

export interface Batch {
  /** Room for the header's writes, and then those of the changed rows. */
  writes: Uint32Array<ArrayBuffer>;
  /** Blank the texture first. */
  clear: boolean;
  lattice: Lattice;
  cells: number;
  evictions: number;
}

/** From the feed. */
export interface Delivery {
  /** The serial of the last request that it has seen. */
  heard: number;
  batch?: Batch;
  /** Other changes are waiting. */
  more: boolean;
}
