// Baked files for tests: made by remora-bake, and changed in ways that it never would.
import { compress, init } from '@bokuweb/zstd-wasm';
import { fromBinary, toBinary } from '@bufbuild/protobuf';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cellCount, type Brick } from '../../src/codec/brick.js';
import { byRemoteness, type Demand } from '../../src/codec/demand.js';
import { hashOf } from '../../src/codec/hash.js';
import { loadCodec } from '../../src/codec/load.js';
import { decompress } from '../../src/codec/zstd.js';
import { decodePart } from '../../src/files/brick_pager.js';
import { HEADER_BYTES, readHeader, readIndex, type FileIndex } from '../../src/files/file_index.js';
import { CacheIndexSchema, type CacheIndex } from '../../src/generated/remora/v1/cache_pb.js';
import { temporaryFolder, type Owner } from './owner.js';
import { REPOSITORY, run } from './programs.js';

await Promise.all([loadCodec(), init()]);

export const VERSION_1 = new Uint8Array(
  readFileSync(join(REPOSITORY, 'tests/proto/version1.remora')),
);

/** The built-in scene with its meshes and probes. It has no time limit, so any machine makes all. */
export async function bake(
  owner: Owner,
): Promise<{ path: string; bytes: Uint8Array<ArrayBuffer> }> {
  const path = join(temporaryFolder(owner), 'room.remora');
  const flags = '--backend cpu --cells 131072 --cell-size 4 --settled-error 0.5 --meshes';
  await run('remora-bake', ['--out', path, ...flags.split(' ')]);
  return { path, bytes: new Uint8Array(readFileSync(path)) };
}

function indexFrame(file: Uint8Array): Uint8Array {
  return file.subarray(HEADER_BYTES, readHeader('a file', file).end);
}

export function indexOf(file: Uint8Array): FileIndex {
  return readIndex('a file', indexFrame(file));
}

export function allBricks(file: Uint8Array): Brick[] {
  const { pages, attachments } = indexOf(file);
  return [...pages].flatMap(([region, page]) => {
    const tints = attachments.get(`tints-${region}`);
    return [
      ...decodePart(file.subarray(page.start, page.end), region, page),
      ...(tints ? decodePart(file.subarray(tints.start, tints.end), region) : []),
    ];
  });
}

/** By id, what `Pager::Page` of the native client holds. It reads every page before it chooses. */
export function chooseBricks(
  all: Brick[],
  demand: Demand,
  table: number,
  held: Brick[] = [],
): Brick[] {
  const ranking = all
    .map((brick) => ({ ...brick, remoteness: demand.remoteness(brick.id) }))
    .filter(({ id, remoteness }) => remoteness <= 1 || held.some((brick) => brick.id === id))
    .sort(byRemoteness);
  let cells = 0;
  const kept = ranking.filter((brick) => {
    cells += Math.max(cellCount(brick), 16);
    return cells <= (brick.remoteness <= 1 ? table : (table * 7) / 8);
  });
  return kept.map(({ id, cells }) => ({ id, cells })).sort((a, b) => a.id - b.id);
}

/** The same file with a changed index, whose checksum is right. */
export function withIndex(
  file: Uint8Array,
  change: (index: CacheIndex) => void,
): Uint8Array<ArrayBuffer> {
  const old = indexFrame(file);
  const index = fromBinary(CacheIndexSchema, decompress(old, 1 << 28));
  change(index);
  const frame = compress(toBinary(CacheIndexSchema, index));
  const head = Buffer.from(file.subarray(0, HEADER_BYTES));
  head.writeBigUInt64LE(BigInt(frame.length), 16);
  head.writeBigUInt64LE(hashOf(frame), 24);
  return new Uint8Array(Buffer.concat([head, frame, file.subarray(HEADER_BYTES + old.length)]));
}

export function withByte(
  file: Uint8Array,
  at: number,
  byte = file[at] ^ 1,
): Uint8Array<ArrayBuffer> {
  const changed = file.slice();
  changed[at] = byte;
  return changed;
}
