// The table of remora_table.glsl. As in the native mirror, a full bucket keeps its most useful cells.
import { keyCell, keyLevel } from '../codec/key.js';
import type { Lattice } from '../types.js';
import type { Eye } from './header.js';
import type { Image } from './image.js';
import { hashKey, joinKey } from './key_words.js';
import type { Layout } from './layout.js';
import { CELL_WORDS } from './source.js';

const BUCKET_SIZE = 32;

/** Whether a cell has the flag kRemoraPresent, which is bit 30 of its last word. */
function isPresent(cell: Uint32Array): boolean {
  return ((cell[CELL_WORDS - 1] >>> 30) & 1) === 1;
}

export class Table {
  /** In the table now. */
  cells = 0;
  /** New cells that found their bucket full, so that they or others lost a slot. A total. */
  evictions = 0;

  readonly #image: Image;
  readonly #layout: Layout;
  readonly #lattice: Lattice;
  #eyes: readonly Eye[] = [];
  /** For each bucket, a bit for each slot that is taken. */
  readonly #taken: Int32Array;
  /** By bucket: the cells that wait for a slot there. */
  readonly #evicted = new Map<number, Uint32Array[]>();
  /** The buckets whose evicted cells may deserve a slot by now. */
  readonly #due = new Set<number>();

  /** The image must be blank. */
  constructor(image: Image, layout: Layout, lattice: Lattice) {
    this.#image = image;
    this.#layout = layout;
    this.#lattice = lattice;
    this.#taken = new Int32Array(layout.tableSlots / BUCKET_SIZE);
  }

  /** `review` has nothing to do. */
  get reviewed(): boolean {
    return this.#due.size === 0;
  }

  /** From now on, cells are as useful as they look from here. */
  setEyes(eyes: readonly Eye[]): void {
    this.#eyes = eyes;
    for (const bucket of this.#evicted.keys()) this.#due.add(bucket);
  }

  /** Adds, changes or withdraws a cell. One that finds its bucket full waits for `review`. */
  apply(cell: Uint32Array): void {
    const home = this.#home(cell);
    const slot = this.#find(home, cell);
    const bucket = Math.floor(home / BUCKET_SIZE);
    if (slot >= 0 && isPresent(cell)) return this.#image.setAll(this.#wordOf(slot), cell);
    if (slot >= 0) this.#remove(slot);

    const waiting = this.#evicted.get(bucket);
    if (waiting) this.#due.add(bucket);
    const known = waiting?.findIndex((other) => other[0] === cell[0] && other[1] === cell[1]) ?? -1;
    if (known >= 0) waiting?.splice(known, 1);
    if (!isPresent(cell) || this.#insert(cell)) return;
    if (known < 0) this.evictions++;
    this.#evicted.set(bucket, [...(waiting ?? []), cell.slice()]);
    this.#due.add(bucket);
  }

  /** Gives the slots of one bucket that is due to its most useful cells. */
  review(): void {
    const [bucket] = this.#due;
    this.#due.delete(bucket);
    const waiting = (this.#evicted.get(bucket) ?? []).filter((cell) => !this.#insert(cell));
    if (waiting.length === 0) return void this.#evicted.delete(bucket);

    const first = bucket * BUCKET_SIZE;
    const worth = Array.from({ length: BUCKET_SIZE }, (_, i) => this.#worth(this.#cell(first + i)));
    const losers = waiting.map((cell) => {
      const least = worth.indexOf(Math.min(...worth));
      const own = this.#worth(cell);
      if (own <= worth[least]) return cell;
      const victim = this.#cell(first + least).slice();
      this.#remove(first + least);
      this.#insert(cell);
      worth[least] = own;
      return victim;
    });
    this.#evicted.set(bucket, losers);
  }

  /**
   * How large a cell looks from the views. So near cells beat far ones of their level, and the
   * parents that look-ups fall back on outlast their children.
   */
  #worth(cell: Uint32Array): number {
    const { origin, cellSize } = this.#lattice;
    const key = joinKey(cell[0], cell[1]);
    const size = cellSize * 2 ** keyLevel(key);
    if (this.#eyes.length === 0) return size;
    const [x, y, z] = keyCell(key).map((index) => (index + 0.5) * size);
    let best = 0;
    for (const eye of this.#eyes) {
      const away = Math.hypot(origin.x + x - eye.x, origin.y + y - eye.y, origin.z + z - eye.z);
      best = Math.max(best, (eye.scale * size) / (away + size));
    }
    return best;
  }

  #home(cell: Uint32Array): number {
    return hashKey(cell[0], cell[1]) & (this.#layout.tableSlots - 1);
  }

  #wordOf(slot: number): number {
    return this.#layout.cellsAt + slot * CELL_WORDS;
  }

  #cell(slot: number): Uint32Array {
    return this.#image.words.subarray(this.#wordOf(slot), this.#wordOf(slot + 1));
  }

  #find(home: number, cell: Uint32Array): number {
    const { words } = this.#image;
    for (let hops = words[this.#layout.hopsAt + home]; hops !== 0; hops &= hops - 1) {
      const slot = hop(home, 31 - Math.clz32(hops & -hops));
      const at = this.#wordOf(slot);
      if (words[at] === cell[0] && words[at + 1] === cell[1]) return slot;
    }
    return -1;
  }

  /** Takes the first free slot from the cell's home on, if there is one. */
  #insert(cell: Uint32Array): boolean {
    const home = this.#home(cell);
    const taken = this.#taken[Math.floor(home / BUCKET_SIZE)];
    if (taken === ~0) return false;
    let slot = home;
    while (taken & bitOf(slot)) slot = hop(slot, 1);
    this.#image.setAll(this.#wordOf(slot), cell);
    this.#flip(home, slot);
    this.cells++;
    return true;
  }

  /** Its words stay, but no hop leads to them. */
  #remove(slot: number): void {
    this.#flip(this.#home(this.#cell(slot)), slot);
    this.cells--;
  }

  #flip(home: number, slot: number): void {
    const at = this.#layout.hopsAt + home;
    this.#image.set(at, this.#image.words[at] ^ bitOf(slot - home));
    this.#taken[Math.floor(slot / BUCKET_SIZE)] ^= bitOf(slot);
  }
}

/** The slot so many places after another, wrapping within the bucket. */
function hop(slot: number, places: number): number {
  return (slot & ~(BUCKET_SIZE - 1)) | ((slot + places) & (BUCKET_SIZE - 1));
}

function bitOf(place: number): number {
  return 1 << (place & (BUCKET_SIZE - 1));
}
