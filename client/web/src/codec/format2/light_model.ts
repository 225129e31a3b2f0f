// Format 2's confidence and light. Each number is guessed from the cell's neighbours and its base
// cell, and read with a spread that follows how good such guesses have been. All constants here are
// part of the format.
import { draft, setDraftLight } from '../batch_reader.js';
import { BRICK_SLOTS, flagsAt, lightAt, QUANTIZED_WORDS, stepShift, WALL_WORD } from '../brick.js';
import { AIR, clamp, CONFIDENCE_MASK, SETTLED, toInt16 } from '../maths.js';
import { Question, type ModelDecoder } from './model_decoder.js';

const CONFIDENCE_AS_BESIDE = new Question(0);
const CONFIDENCE_KEPT = new Question(-24);
const SLOPES_KEPT = new Question(8);
const COLOR_KEPT = new Question(-24);

// The numbers of a cell, in the order in which they are read.
const CONFIDENCE = 0;
const SLOPE_U = 1;
const SLOPE_W = 3;
const LUMINANCE = 4;
const RED_BLUE = 5;
const GREEN = 6;
const NUMBERS = 7;

/** Which of the six of its light each number is. */
const LIGHT_INDEX = [-1, 1, 2, 3, 0, 4, 5];

// For a cell that has nothing to be guessed from.
const BLIND_GUESS = [5, 0, 0, 0, 1728, 0, 0];
const BLIND_SPREAD = [32, 48, 48, -16, 256, 160, 80];

/** 64 log₂(1 + slope / 8), from a slope of -4 on. */
const LIFTS = [-64, -43, -27, -12, 0, 11, 21, 29, 37, 45, 52, 58, 64, 70, 75, 80, 85];

/** A guess counts as wrong by this many quarters at most. */
const MOST_ERROR = 256;

/** The priors of the spreads that docs/formats.md lists, with what the brick has taught them. */
interface Spreads {
  readonly first: number[];
  readonly byCell: number[];
  readonly byStep: number[];
  readonly beside: number;
  readonly lone: number;
  readonly walls: number;
  readonly early: number;
  readonly late: number;
  readonly learnt: Int32Array;
  cells: number;
}

const withoutBase: Spreads = {
  first: [-16, -16, -16, -48, 80, 24, -24],
  byCell: [0, 16, 28, 28, 48, 40, 24],
  byStep: [0, 4, 4, 4, -16, -16, -12],
  beside: 16,
  lone: 16,
  walls: 24,
  early: 64,
  late: 12,
  learnt: new Int32Array(NUMBERS),
  cells: 0,
};

const withBase: Spreads = {
  first: [8, -16, -16, -48, 64, 32, 16],
  byCell: [0, 8, 8, 20, 52, 52, 24],
  byStep: [0, 8, 8, 8, -8, -12, -16],
  beside: 8,
  lone: 4,
  walls: 4,
  early: 40,
  late: 10,
  learnt: new Int32Array(NUMBERS),
  cells: 0,
};

// What each cell tells those after it. A cell has as many numbers as words, so they begin at the
// same place as it does in the draft. After the last comes the stand-in for missing neighbours.
const ALONE = BRICK_SLOTS * QUANTIZED_WORDS;
const values = new Int32Array(ALONE + NUMBERS);
const changes = new Int32Array(ALONE + NUMBERS);
const surprises = new Int8Array(ALONE + NUMBERS);

/** Where the cells beside a slot begin in the draft, or -1. No `second` is without a `first`. */
export interface Neighbors {
  first: number;
  second: number;
  /** The one that makes a square with those two and the slot. */
  corner: number;
}

export function isBlack(cells: Int32Array, at: number): boolean {
  return (cells[at + 1] | cells[at + 2] | cells[at + 3]) === 0;
}

function ifLit(at: number): number {
  return at >= 0 && !isBlack(draft, at) ? at : -1;
}

/** Follows the lit cells of a brick, by ascending slot. */
export class LightModel {
  private outwards = 0;
  private lastLit = -1;
  /** For each number, those of the four guesses that a cell with a base cell chooses from. */
  private readonly errors = new Int32Array(4 * NUMBERS);
  private readonly guesses = new Int32Array(4);

  // Of the cell that is being read.
  private at = 0;
  private a = 0;
  private b = 0;
  private corner = -1;
  private like = 0;
  private spreads = withoutBase;
  private isBlind = false;
  private rate = 0;
  private widening = 0;
  private step = 0;
  private surprisesSoFar = 0;

  reset(facing: number): void {
    this.outwards = facing >= AIR ? 0 : 1 - 2 * (facing & 1);
    this.lastLit = -1;
    this.errors.fill(0);
    withBase.learnt.fill(0);
    withoutBase.learnt.fill(0);
    withBase.cells = withoutBase.cells = 0;
  }

  /** Takes note of a cell of the draft that is as in the base. */
  keep(at: number): void {
    if (isBlack(draft, at)) return;
    this.takeNumbers(draft, at, at);
    for (let i = 0; i < NUMBERS; i++) changes[at + i] = surprises[at + i] = 0;
    this.lastLit = at;
  }

  /**
   * Reads the light of the draft's cell at `at`, whose walls are known, and returns its confidence.
   * `old` is where its base cell begins if that is lit, and else -1.
   */
  read(coder: ModelDecoder, at: number, base: Int32Array, old: number, near: Neighbors): number {
    const hasOld = old >= 0;
    const hasWalls = draft[at + WALL_WORD] !== 0;
    if (hasOld) this.takeNumbers(base, old, ALONE);
    this.begin(at, hasOld, hasWalls, near);

    const likely = values[this.like + CONFIDENCE];
    const sureness = +(likely === SETTLED);
    const agreement = +(likely === values[this.b + CONFIDENCE]);
    const asSure = hasOld
      ? coder.answer(CONFIDENCE_KEPT, 4 * +CONFIDENCE_KEPT.lastAnswer + 16 * (agreement - sureness))
      : !this.isBlind &&
        coder.answer(
          CONFIDENCE_AS_BESIDE,
          8 * +CONFIDENCE_AS_BESIDE.lastAnswer + 16 * sureness + 8 * agreement,
        );
    this.readOrKeep(coder, CONFIDENCE, CONFIDENCE, asSure);
    const step = (this.step = stepShift(values[at + CONFIDENCE]));

    const sameSlopes =
      hasOld && coder.answer(SLOPES_KEPT, 4 * +SLOPES_KEPT.lastAnswer - 4 * +hasWalls - 8 * step);
    this.readOrKeep(coder, SLOPE_U, SLOPE_W, sameSlopes);
    this.readNumber(coder, LUMINANCE);
    const calm = +COLOR_KEPT.lastAnswer + +sameSlopes + +(surprises[at + LUMINANCE] < 0);
    const sameColor = hasOld && coder.answer(COLOR_KEPT, 8 * calm + 4 * step);
    this.readOrKeep(coder, RED_BLUE, GREEN, sameColor);

    this.finish(hasOld);
    return values[at + CONFIDENCE];
  }

  private begin(at: number, hasOld: boolean, hasWalls: boolean, near: Neighbors): void {
    const first = ifLit(near.first);
    const second = ifLit(near.second);
    const lit = +(first >= 0) + +(second >= 0);
    let a = lit === 0 ? this.lastLit : first >= 0 ? first : second;
    this.isBlind = a < 0 && !hasOld;
    if (this.isBlind) values.set(BLIND_GUESS, ALONE);
    if (a < 0) a = ALONE;

    const spreads = (this.spreads = hasOld ? withBase : withoutBase);
    this.at = at;
    this.a = a;
    this.b = lit === 2 ? second : a;
    this.corner = lit === 2 ? ifLit(near.corner) : -1;
    this.like = hasOld ? ALONE : a;
    this.rate = spreads.late + (((2 * spreads.early) / (2 + spreads.cells)) | 0);
    this.widening = spreads.lone * (2 - lit) + spreads.walls * +hasWalls;
    this.step = this.surprisesSoFar = 0;
  }

  private finish(hasOld: boolean): void {
    const { at } = this;
    if (!this.isBlind) this.spreads.cells++;
    for (let i = 0; i < NUMBERS; i++) {
      changes[at + i] = hasOld ? values[at + i] - values[ALONE + i] : 0;
      if (i !== CONFIDENCE) setDraftLight(at, LIGHT_INDEX[i], values[at + i] - this.lift(at, i));
    }
    if (!isBlack(draft, at)) this.lastLit = at;
  }

  private takeNumbers(cells: Int32Array, from: number, to: number): void {
    values[to + CONFIDENCE] = flagsAt(cells, from) & CONFIDENCE_MASK;
    for (let i = SLOPE_U; i < NUMBERS; i++) {
      values[to + i] = lightAt(cells, from, LIGHT_INDEX[i]) + this.lift(to, i);
    }
  }

  /** The luminance is that along the facing, which unlike q₀ does not jump with the slope. */
  private lift(at: number, i: number): number {
    return i === LUMINANCE ? LIFTS[clamp(this.outwards * values[at + SLOPE_W] + 4, 0, 16)] : 0;
  }

  private readOrKeep(coder: ModelDecoder, first: number, last: number, isKept: boolean): void {
    for (let i = first; i <= last; i++) {
      if (isKept) {
        const unit = i >= LUMINANCE ? 1 << this.step : 1;
        values[this.at + i] = toInt16((values[this.like + i] + (unit >> 1)) & -unit);
        surprises[this.at + i] = 0;
      } else {
        this.readNumber(coder, i);
      }
    }
  }

  private readNumber(coder: ModelDecoder, i: number): void {
    const { at, spreads } = this;
    const shift = i >= LUMINANCE ? this.step : 0;
    const lift = this.lift(at, i);
    const guess = clamp(this.guess(i) - 4 * lift, -131072, 131068);
    const spread = this.isBlind ? BLIND_SPREAD[i] - 32 * shift : this.spread(i);
    const steps = coder.value((guess + ((1 << shift) >> 1)) >> shift, spread);
    const value = i === CONFIDENCE ? steps & CONFIDENCE_MASK : toInt16(steps << shift) + lift;

    const surprise = this.isBlind ? 0 : coder.surprise;
    values[at + i] = value;
    surprises[at + i] = surprise;
    this.surprisesSoFar += surprise;
    spreads.learnt[i] += this.rate * surprise;
    if (spreads !== withBase) return;
    for (let k = 0; k < 4; k++) {
      this.errors[4 * i + k] += Math.min(Math.abs(4 * value - this.guesses[k]), MOST_ERROR);
    }
  }

  /** In quarters. */
  private guess(i: number): number {
    const { a, b, corner, guesses, errors } = this;
    const pair = values[a + i] + values[b + i];
    const around = i === LUMINANCE && corner >= 0 ? 3 * pair - 2 * values[corner + i] : 2 * pair;
    if (this.spreads !== withBase) return around;

    const before = 4 * values[ALONE + i];
    const trend = changes[a + i] + changes[b + i];
    guesses[0] = before + trend;
    guesses[1] = before;
    guesses[2] = before + 2 * trend;
    guesses[3] = around;
    let best = 0;
    for (let k = 1; k < 4; k++) if (errors[4 * i + k] < errors[4 * i + best]) best = k;
    return guesses[best];
  }

  private spread(i: number): number {
    const { first, byCell, byStep, beside, learnt } = this.spreads;
    const nearby = beside * (surprises[this.a + i] + surprises[this.b + i]);
    const adapted = (learnt[i] + byCell[i] * this.surprisesSoFar + nearby) >> 6;
    return first[i] + this.widening + byStep[i] * this.step + adapted;
  }
}
