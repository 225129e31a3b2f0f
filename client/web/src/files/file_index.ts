// A baked file's header and index, which say where its other bytes lie. docs/formats.md specifies
// them.
import { fromBinary } from '@bufbuild/protobuf';
import type { RegionId } from '../codec/brick.js';
import { decompress } from '../codec/zstd.js';
import { CacheIndexSchema, type CacheIndex } from '../generated/remora/v1/cache_pb.js';
import { readLattice } from '../stream/replica.js';
import { RemoraError, type Lattice } from '../types.js';

export const HEADER_BYTES = 32;
const MAGIC = '\x89REMORA\r\n\x1a\n\0';
const VERSION = 1;
const MAX_INDEX_BYTES = 1 << 28;
const REGION_LIMIT = 2 ** 43;

/** What is often found in a baked file's place, by its first bytes. */
const OTHER_KINDS: [RegExp, string][] = [
  [/^$/, 'it is empty'],
  [/^(\xef\xbb\xbf)?\s*</, 'it is a web page, which some hosts send for a missing file'],
  [/^version https:\/\/git-lfs/, 'it is a Git LFS pointer'],
  [/^glTF/, 'it is a glTF scene, which remora-bake makes one from'],
  [/^.\x8b/, 'it is compressed with gzip'],
];

/** A run of the file's bytes. */
export interface Extent {
  readonly start: number;
  readonly end: number;
  readonly checksum: bigint;
}

/** The bricks of a region, but for its tints. */
export interface Page extends Extent {
  readonly cells: number;
  /** A bit for each cell: the flag that format 1 leaves out. */
  readonly finer: Uint8Array | undefined;
}

export interface FileIndex {
  readonly lattice: Lattice;
  readonly pages: ReadonlyMap<RegionId, Page>;
  readonly attachments: ReadonlyMap<string, Extent>;
  readonly fileBytes: number;
}

export function damagedFile(name: string, how: string): RemoraError {
  return new RemoraError('data-loss', `${name} is damaged: ${how}`);
}

function checkMagic(name: string, head: Uint8Array): void {
  const text = String.fromCharCode(...head.subarray(0, HEADER_BYTES));
  if (text && MAGIC.startsWith(text.slice(0, MAGIC.length))) return;
  const changed = [...MAGIC].filter((letter, i) => letter !== text[i]).length;
  if (changed === 1 || text.slice(0, MAGIC.length).includes('REMORA')) {
    throw damagedFile(name, 'its first bytes have changed, as they do if it is copied as text');
  }
  const kind = OTHER_KINDS.find(([start]) => start.test(text));
  const message = `${name} is not a Remora cache file${kind ? `: ${kind[1]}` : ''}`;
  throw new RemoraError('invalid-argument', message);
}

/** Where the index lies, from the file's first bytes. Its checksum tells one file from another. */
export function readHeader(name: string, head: Uint8Array): Extent {
  checkMagic(name, head);
  if (head.length < HEADER_BYTES) throw damagedFile(name, 'it is cut short');
  const view = new DataView(head.buffer, head.byteOffset);
  const version = view.getUint32(12, true);
  if (version > VERSION) {
    throw new RemoraError(
      'unimplemented',
      `${name} has format version ${version}, from a newer release or from damage; ` +
        `this release reads up to ${VERSION}`,
    );
  }
  const bytes = Number(view.getBigUint64(16, true));
  if (version === 0 || bytes > MAX_INDEX_BYTES)
    throw damagedFile(name, 'its header makes no sense');
  return { start: HEADER_BYTES, end: HEADER_BYTES + bytes, checksum: view.getBigUint64(24, true) };
}

function parseIndex(name: string, frame: Uint8Array): CacheIndex {
  try {
    return fromBinary(CacheIndexSchema, decompress(frame, MAX_INDEX_BYTES));
  } catch {
    throw damagedFile(name, "its index can't be read");
  }
}

export function readIndex(name: string, frame: Uint8Array): FileIndex {
  const index = parseIndex(name, frame);
  const { pageRegions, pageBytes, pageCells, pageChecksums } = index;
  const lattice = readLattice(index.lattice);
  if (
    !lattice ||
    [pageBytes, pageCells, pageChecksums].some((list) => list.length !== pageRegions.length)
  ) {
    throw damagedFile(name, 'its index makes no sense');
  }

  let end = HEADER_BYTES + frame.length;
  const take = (bytes: number, checksum: bigint) => ({ start: end, end: (end += bytes), checksum });
  const pages = new Map<RegionId, Page>();
  let region = 0;
  pageRegions.forEach((step, i) => {
    region += Number(step);
    if (region >= REGION_LIMIT || pages.has(region)) {
      throw damagedFile(name, 'its index is out of order');
    }
    const extent = take(pageBytes[i], pageChecksums[i]);
    pages.set(region, { ...extent, cells: pageCells[i], finer: index.pageFiner.at(i) });
  });
  const text = new TextDecoder();
  const attachments = new Map<string, Extent>();
  for (const { name, storedBytes, checksum } of index.attachments) {
    attachments.set(text.decode(name), take(Number(storedBytes), checksum));
  }
  return { lattice, pages, attachments, fileBytes: end };
}
