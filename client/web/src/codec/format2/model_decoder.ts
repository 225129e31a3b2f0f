// Reads format 2's answers and values, by its priors and by what the brick has shown. Chances come
// from a logistic curve, and the errors of guesses from Student's t.
import { clamp } from '../maths.js';
import { CHANCE_BITS, FREQUENCY_BITS, RangeDecoder } from './range_decoder.js';

// All of these are part of the format.
const MOST_LEAN = 80;
const LEAN_RATE = 6;
const LEAST_SPREAD = -128;
const MOST_SPREAD = 288;
const SYMBOLS = 63;

const CHANCES = Uint16Array.from({ length: 2 * MOST_LEAN + 1 }, (_, i) =>
  Math.round((1 << CHANCE_BITS) / (1 + 2 ** ((MOST_LEAN - i) / 8))),
);

/** The bits that tell the sizes of a class apart. */
function lowBits(sizeClass: number): number {
  return sizeClass < 4 ? 0 : (sizeClass >> 1) - 1;
}

function leastSize(sizeClass: number): number {
  return (sizeClass - 2 * lowBits(sizeClass)) << lowBits(sizeClass);
}

class Distribution {
  readonly starts = new Uint16Array(SYMBOLS + 1);
  /** Positive for a symbol that calls for a wider spread, and zero on average. */
  readonly surprises = new Int8Array(SYMBOLS);

  constructor(spreadIndex: number, quarters: number) {
    const width = (3 << spreadIndex) / 256;
    const weights = Array.from({ length: SYMBOLS }, (_, symbol) => {
      const sizeClass = (symbol + 1) >> 1;
      const sizes = 1 << lowBits(sizeClass);
      const middle = leastSize(sizeClass) + (sizes - 1) / 2;
      const x = (symbol & 1 ? middle : -middle) - quarters / 4;
      const nearness = width / (width + x * x);
      this.surprises[symbol] = 48 - Math.floor(64 * nearness);
      return Math.floor(nearness * nearness * sizes * 2 ** 24);
    });

    const total = (this.starts[SYMBOLS] = 1 << FREQUENCY_BITS);
    const sum = weights.reduce((a, b) => a + b);
    let surprise = 0;
    for (let symbol = SYMBOLS - 1; symbol > 0; symbol--) {
      const frequency = 1 + Math.floor((weights[symbol] * (total - SYMBOLS)) / sum);
      this.starts[symbol] = this.starts[symbol + 1] - frequency;
      surprise += frequency * this.surprises[symbol];
    }
    // Symbol 0 takes the frequency that is left, and the surprise that balances the others.
    this.surprises[0] = clamp(Math.trunc(-surprise / this.starts[1]), -16, 0);
  }
}

/** For each half of a doubling of the spread, and for a guess that is 0, 1 or 2 quarters off. */
const DISTRIBUTIONS = Array.from(
  { length: 3 * ((MOST_SPREAD - LEAST_SPREAD) / 16 + 1) },
  (_, i) => new Distribution(Math.floor(i / 3), i % 3),
);

const QUESTIONS: Question[] = [];

/** A bit whose chance follows from clues, and from its earlier answers in the brick. */
export class Question {
  /** In units of 2^-CHANCE_BITS of a lean. */
  learnt = 0;
  lastAnswer = false;

  /** Its lean is this constant, plus the weighted clues that come with each asking. */
  constructor(readonly constant: number) {
    QUESTIONS.push(this);
  }
}

/** Decodes one brick. Making one resets every question. */
export class ModelDecoder extends RangeDecoder {
  /** That of the last value. */
  surprise = 0;

  constructor(bytes: Uint8Array, start: number) {
    super(bytes, start);
    for (const question of QUESTIONS) {
      question.learnt = 0;
      question.lastAnswer = false;
    }
  }

  /** `clues` is the sum of each clue times its weight, as docs/formats.md lists them. */
  answer(question: Question, clues = 0): boolean {
    const lean = question.constant + clues + (question.learnt >> CHANCE_BITS);
    const chance = CHANCES[clamp(lean, -MOST_LEAN, MOST_LEAN) + MOST_LEAN];
    const yes = this.bit(chance);
    question.learnt += LEAN_RATE * ((yes ? 1 << CHANCE_BITS : 0) - chance);
    return (question.lastAnswer = yes);
  }

  /** `guess` is in quarters, and `spread` is 32 log₂ of its usual error. */
  value(guess: number, spread: number): number {
    const whole = (guess + 1) >> 2;
    const spreadIndex = (clamp(spread, LEAST_SPREAD, MOST_SPREAD) - LEAST_SPREAD) >> 4;
    const distribution = DISTRIBUTIONS[3 * spreadIndex + Math.abs(guess - 4 * whole)];
    const symbol = this.symbol(distribution.starts);
    this.surprise = distribution.surprises[symbol];
    let size = (symbol + 1) >> 1;
    if (size >= 4) size = leastSize(size) + this.uniform(1 << lowBits(size));
    // An odd symbol counts towards the side on which the guess lay.
    return guess < 4 * whole === ((symbol & 1) === 1) ? whole - size : whole + size;
  }
}
