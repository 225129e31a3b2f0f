// What a mirror's feed reads in the worker. A session is one, whether of a server or of a file.
import type { Lattice, View } from '../types.js';

/** A cell takes this many words: its key (2), light (3) and walls (3), as in remora_table.glsl. */
export const CELL_WORDS = 8;

export interface TakenChanges {
  count: number;
  /** Empty the table before applying them. */
  clear: boolean;
  /** Others are waiting. */
  more: boolean;
}

/** A reflection probe with the words that shaders read of it. It never changes. */
export interface ShadedProbe {
  readonly key: bigint;
  /** Its place in its cell on x, y and z, a byte each. */
  readonly place: number;
  /** A slot's maps, as remora_probe_buffer.glsl lays them out. */
  readonly words: Uint32Array;
}

export interface LightSource {
  /** It changes only with `clear`. */
  readonly lattice: Lattice | undefined;
  readonly views: readonly View[];
  /** A new array comes with each change. */
  readonly probes: readonly ShadedProbe[];

  /** Fills `out` with cells that have changed. A withdrawn cell has only its key, and else zeros. */
  takeChanges(out: Uint32Array): TakenChanges;
  /** Starts afresh, for a new mirror: `clear`, and then every cell. */
  redeliverAll(): void;
}
