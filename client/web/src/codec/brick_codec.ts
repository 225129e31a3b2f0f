// Bytes to bricks. docs/formats.md specifies the bytes.
import { BatchReader, type FindBase } from './batch_reader.js';
import type { Brick } from './brick.js';
import { decodePlanes } from './format1/decoder.js';
import { decodeRangeCoded } from './format2/decoder.js';

// The values of `brick_format` in stream.proto.
export const PLANES_FORMAT = 1;
export const TINTED_FORMAT = 3;
export const NEWEST_BRICK_FORMAT = TINTED_FORMAT;

// The most cells that the bricks of one batch have once decoded: on the stream, and in a file.
export const MAX_MESSAGE_CELLS = 1 << 17;
export const MAX_PAGE_CELLS = 1 << 20;

/**
 * Safe on any bytes, in time and memory that `maxCells` bounds. It throws `data-loss` if the batch
 * is damaged or needs a base that is missing, and `resource-exhausted` if it is too large. The ids
 * ascend. Call `loadCodec` first.
 */
export function decodeBatch(
  format: number,
  batch: Uint8Array,
  maxCells: number,
  findBase?: FindBase,
): Brick[] {
  const reader = new BatchReader(format >= TINTED_FORMAT, maxCells, findBase);
  (format === PLANES_FORMAT ? decodePlanes : decodeRangeCoded)(batch, reader);
  return reader.bricks;
}
