// The worker's half of a mirror. It decides where each cell and probe goes, so that the main thread
// has only to scatter rows into a texture.
import { eyeOf, HEADER_WRITE_WORDS, NO_LATTICE, type Eye } from './header.js';
import { Image } from './image.js';
import { Layout, WRITE_WORDS } from './layout.js';
import type { Delivery, Request } from './messages.js';
import { ProbeSlots } from './probe_slots.js';
import { CELL_WORDS, type LightSource } from './source.js';
import { Table } from './table.js';

// These bound a batch, which is a frame's work: to about 12,000 rows for cells and 8,000 for probes,
// or 400 kB. More take longer on the main thread; fewer make the light of a join or an edit late.
const CELLS_PER_BATCH = 4096;
const PROBES_PER_BATCH = 4;
/** Full buckets that are reviewed for a batch. More hold up the worker; fewer leave cells waiting. */
const REVIEWS_PER_BATCH = 256;
/**
 * Evicted cells get another try once a view has moved this many of the finest cells. Less keeps the
 * worker busy with a full table; more leaves near cells out for longer.
 */
const REVIEW_AFTER_CELLS = 2;

/** All that is dropped when the source starts afresh. */
class Contents {
  readonly image: Image;
  readonly table: Table;
  readonly probes: ProbeSlots;
  #eyes: readonly Eye[] = [];

  constructor(
    layout: Layout,
    readonly lattice = NO_LATTICE,
  ) {
    this.image = new Image(layout.rows);
    this.table = new Table(this.image, layout, lattice);
    this.probes = new ProbeSlots(this.image, layout);
  }

  follow(eyes: readonly Eye[]): void {
    const slack = REVIEW_AFTER_CELLS * this.lattice.cellSize;
    const alike = (a: Eye, b: Eye) =>
      a.scale === b.scale && Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z) < slack;
    if (eyes.length === this.#eyes.length && eyes.every((e, i) => alike(e, this.#eyes[i]))) return;
    this.#eyes = eyes;
    this.table.setEyes(eyes);
  }
}

export class MirrorFeed {
  readonly #source: LightSource;
  readonly #port: MessagePort;
  readonly #layout: Layout;
  readonly #changes = new Uint32Array(CELLS_PER_BATCH * CELL_WORDS);
  #contents: Contents;
  /** For the next batch. Undefined while the mirror has it. */
  #memory?: ArrayBuffer = new ArrayBuffer(0);
  #heard = 0;
  #saidMore = true;

  constructor(source: LightSource, port: MessagePort, tableSlots: number, probeSlots: number) {
    this.#source = source;
    this.#port = port;
    this.#layout = new Layout(tableSlots, probeSlots);
    this.#contents = new Contents(this.#layout);
    port.onmessage = ({ data }: MessageEvent<Request>) => {
      this.#heard = data.serial;
      this.#memory ??= data.spent?.buffer;
      this.#deliver(true);
    };
    source.redeliverAll();
  }

  /** The source has new changes, probes or views. */
  wake(): void {
    // With more to come, a request is on its way. Before the first, there is no one to deliver to.
    if (!this.#saidMore) this.#deliver(false);
  }

  close(): void {
    this.#port.onmessage = null;
    this.#port.close();
  }

  #deliver(asked: boolean): void {
    if (!this.#memory) return;
    const { clear, more } = this.#takeChanges();
    const { image, table, lattice } = this.#contents;
    const delivery: Delivery = { heard: this.#heard, more };
    if (clear || image.changedRows > 0) {
      const writes = this.#takeWrites(this.#memory);
      delivery.batch = { writes, clear, lattice, cells: table.cells, evictions: table.evictions };
      this.#memory = undefined;
    }
    this.#saidMore = more;
    if (!asked && !more && !delivery.batch) return;
    this.#port.postMessage(delivery, delivery.batch ? [delivery.batch.writes.buffer] : []);
  }

  #takeChanges(): { clear: boolean; more: boolean } {
    const source = this.#source;
    const { count, clear, more } = source.takeChanges(this.#changes);
    if (clear) this.#contents = new Contents(this.#layout, source.lattice);
    const { table, probes } = this.#contents;
    this.#contents.follow(source.views.map(eyeOf));
    for (let i = 0; i < count; i++) {
      table.apply(this.#changes.subarray(i * CELL_WORDS, (i + 1) * CELL_WORDS));
    }
    for (let i = 0; i < REVIEWS_PER_BATCH && !table.reviewed; i++) table.review();
    probes.advance(source.probes, PROBES_PER_BATCH);
    return { clear, more: more || !table.reviewed || !probes.upToDate };
  }

  #takeWrites(memory: ArrayBuffer): Uint32Array<ArrayBuffer> {
    const { image } = this.#contents;
    const words = HEADER_WRITE_WORDS + image.changedRows * WRITE_WORDS;
    const bytes = words * Uint32Array.BYTES_PER_ELEMENT;
    const roomy = memory.byteLength >= bytes ? memory : new ArrayBuffer(2 * bytes);
    const writes = new Uint32Array(roomy, 0, words);
    image.takeWrites(writes.subarray(HEADER_WRITE_WORDS));
    return writes;
  }
}
