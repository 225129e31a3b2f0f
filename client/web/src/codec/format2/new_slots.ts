// Which slots of a part have a cell that neither the base nor the part before leads one to expect.
// A set of slots is 64 rows, 8 w + v, each with a bit for every u.
import { Question, type ModelDecoder } from './model_decoder.js';

const PART_HAS_NEW = new Question(64);
const LAYER_HAS_NEW = new Question(-16);
const ROW_HAS_NEW = new Question(-8);
const SLOT_IS_NEW = new Question(-24);

/** Bit `i` of a mask, as 0 or 1. Bit -1 is 0. */
function bitOf(mask: number, i: number): number {
  return ((mask << 1) >> (i + 1)) & 1;
}

/** Whether bit `i` is the last that is open and none was chosen, so that it must be. */
function isForced(open: number, chosen: number, i: number): boolean {
  return ((open >> (i + 1)) | chosen) === 0;
}

/** A bit for each row of a layer that differs from `row`. */
function rowsOtherThan(row: number, slots: Uint8Array, w: number): number {
  let mask = 0;
  for (let v = 0; v < 8; v++) mask |= +(slots[8 * w + v] !== row) << v;
  return mask;
}

function readLayers(coder: ModelDecoder, expected: Uint8Array, base: number): number {
  let open = 0;
  for (let w = 0; w < 8; w++) open |= +(rowsOtherThan(255, expected, w) !== 0) << w;
  let chosen = 0;
  for (let w = 0; w < 8; w++) {
    if (!bitOf(open, w)) continue;
    const isExpected = rowsOtherThan(0, expected, w) !== 0;
    const clues = 16 * bitOf(chosen, w - 1) - 12 * +(chosen !== 0) + 20 * +isExpected - 8 * base;
    if (isForced(open, chosen, w) || coder.answer(LAYER_HAS_NEW, clues)) chosen |= 1 << w;
  }
  return chosen;
}

function readRows(coder: ModelDecoder, taken: Uint8Array, w: number, base: number): number {
  const open = rowsOtherThan(255, taken, w);
  const behind = w > 0 ? rowsOtherThan(0, taken, w - 1) : 0;
  let chosen = 0;
  for (let v = 0; v < 8; v++) {
    if (!bitOf(open, v)) continue;
    const earlier = 24 * bitOf(chosen, v - 1) - 8 * +(chosen !== 0) + 16 * bitOf(behind, v);
    const clues = earlier + 4 * +(taken[8 * w + v] !== 0) - 12 * base + 8 * +(v === 0);
    if (isForced(open, chosen, v) || coder.answer(ROW_HAS_NEW, clues)) chosen |= 1 << v;
  }
  return chosen;
}

function readRow(coder: ModelDecoder, expected: number, below: number, base: number): number {
  const open = ~expected & 255;
  let chosen = 0;
  for (let u = 0; u < 8; u++) {
    if (!bitOf(open, u)) continue;
    const left = bitOf(chosen | expected, u - 1);
    const straight = 8 * left + 28 * (below !== 0 ? bitOf(below, u) : left);
    const diagonal = 8 * bitOf(below, u - 1) + 12 * bitOf(below, u + 1);
    const clues = straight + diagonal + 12 * +(u === 0) - 8 * base;
    if (isForced(open, chosen, u) || coder.answer(SLOT_IS_NEW, clues)) chosen |= 1 << u;
  }
  return chosen;
}

/** Adds the new slots to `taken`, which comes with the expected ones. */
export function readNewSlots(
  coder: ModelDecoder,
  part: number,
  hasBase: boolean,
  taken: Uint8Array,
): void {
  const base = +hasBase;
  const later = +(part > 0);
  if (!coder.answer(PART_HAS_NEW, -68 * base - 112 * later + 56 * base * later)) return;
  const layers = readLayers(coder, taken, base);
  for (let w = 0; w < 8; w++) {
    const rows = bitOf(layers, w) && readRows(coder, taken, w, base);
    for (let v = 0, row = 8 * w; rows >> v !== 0; v++, row++) {
      if (bitOf(rows, v))
        taken[row] |= readRow(coder, taken[row], v > 0 ? taken[row - 1] : 0, base);
    }
  }
}
