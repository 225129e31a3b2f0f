// A reflection probe as the words that shaders read, which remora_probe_buffer.glsl lays out.
import { clamp, floatBits, packHalves } from '../codec/maths.js';
import { dequantizeProbe, SMALL_SIZE, type Probe } from '../codec/probe.js';
import { PROBE_WORDS } from '../mirror/layout.js';
import type { ShadedProbe } from '../mirror/source.js';
import { dot } from './octahedral.js';
import { MAP_SIZES, prefilterProbe } from './prefilter.js';
import { findSources, PROBE_SOURCES, type Source } from './sources.js';

const SPHERE_STERADIANS = 4 * Math.PI;
/** What the brightest texel of a probe is stored as, which leaves room for rounding up. */
const BRIGHTEST_TEXEL = 2 ** 39;
const LEAST_BRIGHTEST_NITS = 1e-20;

const NO_SOURCE: Source = { flux: [0, 0, 0], direction: [0, 0, 1], spread: 0, plane: [0, 0, 0] };

/** The texel that a place of a map with a border shows. A map's edges fold at their middles. */
function foldedTexel(x: number, y: number, size: number): number {
  if (x < 0 || x >= size) y = size - 1 - y;
  if (y < 0 || y >= size) x = size - 1 - x;
  return clamp(y, 0, size - 1) * size + clamp(x, 0, size - 1);
}

/** The colour at `at`, in multiples of `unit`: nine bits for each channel, and five for a power. */
function packRadiance(colors: ArrayLike<number>, at: number, unit: number): number {
  const most = Math.max(colors[at], colors[at + 1], colors[at + 2]) / unit;
  const wholeBits = (floatBits(most) >> 23) - 126;
  const exponent = clamp(wholeBits - 9, 0, 31);
  const step = unit * ((1 << exponent) >>> 0);
  let word = exponent << 27;
  for (let c = 0; c < 3; c++) word |= Math.min(colors[at + c] / step + 0.5, 511) << (9 * c);
  return word;
}

/** It takes a few milliseconds. */
export function shadeProbe(probe: Probe): ShadedProbe {
  const maps = dequantizeProbe(probe);
  let brightest = LEAST_BRIGHTEST_NITS;
  for (const nits of maps.radiance) brightest = Math.max(brightest, nits);
  const unit = brightest / BRIGHTEST_TEXEL;

  const words = new Uint32Array(PROBE_WORDS);
  let end = 0;
  const appendMap = (size: number, pack: (x: number, y: number) => number) => {
    for (let y = -1; y <= size; y++) for (let x = -1; x <= size; x++) words[end++] = pack(x, y);
  };
  words[end++] = floatBits(unit);

  const nearness = (x: number, y: number) =>
    1 / maps.distances[foldedTexel(Math.min(x, SMALL_SIZE), y, SMALL_SIZE)];
  appendMap(SMALL_SIZE, (x, y) => packHalves(nearness(x, y), nearness(x + 1, y)));

  const bright = findSources(maps);
  prefilterProbe(maps.radiance, bright.radiance).forEach((map, i) => {
    const size = MAP_SIZES[i];
    appendMap(size, (x, y) => packRadiance(map, 3 * foldedTexel(x, y, size), unit));
  });

  for (let i = 0; i < PROBE_SOURCES; i++) {
    const { flux, direction, spread, plane } = bright.sources[i] ?? NO_SOURCE;
    words[end++] = packRadiance(flux, 0, unit * SPHERE_STERADIANS);
    words[end++] = packHalves(direction[0], direction[1]);
    words[end++] = packHalves(direction[2], spread);
    words[end++] = packHalves(plane[0], plane[1]);
    words[end++] = packHalves(plane[2], dot(plane, direction));
  }
  return { key: probe.key, place: probe.place, words };
}
