// Reads a baked file's bricks around the views into the replica. It ends with the bricks that the
// native client would hold, but reads no page that lies beyond what the table has room for.
import {
  cellCount,
  firstBrickOf,
  isTintBrick,
  QUANTIZED_WORDS,
  regionOf,
  type Brick,
  type BrickId,
  type RegionId,
} from '../codec/brick.js';
import { decodeBatch, MAX_PAGE_CELLS, PLANES_FORMAT, TINTED_FORMAT } from '../codec/brick_codec.js';
import { byRemoteness, Demand, type RankedBrick } from '../codec/demand.js';
import { FINER } from '../codec/maths.js';
import { decompress } from '../codec/zstd.js';
import type { Replica } from '../stream/replica.js';
import type { BakedFile } from './baked_file.js';
import type { Extent, FileIndex, Page } from './file_index.js';
import type { Pager } from './pager.js';

/** The room that a nearly empty brick takes in a table, as in proto/codec/demand.h. */
const LEAST_BRICK_CELLS = 16;
/** Bricks that are not wanted leave one part in this many of the table free, as there. */
const FREE_TABLE_DIVISOR = 8;
/** More than a region's tints can take. */
const MAX_TINT_BYTES = 1 << 24;

/** A region's page, or its tints. */
interface Part {
  extent: Extent;
  region: RegionId;
  /** The least that any of its bricks can have. */
  remoteness: number;
  /** Tints have none. */
  page?: Page;
  /** Once it has been read. */
  bricks?: Brick[];
}

/** A brick, or a part that has not been read. */
interface Entry extends RankedBrick {
  cells: number;
  brick?: Brick;
  part?: Part;
}

function decodePage(bytes: Uint8Array, { finer }: Page): Brick[] {
  const bricks = decodeBatch(PLANES_FORMAT, bytes, MAX_PAGE_CELLS);
  let bit = 0;
  for (const { cells } of bricks) {
    for (let at = 0; finer && at < cells.length && bit < 8 * finer.length; at += QUANTIZED_WORDS) {
      if ((finer[bit >> 3] >> (bit++ & 7)) & 1) cells[at] |= FINER << 16;
    }
  }
  return bricks;
}

export function decodePart(bytes: Uint8Array, region: RegionId, page?: Page): Brick[] {
  const bricks = page
    ? decodePage(bytes, page)
    : decodeBatch(TINTED_FORMAT, decompress(bytes, MAX_TINT_BYTES), MAX_PAGE_CELLS);
  if (bricks.some(({ id }) => regionOf(id) !== region || isTintBrick(id) !== !page)) {
    throw new Error('a page has a brick that belongs elsewhere');
  }
  return bricks;
}

/** The parts that may hold a wanted brick. */
function findParts({ pages, attachments }: FileIndex, demand: Demand): Part[] {
  const parts: Part[] = [];
  for (const region of demand.regions()) {
    const page = pages.get(region);
    if (!page) continue;
    parts.push({ extent: page, region, remoteness: demand.regionRemoteness(region), page });
    const extent = attachments.get(`tints-${region}`);
    if (extent) parts.push({ extent, region, remoteness: demand.regionRemoteness(region, true) });
  }
  return parts.filter(({ remoteness }) => remoteness <= 1);
}

export class BrickPager implements Pager {
  #demand!: Demand;
  #parts: Part[] = [];
  /** The bricks that are held or wanted, and the parts that have not been read. */
  #ranking = new Map<BrickId | Part, Entry>();
  /** The remoteness at which the table is full. */
  #reach = Infinity;

  constructor(
    private readonly file: BakedFile,
    private readonly replica: Replica,
  ) {
    this.aim();
  }

  aim(): void {
    const { views, spots, bricks } = this.replica;
    const useful = this.#parts.filter(({ remoteness }) => remoteness <= this.#reach);
    const read = new Map(useful.map((part) => [part.extent, part.bricks]));
    this.#demand = new Demand(this.file.index.lattice, views, spots);
    this.#parts = findParts(this.file.index, this.#demand);
    this.#ranking = new Map();
    for (const brick of bricks.values()) this.#rankBrick(brick, Infinity);
    for (const part of this.#parts) this.#rankPart(part, read.get(part.extent));
  }

  update(): Extent[] {
    for (;;) {
      const needed = this.#select();
      const fetched = needed.filter(({ extent }) => this.file.has(extent));
      if (fetched.length === 0) return needed.map(({ extent }) => extent);
      for (const part of fetched) {
        const decoder = (bytes: Uint8Array) => decodePart(bytes, part.region, part.page);
        this.#rankPart(part, this.file.decode(part.extent, decoder));
      }
    }
  }

  #rankBrick(brick: Brick, mostRemoteness: number): void {
    if (this.#ranking.has(brick.id)) return;
    const remoteness = this.#demand.remoteness(brick.id);
    if (remoteness > mostRemoteness) return;
    const cells = Math.max(cellCount(brick), LEAST_BRICK_CELLS);
    this.#ranking.set(brick.id, { id: brick.id, remoteness, cells, brick });
  }

  #rankPart(part: Part, bricks: Brick[] | undefined): void {
    part.bricks = bricks;
    if (bricks) {
      this.#ranking.delete(part);
      for (const brick of bricks) this.#rankBrick(brick, 1);
    } else {
      // All its cells may lie at its near edge. With this id it ranks before any of its bricks.
      const id = firstBrickOf(part.region + 1) - 0.5;
      const cells = part.page?.cells ?? 0;
      this.#ranking.set(part, { id, remoteness: part.remoteness, cells, part });
    }
  }

  /**
   * Fills the table in the order of the ranking, and returns the parts that it needs for that. A
   * brick goes only if known bricks leave it no room, and comes only if the unread parts before it
   * leave some whatever they hold.
   */
  #select(): Part[] {
    const { replica } = this;
    const { tableCells } = replica;
    const needed: Part[] = [];
    const coming: Brick[] = [];
    let known = 0;
    let unread = 0;
    this.#reach = Infinity;
    for (const { remoteness, cells, brick, part } of [...this.#ranking.values()].sort(
      byRemoteness,
    )) {
      const room = tableCells - (remoteness <= 1 ? 0 : tableCells / FREE_TABLE_DIVISOR);
      if (brick) known += cells;
      if (known > room) {
        this.#reach = Math.min(this.#reach, remoteness);
        if (brick) replica.remove(brick.id);
      } else if (known + unread <= room) {
        if (part) needed.push(part);
        if (brick && !replica.bricks.has(brick.id)) coming.push(brick);
      }
      if (part) unread += cells;
    }
    for (const brick of coming) replica.put(brick);
    return needed;
  }
}
