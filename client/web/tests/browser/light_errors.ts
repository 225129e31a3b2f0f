// How far readings are from the truth.
import assert from 'node:assert/strict';
import type { TestContext } from 'node:test';
import type { Rgb } from '../../src/types.js';

/** The scenes' light is about 1 or more. Below this it is black, and what is left is rounding. */
const BLACK = 1e-5;

/** Each channel's error, relative to that channel or to a hundredth of the brightest. */
export function relativeErrors(read: Rgb, truth: Rgb): number[] {
  const least = Math.max(0.01 * Math.max(truth.r, truth.g, truth.b), BLACK);
  return (['r', 'g', 'b'] as const).map((c) => (read[c] - truth[c]) / Math.max(truth[c], least));
}

/** Prints the errors' spread, and fails if any is over the bound or is not a number. */
export function assertWithin(t: TestContext, what: string, errors: number[], bound: number): void {
  const sizes = errors.map(Math.abs).sort((a, b) => a - b);
  const percent = (value: number) => `${(100 * value).toPrecision(2)}%`;
  const at = (share: number) => percent(sizes[Math.floor(share * (sizes.length - 1))]);
  const bias = percent(errors.reduce((sum, error) => sum + error, 0) / errors.length);
  const spread = `median ${at(0.5)}, p90 ${at(0.9)}, p99 ${at(0.99)}, max ${at(1)}, bias ${bias}`;
  t.diagnostic(`${what}: ${spread}`);
  assert.ok(
    sizes.every((size) => size <= bound),
    `${what}: ${spread}`,
  );
}
