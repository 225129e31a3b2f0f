// Format 2's walk through a brick: which slots have cells, and each cell's flags. The questions'
// constants and weights are part of the format.
import {
  ByteReader,
  copyToDraft,
  damaged,
  draft,
  NO_CELLS,
  type BatchReader,
} from '../batch_reader.js';
import {
  BRICK_SLOTS,
  brickFacing,
  flagsAt,
  PART_SLOTS,
  QUANTIZED_WORDS,
  slotAt,
  WALL_WORD,
} from '../brick.js';
import { CONFIDENCE_MASK, FINER, NEXT_PART, SETTLED } from '../maths.js';
import { isBlack, LightModel, type Neighbors } from './light_model.js';
import { ModelDecoder, Question } from './model_decoder.js';
import { readNewSlots } from './new_slots.js';
import { WallModel } from './wall_model.js';

const HAS_BASE = new Question(0);
const ANNOUNCED_IS_THERE = new Question(-4);
const CHANGED = new Question(-8);
const REMOVED = new Question(-64);
const WALLS_KEPT = new Question(48);
const HAS_WALL = new Question(-20);
const BLACK = new Question(-68);
const AS_SURE = new Question(20);
const HAS_NEXT_PART = new Question(-96);
const HAS_FINER = new Question(-48);

/** The most unchanged cells in a row that count as a clue. */
const LONG_RUN = 4;

/** The steps in u, v and w to the cells that may be a slot's neighbours, the likeliest first. */
const STEPS_U = [-1, 0, 1, 0, -1, 1, 0, 0, -1];
const STEPS_V = [0, -1, -1, 0, 0, 0, -1, 1, -1];
const STEPS_W = [0, 0, 0, -1, -1, -1, -1, -1, 0];
const CORNER = 8;

// They serve brick after brick, so that no cell allocates.
const walls = new WallModel();
const light = new LightModel();
const near: Neighbors = { first: -1, second: -1, corner: -1 };
// Slots of the present part, in rows of eight.
const expected = new Uint8Array(PART_SLOTS / 8);
const taken = new Uint8Array(PART_SLOTS / 8);
// By slot, for this brick.
const places = new Int16Array(BRICK_SLOTS);
const changed = new Uint8Array(BRICK_SLOTS);
const wallsHaveEntered = new Uint8Array(BRICK_SLOTS);

function cellBeside(slot: number, i: number): number {
  const u = (slot & 7) + STEPS_U[i];
  const v = ((slot >> 3) & 7) + STEPS_V[i];
  const w = ((slot >> 6) & 7) + STEPS_W[i];
  return ((u | v | w) & ~7) !== 0 ? -1 : places[(slot & -PART_SLOTS) | (w << 6) | (v << 3) | u];
}

function findNeighbors(slot: number): void {
  near.first = near.second = -1;
  let i = 0;
  while (near.first < 0 && i <= CORNER) near.first = cellBeside(slot, i++);
  while (near.second < 0 && i <= CORNER) near.second = cellBeside(slot, i++);
  near.corner = i === 2 ? cellBeside(slot, CORNER) : -1;
}

/** How many of the two neighbours have a bit of `mask` in a word. One alone counts twice. */
function neighborsWith(word: number, mask: number): number {
  if (near.first < 0) return 0;
  const other = near.second < 0 ? near.first : near.second;
  return +((draft[near.first + word] & mask) !== 0) + +((draft[other + word] & mask) !== 0);
}

function blackNeighbors(): number {
  if (near.first < 0) return 0;
  return +isBlack(draft, near.first) + +isBlack(draft, near.second < 0 ? near.first : near.second);
}

function enterWallsOf(at: number): void {
  if (at < 0 || wallsHaveEntered[slotAt(draft, at)]) return;
  wallsHaveEntered[slotAt(draft, at)] = 1;
  for (let i = 0; i < 3 && draft[at + WALL_WORD + i] !== 0; i++) {
    walls.add(draft[at + WALL_WORD + i], slotAt(draft, at));
  }
}

/** Reads a brick's cells into the draft. */
class BrickDecoder {
  private end = 0;
  private baseAt = 0;
  private unchangedRun = 0;
  private lastConfidence = 0;
  private blackConfidence = SETTLED;

  constructor(
    private readonly coder: ModelDecoder,
    facing: number,
    private readonly base: Int32Array,
  ) {
    walls.reset(facing);
    light.reset(facing);
    places.fill(-1);
    changed.fill(0);
  }

  /** Returns the words of its cells. */
  read(): number {
    for (let first = 0, before = 0; first < BRICK_SLOTS; first += PART_SLOTS) {
      this.findExpected(first, before);
      before = this.end;
      taken.set(expected);
      readNewSlots(this.coder, first / PART_SLOTS, this.base.length > 0, taken);
      for (let row = 0; row < taken.length; row++) {
        for (let u = 0; taken[row] >> u !== 0; u++) {
          if ((taken[row] >> u) & 1)
            this.readSlot(first + 8 * row + u, !((expected[row] >> u) & 1));
        }
      }
    }
    return this.end;
  }

  /** For the part that begins with the slot `first`. The part before begins at word `before`. */
  private findExpected(first: number, before: number): void {
    const { base } = this;
    expected.fill(0);
    for (let at = before; at < this.end; at += QUANTIZED_WORDS) {
      if (flagsAt(draft, at) & NEXT_PART) expected[(draft[at] >> 3) & 63] |= 1 << (draft[at] & 7);
    }
    for (let at = this.baseAt; at < base.length; at += QUANTIZED_WORDS) {
      if (slotAt(base, at) >= first + PART_SLOTS) break;
      expected[(base[at] >> 3) & 63] |= 1 << (base[at] & 7);
    }
  }

  private readSlot(slot: number, isNew: boolean): void {
    const { coder, base, end: at } = this;
    const old = this.baseAt < base.length && slotAt(base, this.baseAt) === slot ? this.baseAt : -1;
    if (old >= 0) this.baseAt += QUANTIZED_WORDS;
    wallsHaveEntered[slot] = 0;

    if (old >= 0 && !this.hasChanged(slot, old)) {
      copyToDraft(base, old, at, QUANTIZED_WORDS);
      light.keep(at);
      this.unchangedRun++;
    } else {
      if (old < 0 && !isNew && !coder.answer(ANNOUNCED_IS_THERE, -16 * +(base.length > 0))) return;
      this.unchangedRun = 0;
      changed[slot] = 1;
      if (old >= 0 && coder.answer(REMOVED, 40 * +REMOVED.lastAnswer)) return;
      this.readCell(slot, at, old);
    }
    places[slot] = at;
    this.end += QUANTIZED_WORDS;
  }

  private hasChanged(slot: number, old: number): boolean {
    const confidence = flagsAt(this.base, old) & CONFIDENCE_MASK;
    const beside =
      (slot & 63 ? 4 * changed[slot - 1] : 0) + (slot & 56 ? 8 * changed[slot - 8] : 0);
    const unsure = -4 * +(confidence === SETTLED) + 16 * +(confidence < this.lastConfidence);
    return this.coder.answer(CHANGED, beside + unsure - 2 * Math.min(this.unchangedRun, LONG_RUN));
  }

  /** `old` is where its base cell begins, or -1. */
  private readCell(slot: number, at: number, old: number): void {
    const { coder, base } = this;
    findNeighbors(slot);
    for (let i = 1; i < QUANTIZED_WORDS; i++) draft[at + i] = 0;
    if (old >= 0 && coder.answer(WALLS_KEPT)) copyToDraft(base, old + WALL_WORD, at + WALL_WORD, 3);
    else this.readWalls(slot, at);

    const wasBlack = old >= 0 && isBlack(base, old);
    let flags: number;
    if (coder.answer(BLACK, 32 * blackNeighbors() + 48 * +wasBlack)) {
      if (!coder.answer(AS_SURE)) this.blackConfidence = coder.uniform(SETTLED + 1);
      flags = this.blackConfidence;
    } else {
      flags = light.read(coder, at, base, wasBlack ? -1 : old, near);
    }
    this.lastConfidence = flags;

    const had = old >= 0 ? flagsAt(base, old) : 0;
    const divided = 8 * neighborsWith(0, NEXT_PART << 16) + 92 * +(draft[at + WALL_WORD] !== 0);
    if (coder.answer(HAS_NEXT_PART, divided + (had & NEXT_PART ? 88 : 0) - 32 * +(old >= 0))) {
      flags |= NEXT_PART;
    }
    const varied = 16 * neighborsWith(0, FINER << 16);
    if (coder.answer(HAS_FINER, varied + (had & FINER ? 40 : 0) - 4 * +(old >= 0))) flags |= FINER;
    draft[at] = slot | (flags << 16);
  }

  private readWalls(slot: number, at: number): void {
    const { coder } = this;
    const company = 16 * +(near.first < 0) - 8 * +(near.corner >= 0);
    wallsHaveEntered[slot] = 1;
    for (let i = 0; i < 3; i++) {
      const order = i > 0 ? -8 : 32 * +(slot >= PART_SLOTS);
      if (!coder.answer(HAS_WALL, 16 * neighborsWith(WALL_WORD + i, -1) + order + company)) return;
      enterWallsOf(near.first);
      enterWallsOf(near.second);
      const wall = walls.read(coder, slot);
      coder.require(wall !== 0);
      walls.add(wall, slot);
      draft[at + WALL_WORD + i] = wall;
    }
  }
}

export function decodeRangeCoded(batch: Uint8Array, reader: BatchReader): void {
  for (const bytes = new ByteReader(batch); !bytes.done;) {
    const id = reader.takeId(bytes);
    const coder = new ModelDecoder(batch, bytes.at);
    const base = coder.answer(HAS_BASE) ? reader.base(id) : NO_CELLS;
    const words = new BrickDecoder(coder, brickFacing(id), base).read();
    if (coder.damaged) throw damaged();
    bytes.at = coder.end;
    reader.add(id, words);
  }
}
