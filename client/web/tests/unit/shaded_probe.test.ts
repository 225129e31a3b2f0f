import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PROBE_COEFFICIENTS, PROBE_TEXELS, SMALL_TEXELS } from '../../src/codec/probe.js';
import { dot, texelDirection, texelSteradians } from '../../src/reflect/octahedral.js';
import { MAP_SIZES, prefilterProbe } from '../../src/reflect/prefilter.js';
import { shadeProbe } from '../../src/reflect/shaded_probe.js';
import { findSources } from '../../src/reflect/sources.js';

// Of remora_probe_buffer.glsl.
const FIRST_RADIANCE_WORD = 1157;
const FIRST_SOURCE_WORD = 7965;

function shade(coefficients: Int16Array, darkExponent: number): Uint32Array {
  return shadeProbe({ key: 1n, place: 0, darkExponent, coefficients, hash: 0n }).words;
}

function unitOf(words: Uint32Array): number {
  return new Float32Array(words.buffer)[0];
}

/** A grey map of radiance. */
function skyOf(nits: (direction: [number, number, number]) => number): Float32Array {
  return new Float32Array(3 * PROBE_TEXELS).map((_, i) =>
    nits(texelDirection(Math.floor(i / 3), 64)),
  );
}

test('even light is the same at every roughness, and has no sources', () => {
  const coefficients = new Int16Array(PROBE_COEFFICIENTS);
  coefficients[0] = (3 * 64) / 0.4; // Three stops, so 7 times the dark level of 4.
  const words = shade(coefficients, 2);
  assert.ok(words.subarray(1, FIRST_RADIANCE_WORD).every((word) => word === 0x3c003c00));
  for (const word of words.subarray(FIRST_RADIANCE_WORD, FIRST_SOURCE_WORD)) {
    for (const shift of [0, 9, 18]) {
      const nits = ((word >> shift) & 511) * 2 ** (word >>> 27) * unitOf(words);
      assert.ok(Math.abs(nits / 28 - 1) < 1 / 256, `${nits}`);
    }
  }
  assert.deepEqual([...words.subarray(-5)], [0, 0, 0x3c00, 0, 0]);
});

test('the roughest map is irradiance over pi', () => {
  const maps = prefilterProbe(
    skyOf(([, y]) => 1 + y),
    new Float32Array(3 * PROBE_TEXELS),
  );
  const size = MAP_SIZES[MAP_SIZES.length - 1];
  for (let texel = 0; texel < size * size; texel++) {
    const exact = 1 + (2 / 3) * texelDirection(texel, size)[1];
    assert.ok(Math.abs(maps[maps.length - 1][3 * texel] - exact) < 0.02);
  }
});

test("the sources have a bright patch's flux, direction and distance", () => {
  const middle: [number, number, number] = [0.6, 0, 0.8];
  const isBright = (direction: typeof middle) => dot(direction, middle) > 0.97;
  const radiance = skyOf((direction) => (isBright(direction) ? 103 : 1));
  const { sources } = findSources({ radiance, distances: new Float32Array(SMALL_TEXELS).fill(4) });
  const all = Array.from({ length: PROBE_TEXELS }, (_, i) => texelDirection(i, 64));
  const sizeOf = (texels: typeof all) =>
    texels.reduce((sum, at) => sum + texelSteradians(at, 64), 0);
  assert.ok(Math.abs(sizeOf(all) / (4 * Math.PI) - 1) < 0.001);
  const steradians = sizeOf(all.filter(isBright));
  assert.equal(sources.length, 8);
  assert.ok(
    Math.abs(sources.reduce((sum, { flux }) => sum + flux[1], 0) / steradians - 100) < 0.01,
  );
  for (const { direction, plane } of sources) {
    assert.ok(isBright(direction) && Math.abs(dot(plane, direction) - 1 / 4) < 0.01);
  }
});

test('any coefficients give finite words', () => {
  const number = fc.integer({ min: -32767, max: 32767 });
  const numbers = fc.array(fc.tuple(fc.nat(PROBE_COEFFICIENTS - 1), number), {
    maxLength: 200,
    size: 'max',
  });
  const property = fc.property(numbers, fc.integer({ min: -128, max: 127 }), (numbers, dark) => {
    const coefficients = new Int16Array(PROBE_COEFFICIENTS);
    for (const [at, number] of numbers) coefficients[at] = number;
    const words = shade(coefficients, dark);
    assert.ok(unitOf(words) > 0 && unitOf(words) < Infinity);
    const ofSources = words.subarray(FIRST_SOURCE_WORD).filter((_, i) => i % 5 !== 0);
    const halves = Uint32Array.of(...words.subarray(1, FIRST_RADIANCE_WORD), ...ofSources);
    assert.ok(new Uint16Array(halves.buffer).every((half) => (half & 0x7c00) !== 0x7c00));
  });
  fc.assert(property, { seed: 16, numRuns: 40 });
});
