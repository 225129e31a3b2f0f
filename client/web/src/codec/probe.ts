// A reflection probe as the stream carries it: the rounded wavelet coefficients of its maps.
// docs/formats.md specifies everything here.
import { clamp } from './maths.js';

export const PROBE_FORMAT = 1;

// Texels on a side of the map of radiance, and of the maps of chroma and distance.
export const PROBE_SIZE = 64;
export const SMALL_SIZE = 32;
export const PROBE_TEXELS = PROBE_SIZE * PROBE_SIZE;
export const SMALL_TEXELS = SMALL_SIZE * SMALL_SIZE;

/** Luminance, the two chromas and distance: their sides, first coefficients and units. */
export const PROBE_PLANES = [
  { size: PROBE_SIZE, start: 0, unit: 0.4 },
  { size: SMALL_SIZE, start: PROBE_TEXELS, unit: 0.1 },
  { size: SMALL_SIZE, start: PROBE_TEXELS + SMALL_TEXELS, unit: 0.06 },
  { size: SMALL_SIZE, start: PROBE_TEXELS + 2 * SMALL_TEXELS, unit: 0.1 },
] as const;
export const PROBE_COEFFICIENTS = PROBE_TEXELS + 3 * SMALL_TEXELS;

const MOST_STOPS = 48;
const MOST_DISTANCE_STOPS = 8;
const MOST_DARK_EXPONENT = 60;
const DETAIL_SCALE = 0.75;

export interface Probe {
  readonly key: bigint;
  /** Its place in its cell on x, y and z, a byte each. */
  readonly place: number;
  /** Luminance is kept as log₂(1 + luminance / 2^this). */
  readonly darkExponent: number;
  readonly coefficients: Int16Array;
  /** Of all the above. */
  readonly hash: bigint;
}

/** What a probe sees, by rows of its octahedral maps. */
export interface ProbeMaps {
  /** Red, green and blue for each of PROBE_TEXELS, in cd/m². */
  radiance: Float32Array;
  /** For each of SMALL_TEXELS, in units of the probes' spacing. */
  distances: Float32Array;
}

/** The texel of a small map that covers one of the large map. */
export function smallTexel(texel: number): number {
  return (texel >> 7) * SMALL_SIZE + ((texel >> 1) & (SMALL_SIZE - 1));
}

const even = new Float32Array(PROBE_SIZE / 2);
const odd = new Float32Array(PROBE_SIZE / 2);

/** Undoes one step of the 5/3 wavelet, over `count` values that lie `stride` apart. */
function unlift(values: Float32Array, first: number, count: number, stride: number): void {
  const half = count >> 1;
  for (let i = 0; i < half; i++) {
    odd[i] = values[first + (half + i) * stride] / DETAIL_SCALE;
    even[i] = values[first + i * stride] / Math.SQRT2 - (odd[Math.max(i - 1, 0)] + odd[i]) / 4;
  }
  for (let i = 0, at = first; i < half; i++, at += 2 * stride) {
    values[at] = even[i];
    values[at + stride] = odd[i] + (even[i] + even[Math.min(i + 1, half - 1)]) / 2;
  }
}

function synthesize(coefficients: Int16Array, size: number, unit: number): Float32Array {
  const plane = new Float32Array(size * size);
  for (let i = 0; i < plane.length; i++) plane[i] = coefficients[i] * unit;
  for (let band = 2; band <= size; band *= 2) {
    for (let x = 0; x < band; x++) unlift(plane, x, band, size);
    for (let y = 0; y < band; y++) unlift(plane, y * size, band, 1);
  }
  return plane;
}

/** Finite and not negative, whatever the coefficients. */
export function dequantizeProbe(probe: Probe): ProbeMaps {
  const [stops, oranges, greens, depths] = PROBE_PLANES.map(({ size, start, unit }) =>
    synthesize(probe.coefficients.subarray(start), size, unit),
  );
  const dark = 2 ** clamp(probe.darkExponent, -MOST_DARK_EXPONENT, MOST_DARK_EXPONENT);
  const radiance = new Float32Array(3 * PROBE_TEXELS);
  for (let i = 0; i < PROBE_TEXELS; i++) {
    const luminance = dark * Math.expm1(Math.LN2 * clamp(stops[i], 0, MOST_STOPS));
    const orange = clamp(oranges[smallTexel(i)], -2, 2);
    const green = clamp(greens[smallTexel(i)], -1, 1);
    radiance[3 * i] = luminance * Math.max(1 + orange - green, 0);
    radiance[3 * i + 1] = luminance * (1 + green);
    radiance[3 * i + 2] = luminance * Math.max(1 - orange - green, 0);
  }
  const distances = depths.map((d) => 2 ** clamp(d, -MOST_DISTANCE_STOPS, MOST_DISTANCE_STOPS));
  return { radiance, distances };
}
