import { compress, compressUsingDict, createCCtx, init } from '@bokuweb/zstd-wasm';
import fc from 'fast-check';
import { xxhash3 } from 'hash-wasm';
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import {
  BRICK_SLOTS,
  brickFacing,
  brickLevel,
  brickLowCell,
  cellCount,
  hashBrick,
  makeBrickId,
  QUANTIZED_WORDS,
  slotAt,
  type Brick,
} from '../../src/codec/brick.js';
import { decodeBatch, MAX_MESSAGE_CELLS } from '../../src/codec/brick_codec.js';
import { writeCell, writeWithdrawn } from '../../src/codec/dequantize.js';
import { hashOf } from '../../src/codec/hash.js';
import { probeKey } from '../../src/codec/key.js';
import { loadCodec } from '../../src/codec/load.js';
import { FINER, packHalves, PRESENT } from '../../src/codec/maths.js';
import { dequantizeProbe, PROBE_COEFFICIENTS, PROBE_PLANES } from '../../src/codec/probe.js';
import { decodeProbe } from '../../src/codec/probe_codec.js';
import { decompress } from '../../src/codec/zstd.js';
import { RemoraError } from '../../src/types.js';
import {
  goldenBricks,
  goldenTints,
  PLANES,
  PROBE,
  RANGE_CODED,
  TINTED,
  toBrick,
} from './golden.js';

await Promise.all([loadCodec(), init()]);
fc.configureGlobal({ seed: 16 });

const DAMAGED = { code: 'data-loss' };
const TOO_LARGE = { code: 'resource-exhausted' };
const GOLDEN_PROBE = { key: probeKey(3, -2, 5, 5), data: PROBE, hash: 7315423703121623602n };

function decode(format: number, batch: Uint8Array, bases: Brick[], maxCells = MAX_MESSAGE_CELLS) {
  return decodeBatch(format, batch, maxCells, (id) => bases.find((base) => base.id === id));
}

function join(...parts: ArrayLike<number>[]): Uint8Array {
  return new Uint8Array(parts.flatMap((part) => Array.from(part)));
}

function wordsOf(brick: Brick): number[] {
  const words = new Uint32Array(8);
  writeCell(brick, 0, words, 0);
  return [...words];
}

const coordinate = fc.integer({ min: -131072, max: 131071 });
const level = fc.nat(15);
const facing = fc.nat(7);

test('a brick id gives back its place, level and facing', () => {
  fc.assert(
    fc.property(coordinate, coordinate, coordinate, level, facing, (x, y, z, level, facing) => {
      const id = makeBrickId(x, y, z, level, facing);
      assert.deepEqual(
        [...brickLowCell(id), brickLevel(id), brickFacing(id)],
        [x & -8, y & -8, z & -8, level, facing],
      );
    }),
  );
});

test("a hash is hash-wasm's own for any seed and length", async () => {
  const bytes = fc.uint8Array({ maxLength: 3000, size: 'max' });
  const seeds = fc.oneof(fc.constant(0n), fc.bigInt(0n, 2n ** 64n - 1n));
  await fc.assert(
    fc.asyncProperty(fc.oneof(bytes, fc.uint8Array()), seeds, async (data, seed) => {
      const expected = await xxhash3(data, Number(seed & 0xffffffffn), Number(seed >> 32n));
      assert.equal(hashOf(data, seed), BigInt(`0x${expected}`));
    }),
  );
});

test('half floats round to the nearest, with ties away from zero', () => {
  assert.equal(packHalves(1, -2) >>> 0, 0xc0003c00);
  assert.equal(packHalves(1 + 2 ** -11, 1 + 2 ** -12), 0x3c003c01);
  assert.equal(packHalves(2 ** -25, 2 ** -26), 0x00000001);
  assert.equal(packHalves(65504, 1e9), 0x7c007bff);
});

test("a cell has the key, light, walls and flags of the GPU's table", () => {
  const id = makeBrickId(-8, 16, 0, 3, 2);
  const cell = { slot: 512 + 64 * 3 + 8 * 2 + 1, flags: FINER | 13, walls: [5, 6, 0] };
  const key = [0x004dfffa, 0xa8e00018];
  const words = wordsOf(toBrick(id, [{ ...cell, light: [1600, 8, -4, 2, 0, 0] }]));
  // The cell (-6, 19, 1), with 64 lux of white light that slopes by -1/2, 1/4 and 1.
  assert.deepEqual(words.slice(0, 2), key);
  assert.deepEqual(words.slice(2, 5), [0xb8003c00, 0x3c003400, 0]);
  assert.deepEqual(words.slice(5), [0x40000005, 0xc0000006, 0xc0000000]);

  const withdrawn = new Uint32Array(8).fill(9);
  writeWithdrawn(id, cell.slot, withdrawn, 0);
  assert.deepEqual([...withdrawn], [...key, 0, 0, 0, 0, 0, 0]);
});

test('any numbers give finite light', () => {
  const light = fc.array(fc.integer({ min: -32768, max: 32767 }), { minLength: 6, maxLength: 6 });
  fc.assert(
    fc.property(light, fc.nat(6), (light, facing) => {
      const words = wordsOf(toBrick(facing, [{ slot: 0, flags: 0, light, walls: [0, 0, 0] }]));
      const halves = new Uint16Array(new Uint32Array(words.slice(2, 5)).buffer);
      assert.ok(halves.every((half) => (half & 0x7c00) !== 0x7c00));
      assert.equal(words[7] >>> 30, PRESENT >> 4);
    }),
    { numRuns: 1000 },
  );
});

test('format 1 reads its golden bytes', () => {
  const { bases, bricks } = goldenBricks(false);
  assert.deepEqual(decode(1, compress(PLANES), bases), bricks);
  assert.equal(bricks[4].id, 0xfa4924924924e);
  assert.equal(hashBrick(bricks[4]), 0x7640d5f7d8dbaaadn);
});

test('formats 2 and 3 read the golden bytes of format 2', () => {
  const { bases, bricks } = goldenBricks(true);
  assert.deepEqual(decode(2, RANGE_CODED, bases), bricks);
  assert.deepEqual(decode(3, RANGE_CODED, bases), bricks);
  assert.equal(hashBrick(bricks[4]), 0xb738d725ab0916b8n);
});

test('only format 3 reads tints', () => {
  const { bases, bricks } = goldenTints();
  assert.deepEqual(decode(3, TINTED, bases), bricks);
  assert.equal(hashBrick(bricks[1]), 0xb6e52679c67413b7n);
  assert.deepEqual(wordsOf(bricks[0]).slice(2), [
    0xf03fd,
    0x38100001,
    0,
    3 * 2 ** 30,
    2 ** 30,
    2 ** 30,
  ]);
  assert.throws(() => decode(2, TINTED, bases), DAMAGED);
});

test('a batch is refused if it is cut, too long, too large or lacks its bases', () => {
  for (const [format, batch] of [compress(PLANES), RANGE_CODED].entries()) {
    const { bases, bricks } = goldenBricks(format === 1);
    const cells = bricks.reduce((sum, brick) => sum + cellCount(brick), 0);
    assert.throws(() => decode(format + 1, batch.subarray(0, 20), bases), DAMAGED);
    assert.throws(() => decode(format + 1, join(batch, [1]), bases), DAMAGED);
    assert.throws(() => decode(format + 1, batch, []), /which is not held/);
    assert.throws(() => decode(format + 1, batch, bases, cells - 1), TOO_LARGE);
    assert.equal(decode(format + 1, batch, bases, cells).length, bricks.length);
  }
  const { bases } = goldenBricks(false);
  assert.throws(() => decode(1, compress(join(PLANES, [0])), bases), DAMAGED);
  assert.throws(() => decode(1, compress(new Uint8Array(1 << 24)), bases), TOO_LARGE);
});

test('probe format 1 reads its golden bytes', () => {
  const coefficients = new Int16Array(PROBE_COEFFICIENTS);
  PROBE_PLANES.forEach(({ start }, plane) => {
    coefficients[start] = 900 >> (2 * plane);
    for (const at of [1, 2, 67, 300]) coefficients[start + at] = Math.floor(40 / at) - 3 * plane;
  });
  const { key, hash } = GOLDEN_PROBE;
  const probe = decodeProbe(GOLDEN_PROBE);
  assert.deepEqual(probe, { key, place: 0x4080c0, darkExponent: -2, coefficients, hash });
  const { radiance, distances } = dequantizeProbe(probe);
  assert.deepEqual(
    [radiance[3000], radiance[3002], distances[300]].map((value) => value.toFixed(3)),
    ['22.281', '0.628', '1.086'],
  );
});

test('a probe is refused with a wrong key or hash, cut, or without its base', () => {
  assert.throws(() => decodeProbe({ ...GOLDEN_PROBE, key: 0n }), /a key that none can have/);
  assert.throws(() => decodeProbe({ ...GOLDEN_PROBE, hash: 1n }), DAMAGED);
  assert.throws(() => decodeProbe({ ...GOLDEN_PROBE, data: PROBE.subarray(0, -1) }), DAMAGED);
  assert.throws(() => decodeProbe({ ...GOLDEN_PROBE, data: Uint8Array.of(200) }), /is not held/);
});

test('zstd reads frames of any size, with a prefix or without', () => {
  const prefix = new Uint8Array(createHash('shake128', { outputLength: 300_000 }).digest());
  const bytes = join(prefix.subarray(100), [1, 2, 3], prefix);
  const frame = compressUsingDict(createCCtx(), bytes, prefix, 3);
  assert.ok(frame.length < 1000);
  assert.deepEqual(decompress(frame, bytes.length, prefix), bytes);
  assert.throws(() => decompress(frame, bytes.length), DAMAGED);
  assert.throws(() => decompress(frame, bytes.length - 1, prefix), TOO_LARGE);
  for (const size of [0, 1, 255, 256, 70_000, 40_000_000, 5]) {
    const plain = new Uint8Array(size).fill(7);
    assert.equal(Buffer.compare(decompress(compress(plain), size), plain), 0);
  }
});

test('zstd refuses anything but one whole frame, and one too short for its size', () => {
  const frame = compress(PLANES);
  for (let size = 0; size < frame.length; size++) {
    assert.throws(() => decompress(frame.subarray(0, size), 1 << 20), DAMAGED);
  }
  assert.throws(() => decompress(join(frame, frame), 1 << 20), DAMAGED);
  const gigabyte = join(frame.subarray(0, 4), [0xa0, 0, 0, 0, 0x40], [1, 0, 0]);
  assert.throws(() => decompress(gigabyte, 2 ** 31), /not one whole zstd frame/);
});

/** Returns how many of the mutations were accepted. Nothing but a `RemoraError` may be thrown. */
function fuzz(seed: Uint8Array, runs: number, read: (bytes: Uint8Array) => void): number {
  const edits = fc.array(fc.tuple(fc.nat(seed.length - 1), fc.nat(255)), { maxLength: 4 });
  let accepted = 0;
  const mutate = fc.property(edits, fc.nat(16 * seed.length), (edits, length) => {
    const bytes = seed.slice();
    for (const [at, byte] of edits) bytes[at] ^= byte & 1 ? byte : 1 << (byte >> 5);
    try {
      read(bytes.subarray(0, length));
      accepted++;
    } catch (error) {
      if (!(error instanceof RemoraError)) throw error;
    }
  });
  fc.assert(mutate, { numRuns: runs });
  return accepted;
}

function assertSound(bricks: Brick[]): void {
  bricks.forEach(({ id, cells }, i) => {
    assert.ok(id > (bricks[i - 1]?.id ?? -1) && id < 2 ** 52 && cells.length > 0);
    for (
      let at = 0, last = -1;
      at < cells.length;
      last = slotAt(cells, at), at += QUANTIZED_WORDS
    ) {
      assert.ok(slotAt(cells, at) > last && slotAt(cells, at) < BRICK_SLOTS);
      assert.ok(cells.subarray(at + 4, at + 7).every((wall) => wall >>> 30 === 0));
    }
  });
}

test('the decoders are safe on changed bytes, and unharmed by them', () => {
  const { bases, bricks } = goldenBricks(true);
  assert.ok(fuzz(PLANES, 1500, (bytes) => assertSound(decode(1, compress(bytes), bases))) > 100);
  assert.ok(fuzz(compress(PLANES), 1000, (bytes) => assertSound(decode(1, bytes, bases))) > 100);
  assert.ok(fuzz(RANGE_CODED, 1000, (bytes) => assertSound(decode(3, bytes, bases))) > 100);
  const change = compressUsingDict(createCCtx(), join(PLANES, PROBE), PLANES, 3);
  assert.ok(fuzz(change, 500, (bytes) => decompress(bytes, 1 << 20, PLANES)) > 50);
  const base = decodeProbe(GOLDEN_PROBE);
  assert.ok(fuzz(PROBE, 300, (data) => decodeProbe({ ...GOLDEN_PROBE, data }, base)) > 10);
  assert.deepEqual(decode(3, RANGE_CODED, bases), bricks);
});
