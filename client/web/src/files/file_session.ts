// Fills a replica from a baked file as its views move. It goes on trying after any failure, and
// starts afresh if the host has another file by then.
import type { Asset } from '../client.js';
import type { SceneState } from '../generated/remora/v1/scene_pb.js';
import { Backoff } from '../stream/backoff.js';
import { isLastingInFile, toRemoraError } from '../stream/errors.js';
import type { Replica } from '../stream/replica.js';
import type { Session } from '../stream/session.js';
import type { ClientState, RemoraError } from '../types.js';
import { BakedFile } from './baked_file.js';
import { BrickPager } from './brick_pager.js';
import { BlobSource } from './byte_source.js';
import type { Extent } from './file_index.js';
import { HttpSource } from './http_source.js';
import type { Pager } from './pager.js';
import { Preview } from './preview.js';
import { ProbePager } from './probe_pager.js';

export class FileSession implements Session {
  scene: SceneState | undefined;

  #opening?: Promise<BakedFile>;
  #preview?: Promise<Preview>;
  /** The one whose light the replica has. */
  #file?: BakedFile;
  /** In the order of their importance. */
  #pagers: Pager[] = [];
  #isAimed = false;
  #isPaged = false;
  #hasScene = false;
  /** Why the light, and why the scene, can't be read now. */
  #error?: RemoraError;
  #sceneError?: RemoraError;
  /** What the file can't give. It is told once the rest has come, as a caller may then give up. */
  #lack?: RemoraError;
  readonly #backoff = new Backoff();
  readonly #sceneBackoff = new Backoff();
  /** Set from when paging is due until it has ended. */
  #timer?: ReturnType<typeof setTimeout>;
  #sceneTimer?: ReturnType<typeof setTimeout>;
  #isClosed = false;
  #connections = 0;
  #bytesReceived = 0;

  constructor(
    private readonly location: string | Blob,
    private readonly followScene: boolean,
    private readonly replica: Replica,
    private readonly onChange: () => void,
  ) {
    this.interestChanged();
  }

  get state(): ClientState {
    const { replica } = this;
    const settled = this.#isPaged && (this.#hasScene || !this.followScene);
    const revision = Number(this.scene?.revision ?? 0);
    return {
      connected: !!this.#file && !this.#error,
      error: this.#error ?? this.#lack,
      settled,
      lattice: replica.lattice,
      epoch: this.#file?.checksum ?? 0n,
      revision,
      litRevision: revision,
      cells: replica.cells,
      probes: replica.heldProbes.size,
      connections: this.#connections,
      bytesReceived: this.#bytesReceived,
      bricksChecked: 0,
      mismatches: 0,
    };
  }

  interestChanged(): void {
    this.#isAimed = this.#isPaged = false;
    // Views that are queued behind this one replace it first.
    this.#timer ??= setTimeout(() => void this.#page());
  }

  async loadAssets(
    ids: readonly Uint8Array[],
    onAsset: (id: Uint8Array, asset: Asset) => void,
  ): Promise<void> {
    if (ids.length === 0) return;
    const preview = await this.#readPreview();
    for (const id of ids) onAsset(id, preview.asset(id));
  }

  /** Stops trying. A worker that ends has no need of it. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    clearTimeout(this.#sceneTimer);
    this.#file?.close();
  }

  #open(): Promise<BakedFile> {
    return (this.#opening ??= (async () => {
      const { location } = this;
      const count = (bytes: number) => (this.#bytesReceived += bytes);
      const source =
        location instanceof Blob
          ? new BlobSource(location, count)
          : new HttpSource(location, count);
      try {
        return await BakedFile.open(source);
      } catch (thrown) {
        source.close();
        this.#opening = undefined;
        throw thrown;
      }
    })());
  }

  /** Runs `read` on the open file. If the host has replaced that, the next reading opens it anew. */
  async #withFile<T>(read: (file: BakedFile) => Promise<T>): Promise<T> {
    const opening = this.#open();
    const file = await opening;
    try {
      return await read(file);
    } catch (thrown) {
      if (toRemoraError(thrown).code === 'aborted' && this.#opening === opening) {
        this.#opening = this.#preview = undefined;
        file.close();
        this.interestChanged();
      }
      throw thrown;
    }
  }

  async #page(): Promise<void> {
    try {
      while (!this.#isClosed && !this.#isPaged)
        await this.#withFile((file) => this.#fetchNext(file));
      this.#timer = undefined;
    } catch (thrown) {
      this.#error = toRemoraError(thrown);
      const waitMs = this.#backoff.next(isLastingInFile(this.#error));
      if (!this.#isClosed) this.#timer = setTimeout(() => void this.#page(), waitMs);
    }
    this.#report();
  }

  /** Makes one round of requests, or finds that none is needed. */
  async #fetchNext(file: BakedFile): Promise<void> {
    if (file !== this.#file) this.#adopt(file);
    for (const pager of this.#pagers) {
      const needed = this.#update(pager);
      if (needed.length === 0) continue;
      return file.fetch(needed, () => {
        this.#recover();
        this.#update(pager);
      });
    }
    this.#recover();
    this.#isPaged = true;
  }

  #update(pager: Pager): Extent[] {
    if (!this.#isAimed) for (const each of this.#pagers) each.aim();
    this.#isAimed = true;
    const needed = pager.update();
    this.#report();
    return needed;
  }

  #report(): void {
    if (this.#isPaged) this.#lack = this.#sceneError ?? this.#file?.damage;
    this.onChange();
  }

  #recover(): void {
    if (this.#error) this.#connections++;
    this.#error = undefined;
    this.#backoff.reset();
  }

  #adopt(file: BakedFile): void {
    const { replica } = this;
    replica.clear();
    replica.setLattice(file.index.lattice);
    this.#file = file;
    this.#pagers = [new BrickPager(file, replica)];
    if (replica.probeSlots > 0) this.#pagers.push(new ProbePager(file, replica));
    this.#isAimed = this.#hasScene = false;
    this.#error = this.#sceneError = this.#lack = undefined;
    this.#connections++;
    clearTimeout(this.#sceneTimer);
    if (this.followScene) void this.#loadScene(file);
  }

  #readPreview(): Promise<Preview> {
    const reading = (this.#preview ??= this.#withFile((file) => Preview.read(file)));
    return reading.catch((thrown: unknown) => {
      // A damaged one is not worth fetching again.
      const mayPass = toRemoraError(thrown).code !== 'data-loss';
      if (mayPass && this.#preview === reading) this.#preview = undefined;
      throw thrown;
    });
  }

  /** It runs beside the paging, which a large scene would hold up. */
  async #loadScene(file: BakedFile): Promise<void> {
    const read = await this.#readPreview().catch(toRemoraError);
    if (file !== this.#file || this.#isClosed) return;
    if (read instanceof Preview) {
      this.scene = read.scene;
      this.#sceneError = undefined;
      this.#hasScene = true;
    } else {
      this.#sceneError = read;
      const waitMs = this.#sceneBackoff.next(isLastingInFile(read));
      this.#sceneTimer = setTimeout(() => void this.#loadScene(file), waitMs);
    }
    this.#report();
  }
}
