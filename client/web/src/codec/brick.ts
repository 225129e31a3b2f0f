// Bricks: blocks of 8 × 8 × 8 quantised cells of one level and facing. docs/formats.md specifies
// everything here.
import { hashOf } from './hash.js';
import { CONFIDENCE_MASK, COORDINATE_LIMIT, TINT, type Triple } from './maths.js';

/** Bits 0-2 are the facing, 3-47 a Morton code and 48-51 the level. JavaScript's `&` reads 0-31. */
export type BrickId = number;
/** The bricks of all facings in a block of 32 × 32 × 32 cells of one level: an id's high bits. */
export type RegionId = number;

export const BRICK_WIDTH = 8;
export const REGION_WIDTH = 32;
export const PART_SLOTS = 512;
export const BRICK_SLOTS = 4 * PART_SLOTS;

/** A quantised cell takes this many words: its slot and flags, six numbers of light, three walls. */
export const QUANTIZED_WORDS = 7;
export const LIGHT_WORD = 1;
export const WALL_WORD = 4;

/** It has a cell at least, and never changes. */
export interface Brick {
  readonly id: BrickId;
  /** By ascending slot. These are the bytes that its hash covers. */
  readonly cells: Int32Array;
}

export function cellCount(brick: Brick): number {
  return brick.cells.length / QUANTIZED_WORDS;
}

/** Of the cell whose words begin at `at`. */
export function slotAt(cells: Int32Array, at: number): number {
  return cells[at] & 0xffff;
}

export function flagsAt(cells: Int32Array, at: number): number {
  return cells[at] >>> 16;
}

/** Number `i` of the six of its light. */
export function lightAt(cells: Int32Array, at: number, i: number): number {
  return (cells[at + LIGHT_WORD + (i >> 1)] << (i & 1 ? 0 : 16)) >> 16;
}

const STEP_SHIFTS = [4, 4, 4, 3, 2, 1, 1, 0];

/** The luminance and colour of a cell with these flags are multiples of 2 to this power. */
export function stepShift(flags: number): number {
  return STEP_SHIFTS[flags & CONFIDENCE_MASK];
}

/** The same for the same id and cells, on any machine and in any release. */
export function hashBrick(brick: Brick): bigint {
  return hashOf(brick.cells, BigInt(brick.id));
}

/** Puts two zero bits between each of eight. */
function spreadBits(v: number): number {
  v = (v | (v << 8)) & 0x00f00f;
  v = (v | (v << 4)) & 0x0c30c3;
  return (v | (v << 2)) & 0x249249;
}

function gatherBits(v: number): number {
  v &= 0x249249;
  v = (v | (v >> 2)) & 0x0c30c3;
  v = (v | (v >> 4)) & 0x00f00f;
  return (v | (v >> 8)) & 255;
}

function interleave(x: number, y: number, z: number): number {
  return spreadBits(x & 255) | (spreadBits(y & 255) << 1) | (spreadBits(z & 255) << 2);
}

/** x, y and z are those of any cell of the brick, within the lattice. */
export function makeBrickId(
  x: number,
  y: number,
  z: number,
  level: number,
  facing: number,
): BrickId {
  x += COORDINATE_LIMIT;
  y += COORDINATE_LIMIT;
  z += COORDINATE_LIMIT;
  const high = interleave(x >> 11, y >> 11, z >> 11) | (level << 21);
  return high * 2 ** 27 + interleave(x >> 3, y >> 3, z >> 3) * 8 + facing;
}

export function brickLowCell(id: BrickId): Triple {
  const low = id >> 3;
  const high = (id / 2 ** 27) & 0x1fffff;
  return [
    ((gatherBits(high) << 11) | (gatherBits(low) << 3)) - COORDINATE_LIMIT,
    ((gatherBits(high >> 1) << 11) | (gatherBits(low >> 1) << 3)) - COORDINATE_LIMIT,
    ((gatherBits(high >> 2) << 11) | (gatherBits(low >> 2) << 3)) - COORDINATE_LIMIT,
  ];
}

export function brickLevel(id: BrickId): number {
  return Math.floor(id / 2 ** 48);
}

export function brickFacing(id: BrickId): number {
  return id & 7;
}

export function isBrickId(id: number): boolean {
  return id < 2 ** 52;
}

/** The id of an air brick's tints is the next one after its own. */
export function isTintBrick(id: BrickId): boolean {
  return brickFacing(id) === TINT;
}

export function regionOf(id: BrickId): RegionId {
  return Math.floor(id / 512);
}

export function firstBrickOf(region: RegionId): BrickId {
  return region * 512;
}

/** Which of a slot's u, v and w, as 0 to 2, runs along an axis of the world. */
export function slotAxis(facing: number, axis: number): number {
  return (axis + 5 - (facing >> 1)) % 3;
}

/** A slot's coordinate in its brick, on an axis of the world. */
export function slotCoordinate(facing: number, slot: number, axis: number): number {
  return (slot >> (3 * slotAxis(facing, axis))) & 7;
}
