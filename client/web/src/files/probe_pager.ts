// Reads the reflection probes of a baked file that are nearest for their spacing into the replica.
// It follows client/stream/probe_replica.cc, which explains the numbers.
import { fromBinary } from '@bufbuild/protobuf';
import { locate } from '../codec/demand.js';
import { probeKey } from '../codec/key.js';
import { clamp, LEVELS, type Triple } from '../codec/maths.js';
import { decodeProbe } from '../codec/probe_codec.js';
import { decompress } from '../codec/zstd.js';
import { CodedProbesSchema, type CodedProbe } from '../generated/remora/v1/stream_pb.js';
import type { Replica } from '../stream/replica.js';
import type { Spot, View } from '../types.js';
import type { BakedFile } from './baked_file.js';
import type { Extent } from './file_index.js';
import type { Pager } from './pager.js';

/** A view reads probes up to this many of their spacings away. */
const REACH = 4;
/** What lies behind a view counts as up to this much further. */
const BEHIND_PENALTY = 0.6;
/** Of remora_probe.glsl. */
const MIN_SPACING_M = 0.999;

/** A page has the probes of 2 × 2 × 2 cells. */
const PAGE_PROBES = 8;
/** More than those can take. */
const MAX_PAGE_BYTES = 1 << 21;

/** Takes a cell that may have a probe, and how remote that is in its own spacings. */
type Visit = (cell: Triple, remoteness: number) => void;

function visitNearView(at: number[], visit: Visit, { forward }: View): void {
  const { x: aheadX = 0, y: aheadY = 0, z: aheadZ = 0 } = forward ?? {};
  const aheadLength = Math.hypot(aheadX, aheadY, aheadZ) || 1;
  const [ownX, ownY, ownZ] = at.map(Math.floor);
  for (let i = 0, side = 2 * REACH + 1; i < side ** 3; i++) {
    const x = ownX - REACH + (i % side);
    const y = ownY - REACH + (Math.floor(i / side) % side);
    const z = ownZ - REACH + Math.floor(i / side ** 2);
    const [toX, toY, toZ] = [x + 0.5 - at[0], y + 0.5 - at[1], z + 0.5 - at[2]];
    const distance = Math.sqrt(toX * toX + toY * toY + toZ * toZ);
    const ahead = (toX * aheadX + toY * aheadY + toZ * aheadZ) / aheadLength;
    if (distance <= REACH) visit([x, y, z], distance + BEHIND_PENALTY * (distance - ahead));
  }
}

function visitAroundSpot(at: number[], visit: Visit): void {
  for (let corner = 0; corner < 8; corner++) {
    const cell = at.map((own, axis) => Math.floor(own - 0.5) + ((corner >> axis) & 1)) as Triple;
    visit(
      cell,
      1 - at.reduce((tent, own, axis) => tent * (1 - Math.abs(own - 0.5 - cell[axis])), 1),
    );
  }
}

/** A probe that the file may have. */
interface Candidate {
  key: bigint;
  page: Extent;
  remoteness: number;
}

function decodePage(frame: Uint8Array): CodedProbe[] {
  const { probes } = fromBinary(CodedProbesSchema, decompress(frame, MAX_PAGE_BYTES));
  if (probes.length > PAGE_PROBES) throw new Error('a page has too many reflection probes');
  return probes;
}

export class ProbePager implements Pager {
  /** By the key of their lowest cell. */
  readonly #pages = new Map<bigint, Extent>();
  #ranking: Candidate[] = [];
  /** Views move far more often than spots, of which there may be many. */
  #ofSpots?: { spots: readonly Spot[]; near: Map<bigint, Candidate> };
  /** The pages that the last update used. */
  #read = new Map<Extent, CodedProbe[]>();

  constructor(
    private readonly file: BakedFile,
    private readonly replica: Replica,
  ) {
    for (const [name, extent] of file.index.attachments) {
      const key = /^probes\/(\d{1,20})$/.exec(name)?.[1];
      if (key) this.#pages.set(BigInt(key), extent);
    }
    this.aim();
  }

  aim(): void {
    const { views, spots } = this.replica;
    if (this.#ofSpots?.spots !== spots) {
      this.#ofSpots = { spots, near: this.#addNear(new Map(), spots, visitAroundSpot) };
    }
    const near = this.#addNear(new Map(this.#ofSpots.near), views, visitNearView);
    this.#ranking = [...near.values()].sort(
      (a, b) => a.remoteness - b.remoteness || Number(a.key - b.key),
    );
  }

  update(): Extent[] {
    const { file, replica } = this;
    const before = this.#read;
    const needed = new Set<Extent>();
    const wanted = new Set<bigint>();
    this.#read = new Map();
    // A probe of an unread page counts as being there, so no page is fetched in vain.
    let unread = 0;
    for (const { key, page } of this.#ranking) {
      if (wanted.size + unread >= replica.probeSlots) break;
      if (!before.has(page) && !file.has(page)) {
        needed.add(page);
        unread++;
        continue;
      }
      const probes = this.#read.get(page) ?? before.get(page) ?? file.decode(page, decodePage);
      this.#read.set(page, probes);
      const coded = probes.find((probe) => probe.key === key);
      if (coded && !replica.heldProbes.has(key)) {
        const probe = file.attempt(() => decodeProbe(coded));
        if (probe) replica.putProbe(probe);
      }
      if (replica.heldProbes.has(key)) wanted.add(key);
    }
    // The others stay while there is room, and the oldest go first.
    for (const key of replica.heldProbes.keys()) {
      if (replica.heldProbes.size > replica.probeSlots && !wanted.has(key))
        replica.removeProbe(key);
    }
    return [...needed];
  }

  #addNear<Reader extends View | Spot>(
    near: Map<bigint, Candidate>,
    readers: readonly Reader[],
    visitNear: (at: number[], visit: Visit, reader: Reader) => void,
  ): Map<bigint, Candidate> {
    const { lattice } = this.file.index;
    const finest = clamp(Math.ceil(Math.log2(MIN_SPACING_M / lattice.cellSize)), 0, LEVELS - 1);
    for (let level = finest; level < LEVELS; level++) {
      const visit: Visit = ([x, y, z], remoteness) => {
        const page = this.#pages.get(probeKey(x & ~1, y & ~1, z & ~1, level));
        const key = page && probeKey(x, y, z, level);
        if (key && remoteness < (near.get(key)?.remoteness ?? Infinity))
          near.set(key, { key, page, remoteness });
      };
      for (const reader of readers) {
        const at = locate(lattice, reader.position).map((cells) => cells / (1 << level));
        visitNear(at, visit, reader);
      }
    }
    return near;
  }
}
