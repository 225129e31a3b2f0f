// A quantised cell as the eight words that the GPU's table holds. It rounds to single precision
// wherever the native client does, so both have the same bits.
import {
  brickFacing,
  brickLevel,
  brickLowCell,
  flagsAt,
  lightAt,
  slotAt,
  slotAxis,
  slotCoordinate,
  WALL_WORD,
  type Brick,
  type BrickId,
} from './brick.js';
import { highKeyWord, lowKeyWord } from './key.js';
import { AIR, clamp, packHalves, PRESENT, SETTLED, TINT } from './maths.js';

const f32 = Math.fround;

// These are part of the brick format and of remora_cell.glsl.
const CHANNEL_FLOOR = 1 / 128;
const MAX_SLOPE = 16;
const LUX_PER_UNIT = 64;
const MAX_LUX = 4e6;
const MAX_HALF = 65504;

/** 2^(q / steps), with q clamped to a range. */
class Powers {
  private readonly table: Float32Array;

  constructor(
    steps: number,
    private readonly least: number,
    private readonly most: number,
  ) {
    const length = most - least + 1;
    this.table = Float32Array.from({ length }, (_, i) => 2 ** f32((least + i) / steps));
  }

  at(q: number): number {
    return this.table[clamp(q, this.least, this.most) - this.least];
  }
}

const DARKEST_STEP = -19 * 64;
const BY_64 = new Powers(64, DARKEST_STEP, 23 * 64);
const BY_96 = new Powers(96, -16 * 96, 16 * 96);

function luminance32(r: number, g: number, b: number): number {
  return f32(0.25 * f32(r + b) + 0.5 * g);
}

function channel(ratio: number, gain: number, lux: number): number {
  return f32(Math.max(f32(f32(ratio * gain) - CHANNEL_FLOOR), 0) * lux);
}

function slope(cells: Int32Array, at: number, facing: number, axis: number, lux: number): number {
  const steps = lightAt(cells, at, 1 + slotAxis(facing, axis));
  return f32(clamp(steps / (facing === AIR ? 16 : 8), -MAX_SLOPE, MAX_SLOPE) * lux);
}

function writeLight(cells: Int32Array, at: number, facing: number, out: Uint32Array, to: number) {
  const lux = BY_64.at(lightAt(cells, at, 0) + DARKEST_STEP);
  const red = BY_96.at(lightAt(cells, at, 4));
  const green = BY_64.at(clamp(lightAt(cells, at, 5), -16 * 64, 16 * 64));
  const blue = f32(1 / red);
  const gain = f32((1 + CHANNEL_FLOOR) / luminance32(red, green, blue));
  let r = channel(red, gain, lux);
  let g = channel(green, gain, lux);
  let b = channel(blue, gain, lux);

  // From here on it is RemoraPackLight.
  const scale = f32(MAX_LUX / Math.max(r, g, b, MAX_LUX)) / LUX_PER_UNIT;
  r = f32(r * scale);
  g = f32(g * scale);
  b = f32(b * scale);
  const y = luminance32(r, g, b);
  const alongX = clamp(slope(cells, at, facing, 0, lux) * scale, -MAX_HALF, MAX_HALF);
  const alongY = clamp(slope(cells, at, facing, 1, lux) * scale, -MAX_HALF, MAX_HALF);
  const alongZ = clamp(slope(cells, at, facing, 2, lux) * scale, -MAX_HALF, MAX_HALF);
  out[to] = packHalves(y, alongX);
  out[to + 1] = packHalves(alongY, alongZ);
  out[to + 2] = packHalves(0.5 * (r - b), g - y);
}

function packTintSlope(cells: Int32Array, at: number, first: number): number {
  let word = 0;
  for (let i = 0; i < 3; i++) word |= (lightAt(cells, at, first + i) & 1023) << (10 * i);
  return word;
}

// Cells come brick by brick, so the last id is taken apart only once.
let last = { id: -1, level: 0, low: [0, 0, 0] };

/** Writes the eight words of a withdrawn cell at `to`: its key, and else zeros. */
export function writeWithdrawn(id: BrickId, slot: number, out: Uint32Array, to: number): void {
  if (id !== last.id) last = { id, level: brickLevel(id), low: brickLowCell(id) };
  const facing = brickFacing(id);
  const x = last.low[0] + slotCoordinate(facing, slot, 0);
  const y = last.low[1] + slotCoordinate(facing, slot, 1);
  const z = last.low[2] + slotCoordinate(facing, slot, 2);
  out[to] = lowKeyWord(x, y);
  out[to + 1] = highKeyWord(y, z, last.level, facing) | ((slot >> 9) << 29);
  for (let i = 2; i < 8; i++) out[to + i] = 0;
}

/** Writes at `to` the eight words of the cell that begins at word `at` of `brick.cells`. */
export function writeCell({ id, cells }: Brick, at: number, out: Uint32Array, to: number): void {
  writeWithdrawn(id, slotAt(cells, at), out, to);
  const facing = brickFacing(id);
  const isTint = facing === TINT;
  if (isTint) {
    out[to + 2] = packTintSlope(cells, at, 0);
    out[to + 3] = packTintSlope(cells, at, 3);
  } else if (lightAt(cells, at, 0) > 0) {
    writeLight(cells, at, facing, out, to + 2);
  }
  const flags = PRESENT | (isTint ? SETTLED : flagsAt(cells, at));
  for (let i = 0; i < 3; i++) {
    out[to + 5 + i] = (isTint ? 0 : cells[at + WALL_WORD + i]) | ((flags >> (2 * i)) << 30);
  }
}
