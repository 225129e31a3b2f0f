import type { Extent } from './file_index.js';

/** Reads into a replica what its views and spots want of a baked file. It does no fetching itself. */
export interface Pager {
  /** Takes up the replica's present views and spots. */
  aim(): void;
  /** Uses what the file has fetched, and returns what it needs next, the nearest first. */
  update(): Extent[];
}
