// Which requests fetch a list of extents.
import type { Extent } from './file_index.js';

/** Extents this near share a request. Larger fetches bytes that nobody wants; smaller costs headers. */
const MOST_GAP_BYTES = 1024;
/** Extents stop joining at this size. Larger has near light wait for far; smaller takes more requests. */
const MOST_RANGE_BYTES = 512 * 1024;

export interface Range {
  start: number;
  end: number;
  extents: Extent[];
}

/** The most urgent extents come first, and so do the ranges that have them. */
export function mergeExtents(extents: readonly Extent[]): Range[] {
  const rangeOf = new Map<Extent, Range>();
  let range: Range | undefined;
  for (const extent of [...extents].sort((a, b) => a.start - b.start)) {
    const { start, end } = extent;
    if (!range || start - range.end > MOST_GAP_BYTES || end - range.start > MOST_RANGE_BYTES) {
      range = { start, end, extents: [] };
    }
    range.end = Math.max(range.end, end);
    range.extents.push(extent);
    rangeOf.set(extent, range);
  }
  return [...new Set(extents.flatMap((extent) => rangeOf.get(extent) ?? []))];
}
