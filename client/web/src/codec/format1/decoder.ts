// Format 1: a zstd frame of planes, each of which holds one kind of field for all the bricks.
import {
  ByteReader,
  copyToDraft,
  damaged,
  draft,
  NO_CELLS,
  setDraftLight,
  unZigZag,
  type BatchReader,
} from '../batch_reader.js';
import {
  BRICK_SLOTS,
  brickFacing,
  lightAt,
  QUANTIZED_WORDS,
  slotAt,
  stepShift,
  WALL_WORD,
} from '../brick.js';
import { clamp } from '../maths.js';
import { joinWall, MAX_PLANES, SlotCell } from '../wall_planes.js';
import { decompress } from '../zstd.js';
import { Neighbors, WallHistory } from './prediction.js';

/** More than a cell can take with its walls, and with a brick to itself. */
const MAX_BYTES_PER_CELL = 64;

// A brick's modes. In mode 1 it has a base, and its light is guessed as in mode 0.
const WHOLE = 0;
const SAME = 2;
const TREND = 3;

// The kind in a cell's tag, if it is not the number of its walls.
const WALLS_OF_BASE = 4;
const REMOVED = 5;

// The kind in a wall's source byte. Kind 2 is a parallel plane.
const EXACT_WALL = 0;
const NUDGED_WALL = 1;
const TURNED_WALL = 3;

/** In half of a pair: the rest of this residual is among the escapes. */
const ESCAPE = 15;

const PLANE_NAMES = [
  'ids',
  'heads',
  'layers',
  'rows',
  'tags',
  'firstLight',
  'luminance',
  'slope',
  'facingSlope',
  'chroma',
  'escapes',
  'wallSources',
  'wallNudges',
  'wallTurns',
  'wallShifts',
] as const;
type Planes = Record<(typeof PLANE_NAMES)[number], ByteReader>;

function splitPlanes(bytes: Uint8Array): Planes {
  const head = new ByteReader(bytes);
  const sizes = PLANE_NAMES.map(() => head.number(5));
  let { at } = head;
  const planes = PLANE_NAMES.map((name, i) => [
    name,
    new ByteReader(bytes.subarray(at, (at += sizes[i]))),
  ]);
  if (at !== bytes.length) throw damaged();
  return Object.fromEntries(planes) as Planes;
}

// They serve brick after brick, so that no cell allocates.
const light = new Neighbors();
const change = new Neighbors();
const history = new WallHistory();
const cell = new SlotCell();
const guess = new Int32Array(6);
const residuals = new Int32Array(6);

function lowestBit(mask: number): number {
  return 31 - Math.clz32(mask & -mask);
}

/** Merges a brick's listed slots with its base's cells, into the draft. */
class BrickDecoder {
  private end = 0;
  private baseAt = 0;

  constructor(
    private readonly planes: Planes,
    private readonly facing: number,
    private readonly mode: number,
    private readonly base: Int32Array,
  ) {
    light.reset();
    change.reset();
    history.reset();
  }

  /** Returns the words of its cells. */
  read(parts: number): number {
    const { layers, rows } = this.planes;
    for (; parts !== 0; parts &= parts - 1) {
      for (let ws = layers.byte(); ws !== 0; ws &= ws - 1) {
        for (let vs = layers.byte(); vs !== 0; vs &= vs - 1) {
          const row = (lowestBit(parts) << 9) | (lowestBit(ws) << 6) | (lowestBit(vs) << 3);
          for (let us = rows.byte(); us !== 0; us &= us - 1) this.readSlot(row | lowestBit(us));
        }
      }
    }
    this.keepBaseBelow(BRICK_SLOTS);
    return this.end;
  }

  private get baseSlot(): number {
    return this.baseAt < this.base.length ? slotAt(this.base, this.baseAt) : BRICK_SLOTS;
  }

  private keepBaseBelow(slot: number): void {
    for (; this.baseSlot < slot; this.baseAt += QUANTIZED_WORDS, this.end += QUANTIZED_WORDS) {
      copyToDraft(this.base, this.baseAt, this.end, QUANTIZED_WORDS);
      for (let i = 0; i < 6; i++) light.set(this.baseSlot, i, lightAt(draft, this.end, i));
    }
  }

  private readSlot(slot: number): void {
    this.keepBaseBelow(slot);
    const old = this.baseSlot === slot ? this.baseAt : -1;
    if (old >= 0) this.baseAt += QUANTIZED_WORDS;
    const tag = this.planes.tags.byte();
    const kind = tag >> 4;
    if (kind > (old >= 0 ? REMOVED : 3)) throw damaged();
    if (kind === REMOVED) return;

    const at = this.end;
    this.end += QUANTIZED_WORDS;
    draft[at] = slot | ((tag & 15) << 16);
    this.readLight(slot, at, old, stepShift(tag));
    if (kind === WALLS_OF_BASE) {
      copyToDraft(this.base, old + WALL_WORD, at + WALL_WORD, 3);
    } else {
      for (let i = 0; i < 3; i++) draft[at + WALL_WORD + i] = i < kind ? this.readWall(slot) : 0;
    }
  }

  /** `old` is where its base cell begins, or -1. */
  private readLight(slot: number, at: number, old: number, step: number): void {
    const { base, mode } = this;
    this.readResiduals(old < 0 && light.empty);
    const followsBase = old >= 0 && mode >= SAME;
    if (followsBase && mode === SAME) guess.fill(0);
    else (followsBase ? change : light).guessAt(slot, guess);

    for (let i = 0; i < 6; i++) {
      const before = followsBase ? lightAt(base, old, i) : 0;
      const shift = i >= 1 && i <= 3 ? 0 : step;
      const value = (((guess[i] + before + ((1 << shift) >> 1)) >> shift) + residuals[i]) << shift;
      setDraftLight(at, i, value);
      light.set(slot, i, value);
      if (followsBase) change.set(slot, i, value - before);
    }
  }

  private readResiduals(isBlind: boolean): void {
    const { planes } = this;
    if (isBlind) {
      for (let i = 0; i < 6; i++) residuals[i] = planes.firstLight.signed();
      return;
    }
    residuals[0] = planes.luminance.signed();
    this.readPair(planes.slope.byte(), 1);
    residuals[3] = planes.facingSlope.signed();
    this.readPair(planes.chroma.byte(), 4);
  }

  private readPair(byte: number, first: number): void {
    for (let i = 0; i < 2; i++) {
      const half = (byte >> (4 * i)) & 15;
      residuals[first + i] = unZigZag(half < ESCAPE ? half : half + this.planes.escapes.number());
    }
  }

  private readWall(slot: number): number {
    const { wallSources, wallTurns, wallNudges, wallShifts } = this.planes;
    const byte = wallSources.byte();
    const source = byte % MAX_PLANES;
    const kind = byte >> 5;
    if (source >= history.size || kind > TURNED_WALL) throw damaged();
    const plane = history.planes[source];
    const x = plane.normal + (kind === TURNED_WALL ? wallTurns.signed() : 0);
    const y = (plane.normal >> 10) + (kind === TURNED_WALL ? wallTurns.signed() : 0);
    let offset = clamp(plane.offsetIn(cell.moveTo(this.facing, slot)), 0, 1023);
    if (kind !== EXACT_WALL) offset += (kind === NUDGED_WALL ? wallNudges : wallShifts).signed();
    const wall = joinWall(x, y, offset);
    if (wall === 0) throw damaged();
    if (kind <= NUDGED_WALL) history.replace(source, wall, cell);
    else history.insert(wall, cell);
    return wall;
  }
}

export function decodePlanes(batch: Uint8Array, reader: BatchReader): void {
  const planes = splitPlanes(decompress(batch, (reader.maxCells + 1) * MAX_BYTES_PER_CELL));
  while (!planes.ids.done) {
    const id = reader.takeId(planes.ids);
    const head = planes.heads.byte();
    const mode = head >> 4;
    if (mode > TREND) throw damaged();
    const base = mode === WHOLE ? NO_CELLS : reader.base(id);
    reader.add(id, new BrickDecoder(planes, brickFacing(id), mode, base).read(head & 15));
  }
  if (!Object.values(planes).every((plane) => plane.done)) throw damaged();
}
