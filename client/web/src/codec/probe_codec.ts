// Bytes to probes, in probe format 1. All constants here are part of it.
import { RemoraError } from '../types.js';
import { CHANCE_BITS, RangeDecoder } from './format2/range_decoder.js';
import { hashOf } from './hash.js';
import { isProbeKey } from './key.js';
import { clamp } from './maths.js';
import { PROBE_COEFFICIENTS, PROBE_PLANES, PROBE_TEXELS, type Probe } from './probe.js';

const CERTAIN = 1 << CHANCE_BITS;
const LEAST_CHANCE = 16;
const SLOWEST_LEARNING = 48;
const ACTIVITY_CLASSES = 12;
const MOST_SIZE_BITS = 16;
const MAX_COEFFICIENT = 32767;

/** A number is the count of its size's bits in unary, those bits but the top one, and its sign. */
class LearntNumbers {
  /** For each class and each bit of the count. They have four more bits than the decoder takes. */
  private readonly chances = new Int32Array(ACTIVITY_CLASSES * MOST_SIZE_BITS).fill(CERTAIN << 3);
  private readonly answers = new Uint8Array(ACTIVITY_CLASSES * MOST_SIZE_BITS).fill(1);

  constructor(private readonly coder: RangeDecoder) {}

  read(activityClass: number): number {
    let bits = 0;
    while (bits < MOST_SIZE_BITS && this.readBit(activityClass * MOST_SIZE_BITS + bits)) bits++;
    if (bits === 0) return 0;
    let size = 1;
    while (--bits > 0) size = 2 * size + this.coder.uniform(2);
    return this.coder.uniform(2) ? -size : size;
  }

  private readBit(i: number): boolean {
    const { chances, answers } = this;
    const yes = this.coder.bit(clamp(chances[i] >> 4, LEAST_CHANCE, CERTAIN - LEAST_CHANCE));
    answers[i] = Math.min(answers[i] + 1, SLOWEST_LEARNING);
    chances[i] += (((yes ? CERTAIN << 4 : 0) - chances[i]) / answers[i]) | 0;
    return yes;
  }
}

/** The sizes of a plane's numbers so far. */
const sizes = new Uint16Array(PROBE_TEXELS);

/** From the numbers to the left and above, and the one in the next coarser band. */
function activityClass(side: number, x: number, y: number): number {
  const at = y * side + x;
  let activity = at > 0 ? sizes[(y >> 1) * side + (x >> 1)] : 0;
  if (x > 0) activity += 2 * sizes[at - 1] + (x > 1 ? sizes[at - 2] : 0);
  if (y > 0) {
    activity += 2 * sizes[at - side] + (y > 1 ? sizes[at - 2 * side] : 0);
    activity += (x > 0 ? sizes[at - side - 1] : 0) + (x + 1 < side ? sizes[at - side + 1] : 0);
  }
  if (activity < 4) return activity;
  activity = Math.min(activity, 255);
  return Math.min(31 - Math.clz32(activity * activity), ACTIVITY_CLASSES - 1);
}

function addNumbers(coder: RangeDecoder, coefficients: Int16Array): void {
  const numbers = new LearntNumbers(coder);
  for (const { size, start } of PROBE_PLANES) {
    for (let y = 0, at = 0; y < size; y++) {
      for (let x = 0; x < size; x++, at++) {
        const number = numbers.read(activityClass(size, x, y));
        sizes[at] = Math.abs(number);
        coder.require(Math.abs(coefficients[start + at] + number) <= MAX_COEFFICIENT);
        coefficients[start + at] += number;
      }
    }
  }
}

/**
 * Takes a `CodedProbe` of stream.proto, and is safe on any bytes. `base` is the probe of that key
 * that the caller holds. It throws `data-loss` unless the outcome has the hash that came with it.
 * Call `loadCodec` first.
 */
export function decodeProbe(
  { key, data, hash }: { key: bigint; data: Uint8Array; hash: bigint },
  base?: Probe,
): Probe {
  const fault = (what: string) => new RemoraError('data-loss', `a reflection probe ${what}`);
  if (!isProbeKey(key)) throw fault('has a key that none can have');
  const coder = new RangeDecoder(data, 0);
  const coefficients = new Int16Array(PROBE_COEFFICIENTS);
  if (coder.uniform(2)) {
    if (!base) throw fault('is a difference from one that is not held');
    coefficients.set(base.coefficients);
  }
  const place = coder.uniform(256) | (coder.uniform(256) << 8) | (coder.uniform(256) << 16);
  const dark = coder.uniform(256);
  addNumbers(coder, coefficients);
  if (coder.damaged || hashOf(coefficients, key + BigInt(place + dark * 2 ** 32)) !== hash) {
    throw fault('is damaged');
  }
  return { key, place, darkExponent: (dark << 24) >> 24, coefficients, hash };
}
