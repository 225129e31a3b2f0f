import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { makeBrickId, QUANTIZED_WORDS, regionOf } from '../../src/codec/brick.js';
import { writeCell } from '../../src/codec/dequantize.js';
import { FINER } from '../../src/codec/maths.js';
import { decompress } from '../../src/codec/zstd.js';
import { BakedFile } from '../../src/files/baked_file.js';
import { BlobSource } from '../../src/files/byte_source.js';
import { mergeExtents } from '../../src/files/ranges.js';
import type { CacheIndex } from '../../src/generated/remora/v1/cache_pb.js';
import { RemoraError } from '../../src/types.js';
import { allBricks, indexOf, VERSION_1, withByte, withIndex } from '../support/baked.js';
import { patternCells, toBrick } from './golden.js';

const PATTERN_ID = makeBrickId(-100, 8, 0, 2, 5);

function open(...parts: (Uint8Array<ArrayBuffer> | string)[]): Promise<BakedFile> {
  return BakedFile.open(new BlobSource(new Blob(parts), () => undefined));
}

/** Reads every byte. */
async function verify(bytes: Uint8Array<ArrayBuffer>): Promise<void> {
  const file = await open(bytes);
  const { pages, attachments } = file.index;
  await file.fetch([...pages.values(), ...attachments.values()], () => undefined);
  if (file.damage) throw file.damage;
}

test('version 1 opens for good', async () => {
  await verify(VERSION_1);
  const file = await open(VERSION_1);
  assert.deepEqual(file.index.lattice, { origin: { x: -1.5, y: 2, z: 300 }, cellSize: 0.125 });
  const edits = file.index.attachments.get('edits');
  assert.ok(edits);
  const text = new TextDecoder().decode(decompress(await file.readLarge(edits), 100));
  assert.equal(text, '{"version": 1, "edits": []}');
  const brick = allBricks(VERSION_1).find(({ id }) => id === PATTERN_ID);
  assert.deepEqual(brick, toBrick(PATTERN_ID, patternCells()));
});

test("its cells have the words that the native client's table gets", () => {
  const native = {
    1: '0021ff99 94a00008 b0223c22 0000b022 afe733b1 c0000000 40000000 40000000',
    7: '0029ff9a 94a00008 32ba3eba 0000c391 9dc73242 9f44b2ce 00000000 40000000',
    12: '003dff9f 94a00078 bbbf47bf 0000c4d7 bb743f74 c0000001 ffffffff 52345678',
    15: '003dff9f f4a00078 000047bf 41cf0000 bb513eb7 c0000000 c0000000 40000000',
  };
  const words = new Uint32Array(8);
  for (const [i, text] of Object.entries(native)) {
    writeCell(toBrick(PATTERN_ID, patternCells()), Number(i) * QUANTIZED_WORDS, words, 0);
    assert.equal(Array.from(words, (word) => word.toString(16).padStart(8, '0')).join(' '), text);
  }
});

test('the index gives cells the flag finer', () => {
  const regions = [...indexOf(VERSION_1).pages.keys()];
  const file = withIndex(VERSION_1, (index) => {
    index.pageFiner = regions.map((region) =>
      region === regionOf(PATTERN_ID) ? Uint8Array.of(0b101, 0b10) : new Uint8Array(),
    );
  });
  const cells = patternCells();
  for (const i of [0, 2, 9]) cells[i].flags |= FINER;
  const brick = allBricks(file).find(({ id }) => id === PATTERN_ID);
  assert.deepEqual(brick, toBrick(PATTERN_ID, cells));
});

test('every cut and every changed byte is found', async () => {
  for (let at = 0; at < VERSION_1.length; at++) {
    if (at > 0) await assert.rejects(verify(VERSION_1.slice(0, at)), /damaged: it is cut short/);
    const code = at > 12 && at < 16 ? 'unimplemented' : 'data-loss';
    await assert.rejects(verify(withByte(VERSION_1, at)), { code });
  }
  await assert.rejects(open(VERSION_1, 'x'), /it has bytes after its end/);
});

test('an error says what else a file is', async () => {
  const kinds = {
    '': /not a Remora cache file: it is empty/,
    '\ufeff\n<!doctype html>': /it is a web page/,
    'version https://git-lfs.github.com/spec/v1': /it is a Git LFS pointer/,
    'glTF\x02': /it is a glTF scene/,
    'other words': /is not a Remora cache file$/,
  };
  for (const [text, message] of Object.entries(kinds)) {
    await assert.rejects(open(text), { code: 'invalid-argument', message });
  }
  await assert.rejects(open(Uint8Array.of(0x1f, 0x8b, 8)), /it is compressed with gzip/);
  await assert.rejects(open(new TextDecoder().decode(VERSION_1)), /if it is copied as text/);
  await assert.rejects(open(withByte(VERSION_1, 12, 2)), {
    code: 'unimplemented',
    message: /format version 2, .* reads up to 1/,
  });
});

test('an index that makes no sense is refused', async () => {
  const faults: [(index: CacheIndex) => unknown, RegExp][] = [
    [(index) => (index.lattice = undefined), /makes no sense/],
    [(index) => index.pageBytes.pop(), /makes no sense/],
    [(index) => (index.pageRegions[1] = 0n), /out of order/],
    [(index) => (index.pageRegions[1] = 2n ** 63n), /out of order/],
    [(index) => (index.attachments[0].storedBytes = 2n ** 60n), /cut short/],
  ];
  for (const [change, message] of faults) {
    await assert.rejects(open(withIndex(VERSION_1, change)), { code: 'data-loss', message });
  }
  await assert.rejects(open(withByte(VERSION_1, 20, 1)), /its header makes no sense/);
  const moved = withIndex(VERSION_1, (index) => index.pageRegions[0]++);
  assert.throws(() => allBricks(moved), /belongs elsewhere/);
});

test('a file with any numbers in its index is read or refused', async () => {
  const numbers = fc.array(fc.nat(300), { minLength: 2, maxLength: 2 });
  const property = fc.asyncProperty(numbers, numbers, async (bytes, cells) => {
    const file = withIndex(VERSION_1, (index) => {
      index.pageBytes.splice(0, 2, ...bytes);
      index.pageCells.splice(0, 2, ...cells);
    });
    await verify(file).catch((error: unknown) => assert.ok(error instanceof RemoraError));
  });
  await fc.assert(property, { seed: 16 });
});

test('neighbouring extents share a request of bounded size, and the urgent go first', () => {
  const spans = [
    [900_000, 900_100],
    [100, 200],
    [0, 100],
    [300, 500_000],
    [500_000, 600_000],
  ];
  const ranges = mergeExtents(spans.map(([start, end]) => ({ start, end, checksum: 0n })));
  assert.deepEqual(
    ranges.map(({ start, end, extents }) => [start, end, extents.length]),
    [
      [900_000, 900_100, 1],
      [0, 500_000, 3],
      [500_000, 600_000, 1],
    ],
  );
});
