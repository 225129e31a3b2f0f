// A client's light in a texture on the GPU: what WebGL 2 and WebGPU have in common.
import type { Client } from '../client.js';
import { checkList, refuse } from '../stream/errors.js';
import { RemoraError, type Vec3 } from '../types.js';
import { Header, NO_LATTICE } from './header.js';
import { Layout, ROW_WORDS, WIDTH } from './layout.js';
import { FeedLink } from './link.js';
import { packQueries, unpackAnswers, type MeterSpot, type Reading } from './meter.js';

/** One dispatch takes them all, within WebGPU's default limits. */
const MOST_METER_SPOTS = 1 << 20;

/** What a mirror needs of a client. */
export type MirrorClient = Pick<Client, 'openFeed' | 'views'>;

/** An API's side of a mirror. It lasts as long as its context or its device. */
export interface Store<Texture> {
  readonly texture: Texture;
  /** Applies writes, after blanking the texture if `clear`. */
  scatter(writes: Uint32Array<ArrayBuffer>, clear: boolean): void;
  measure(queries: Float32Array<ArrayBuffer>): Promise<Float32Array>;
  dispose(): void;
}

export interface MirrorStats {
  slots: number;
  /** In the table now. */
  cells: number;
  /** Cells that found their bucket full, since the table was last emptied. */
  evictions: number;
  gpuBytes: number;
  /** A total. */
  uploadedBytes: number;
}

/** It fires `change` when new light waits for `update`, for a page that draws only on demand. */
export abstract class Mirror<Texture> extends EventTarget {
  readonly stats: MirrorStats = { slots: 0, cells: 0, evictions: 0, gpuBytes: 0, uploadedBytes: 0 };
  /** The client gets reflections. Without them, `RemoraReflect` gives irradiance / π. */
  reflections = false;

  readonly #client: MirrorClient;
  #parts?: { store: Store<Texture>; link: FeedLink; header: Header };
  #lattice = NO_LATTICE;
  #origin: Vec3 = { x: 0, y: 0, z: 0 };
  /** Calls of `flush` that wait for a delivery. */
  #waiting: (() => void)[] = [];

  /** A client feeds one mirror at a time: the newest. */
  protected constructor(client: MirrorClient) {
    super();
    this.#client = client;
  }

  /** For shaders' `remoraRows`. Null while the context or the device is lost, and new after that. */
  get texture(): Texture | null {
    return this.#parts?.store.texture ?? null;
  }

  /** The GPU has all that the client holds. */
  get upToDate(): boolean {
    const link = this.#parts?.link;
    return link !== undefined && !link.batch && (link.drained() || link.ended.aborted);
  }

  /**
   * Once a frame, after the client's `setViews` and before the passes that shade. Shaders then take
   * positions relative to `origin`. In a large world, pass the camera's position.
   */
  update(origin: Vec3 = this.#origin): void {
    if (!Number.isFinite(origin.x + origin.y + origin.z))
      refuse('origin needs a finite x, y and z');
    this.#origin = { x: origin.x, y: origin.y, z: origin.z };
    if (!this.#parts) return;
    const { store, link, header } = this.#parts;
    const { batch } = link;
    if (batch) {
      this.#lattice = batch.lattice;
      this.stats.cells = batch.cells;
      this.stats.evictions = batch.evictions;
    }
    if (!header.set(this.#lattice, origin, this.#client.views) && !batch) return;
    batch?.writes.set(header.writes);
    const writes = batch?.writes ?? header.writes;
    store.scatter(writes, batch?.clear ?? false);
    this.stats.uploadedBytes += writes.byteLength;
    link.release();
  }

  /** Uploads all that the client holds now, without waiting for frames. It suits a loading screen. */
  async flush(): Promise<void> {
    const { link } = this.#open();
    const serial = link.ask();
    for (this.update(); !link.drained(serial); this.update()) {
      link.ended.throwIfAborted();
      await new Promise<void>((resume) => this.#waiting.push(resume));
      if (this.#open().link !== link) return this.flush();
    }
  }

  /** What shaders read at these points now. Positions are in the world. */
  async measure(spots: readonly MeterSpot[]): Promise<Reading[]> {
    checkList(spots, 'spots', MOST_METER_SPOTS);
    if (spots.length === 0) return [];
    const answers = await this.#open().store.measure(packQueries(spots, this.#origin));
    return unpackAnswers(spots, answers);
  }

  dispose(): void {
    this.detach();
  }

  /** Starts with an empty texture, which the client fills again. */
  protected attach(mostTexels: number, makeStore: (layout: Layout) => Store<Texture>): void {
    this.detach();
    const { port, tableSlots, probeSlots, ended } = this.#client.openFeed();
    const layout = new Layout(tableSlots, probeSlots);
    if (Math.max(WIDTH, layout.height) > mostTexels) {
      port.close();
      const needs = `${tableSlots} table slots and ${probeSlots} probe slots need a texture`;
      const message = `${needs} of ${WIDTH} × ${layout.height}, and this GPU's end at ${mostTexels}`;
      throw new RemoraError('resource-exhausted', message);
    }
    const store = makeStore(layout);
    const link = new FeedLink(port, ended, () => {
      this.#resumeFlushes();
      if (link.batch) this.dispatchEvent(new Event('change'));
    });
    this.#parts = { store, link, header: new Header(tableSlots) };
    this.reflections = probeSlots > 0;
    this.stats.slots = tableSlots;
    this.stats.gpuBytes = layout.rows * ROW_WORDS * Uint32Array.BYTES_PER_ELEMENT;
    this.update();
  }

  protected detach(): void {
    this.#parts?.link.close();
    this.#parts?.store.dispose();
    this.#parts = undefined;
    this.stats.cells = this.stats.gpuBytes = 0;
    this.#resumeFlushes();
  }

  #open() {
    if (this.#parts) return this.#parts;
    throw new RemoraError('unavailable', 'the mirror has lost its GPU, or has been disposed of');
  }

  #resumeFlushes(): void {
    for (const resume of this.#waiting.splice(0)) resume();
  }
}
