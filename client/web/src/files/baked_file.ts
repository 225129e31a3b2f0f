// A baked file's bytes. It reads only the index until it is asked for more, and checks all that it
// reads.
import { hashOf } from '../codec/hash.js';
import { joinBytes } from '../stream/assets.js';
import { toRemoraError } from '../stream/errors.js';
import { RemoraError } from '../types.js';
import type { ByteSource } from './byte_source.js';
import {
  damagedFile,
  HEADER_BYTES,
  readHeader,
  readIndex,
  type Extent,
  type FileIndex,
} from './file_index.js';
import { mergeExtents, type Range } from './ranges.js';

/** The first request's size. Smaller more often needs a second for the index; larger wastes bytes. */
const FIRST_BYTES = 4096;
/** What browsers allow for a host on HTTP/1.1. More would wait there, out of order; fewer idle the link. */
const PARALLEL_REQUESTS = 6;
/** Fetched bytes stay up to this size. Smaller fetches again what a walker comes back to. */
const KEPT_BYTES = 32 * 1024 * 1024;
export const MAX_EXTENT_BYTES = 2 ** 31 - 1;

/** Goes on from the bytes that are `known`. It is short only where the file ends. */
async function readOn(
  source: ByteSource,
  start: number,
  end: number,
  known: Uint8Array = new Uint8Array(),
): Promise<Uint8Array> {
  const parts = [known];
  for (let at = start + known.length; at < end;) {
    const part = await source.readSome(at, end);
    if (part.length === 0) break;
    parts.push(part);
    at += part.length;
  }
  return joinBytes(parts).subarray(0, end - start);
}

export class BakedFile {
  /** The first fault that was found in a page or an attachment. The others can still be read. */
  damage?: RemoraError;
  /** The least recently used come first. */
  readonly #kept = new Map<Extent, Uint8Array>();
  #keptBytes = 0;
  readonly #lost = new Set<Extent>();

  private constructor(
    private readonly source: ByteSource,
    private readonly header: Uint8Array,
    /** It tells this file from any other. */
    readonly checksum: bigint,
    readonly index: FileIndex,
  ) {}

  /**
   * It throws `invalid-argument` if that is no baked file, `data-loss` if it is cut or damaged, and
   * `unimplemented` if a later release wrote it. Call `loadCodec` first.
   */
  static async open(source: ByteSource): Promise<BakedFile> {
    const { name } = source;
    const head = await source.readSome(0, FIRST_BYTES);
    const { start, end, checksum } = readHeader(name, head);
    const checkSize = (least: number) => {
      if ((source.size ?? least) < least) throw damagedFile(name, 'it is cut short');
    };
    checkSize(end);
    const frame = await readOn(source, start, end, head.subarray(start));
    if (frame.length < end - start) throw damagedFile(name, 'it is cut short');
    if (hashOf(frame) !== checksum) throw damagedFile(name, 'its index fails its checksum');
    const index = readIndex(name, frame);
    checkSize(index.fileBytes);
    if ((source.size ?? 0) > index.fileBytes) throw damagedFile(name, 'it has bytes after its end');
    return new BakedFile(source, head.slice(0, HEADER_BYTES), checksum, index);
  }

  get name(): string {
    return this.source.name;
  }

  /** Whether `decode` can have it without a `fetch`. */
  has(extent: Extent): boolean {
    return this.#kept.has(extent) || this.#lost.has(extent);
  }

  /**
   * The most urgent go first. It calls `onArrival` after each request, and what has arrived stays
   * if another fails. It throws `aborted` if the host has another file by now.
   */
  async fetch(extents: readonly Extent[], onArrival: () => void): Promise<void> {
    const ranges = mergeExtents(extents);
    const failures: unknown[] = [];
    const work = async () => {
      for (let range; failures.length === 0 && (range = ranges.shift()); onArrival()) {
        this.#keep(range, await this.#read(range));
      }
    };
    const note = (failure: unknown) => failures.push(failure);
    await Promise.all(Array.from({ length: PARALLEL_REQUESTS }, () => work().catch(note)));
    if (failures.length > 0) throw failures[0];
  }

  /** A damaged extent, or one that `decoder` refuses, gives nothing and sets `damage`. */
  decode<T>(extent: Extent, decoder: (bytes: Uint8Array) => T[]): T[] {
    const bytes = this.#kept.get(extent);
    if (!bytes) return [];
    this.#kept.delete(extent);
    this.#kept.set(extent, bytes);
    return this.attempt(() => decoder(bytes)) ?? [];
  }

  /** For decoding the file's bytes. What that throws becomes `damage`. */
  attempt<T>(decoding: () => T): T | undefined {
    try {
      return decoding();
    } catch (thrown) {
      this.damage ??= damagedFile(this.name, toRemoraError(thrown).message);
      return undefined;
    }
  }

  /** For an extent that is too large to keep. It gives no bytes of a damaged one. */
  async readLarge(extent: Extent): Promise<Uint8Array> {
    const [bytes] = await this.#read({ ...extent, extents: [extent] });
    return bytes ?? new Uint8Array();
  }

  close(): void {
    this.source.close();
  }

  /** The bytes of each extent that is sound. */
  async #read({ start, end, extents }: Range): Promise<(Uint8Array | undefined)[]> {
    if (end - start > MAX_EXTENT_BYTES) throw damagedFile(this.name, 'its index makes no sense');
    const bytes = await readOn(this.source, start, end);
    const parts = extents.map((extent) => {
      const part = bytes.subarray(extent.start - start, extent.end - start);
      return hashOf(part) === extent.checksum ? part : undefined;
    });
    if (!parts.includes(undefined)) return parts;

    // What is there now may be no baked file at all, such as a host's page for a missing one.
    const header = await readOn(this.source, 0, HEADER_BYTES);
    if (header.join() !== this.header.join()) {
      throw new RemoraError('aborted', `${this.name} has been replaced`);
    }
    if (bytes.length < end - start) throw damagedFile(this.name, 'it is cut short');
    const from = extents[parts.indexOf(undefined)].start;
    this.damage ??= damagedFile(this.name, `the bytes from ${from} on fail their checksum`);
    return parts;
  }

  #keep({ start, end, extents }: Range, parts: (Uint8Array | undefined)[]): void {
    for (const [extent, bytes] of this.#kept) {
      if (this.#keptBytes + end - start <= KEPT_BYTES) break;
      this.#kept.delete(extent);
      this.#keptBytes -= bytes.length;
    }
    extents.forEach((extent, i) => {
      const part = parts[i];
      if (part) this.#kept.set(extent, part.slice());
      else this.#lost.add(extent);
      this.#keptBytes += part?.length ?? 0;
    });
  }
}
