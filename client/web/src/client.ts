// A client as the main thread sees it. A worker does its work, so no method blocks a frame.
import type { MessageInitShape } from '@bufbuild/protobuf';
import type { EditResult, EditSchema } from './generated/remora/v1/edit_pb.js';
import type { SceneState } from './generated/remora/v1/scene_pb.js';
import type {
  PushResponse_Result,
  SharedLink,
  WorldList,
} from './generated/remora/v1/service_pb.js';
import type { Argument, Method, Note, Report, Result } from './stream/bridge.js';
import { checkList, isLasting, isLastingInFile, refuse } from './stream/errors.js';
import { packSpots, readViews, viewsDiffer, type FullView } from './stream/interest.js';
import { checkToken, readOptions, type Settings } from './stream/settings.js';
import { WorkerLink } from './stream/worker_link.js';
import {
  RemoraError,
  type ClientOptions,
  type ClientState,
  type Rgb,
  type Spot,
  type View,
} from './types.js';

/** An `Edit` of edit.proto, such as `{ change: { case: 'setSky', value: { … } } }`. */
export type Edit = MessageInitShape<typeof EditSchema>;

/** An `Asset` of scene.proto. Arrays that it lacks are empty. */
export type Asset =
  | {
      kind: 'geometry';
      positions: Float32Array;
      normals: Float32Array;
      uv0: Float32Array;
      uv1: Float32Array;
      colors: Float32Array;
      indices: Uint32Array;
      rig?: {
        positions: Float32Array;
        normals: Float32Array;
        influences: number;
        joints: Uint32Array;
        weights: Float32Array;
        morphTargets: Float32Array[];
      };
    }
  | { kind: 'image'; width: number; height: number; file: Uint8Array }
  | { kind: 'placements'; toNode: Float32Array }
  | { kind: 'panorama'; width: number; height: number; texels: Float32Array };

/** Until the lattice is known, views count as moved by the server's default, in metres. */
const DEFAULT_CELL_SIZE = 0.0625;

const FIRST_STATE: ClientState = {
  connected: false,
  settled: false,
  epoch: 0n,
  revision: 0,
  litRevision: 0,
  cells: 0,
  probes: 0,
  connections: 0,
  bytesReceived: 0,
  bricksChecked: 0,
  mismatches: 0,
};

/** Keeps the old object if the new one says the same, so that users can compare by identity. */
function keptIfEqual<T>(old: T, fresh: T, describe: (value: T) => unknown = JSON.stringify): T {
  return describe(old) === describe(fresh) ? old : fresh;
}

/**
 * The light of one world, from a server or a baked file. It connects at once, and again whenever
 * the link breaks, until `close`.
 *
 * ```ts
 * const client = new Client({ server: 'https://gpu.example.com:7402/#world=hall&token=…' });
 * client.setViews([{ position: camera.position }]);
 * await client.settled();
 * ```
 *
 * It fires `state` and `scene` when those change; `state` ten times a second at most while only its
 * counts move. Methods throw, and promises reject, with a `RemoraError`. With a file, the methods
 * that need a server reject with `failed-precondition`.
 */
export class Client extends EventTarget {
  readonly #settings: Settings;
  readonly #link: WorkerLink;
  #state = FIRST_STATE;
  #scene?: SceneState;
  #views: readonly FullView[] = [];
  #sentViews: readonly FullView[] = [];
  #sentSpots: Float64Array = new Float64Array();
  /** The last request that may change the light. A report from before it is not settled. */
  #unsettledBy = 0;
  /** Of the newest feed. It is aborted only once the worker has ended. */
  #feed = new AbortController();

  /** Throws `invalid-argument` for a bad option. Other trouble shows in `state.error`. */
  constructor(options: ClientOptions) {
    super();
    this.#settings = readOptions(options, globalThis.document?.baseURI);
    // Bundlers find the worker only if it is written in just this way.
    const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
    this.#link = new WorkerLink(worker, this.#settings, {
      report: (report) => this.#take(report),
      ended: (error) => {
        this.#feed.abort(error);
        this.#update({ connected: false, settled: false, error });
      },
    });
  }

  /** A new object comes with each change. */
  get state(): ClientState {
    return this.#state;
  }

  /** With `followScene`. A new object comes with each change. */
  get scene(): SceneState | undefined {
    return this.#scene;
  }

  /** The last that were set. */
  get views(): readonly View[] {
    return this.#views;
  }

  /**
   * Eight at most. Cheap enough for every frame: they are copied, and sent on only when one has
   * moved by two of the finest cells, turned by 11°, or changed its velocity.
   */
  setViews(views: readonly View[]): void {
    this.#views = readViews(views);
    const cellSize = this.#state.lattice?.cellSize ?? DEFAULT_CELL_SIZE;
    if (!viewsDiffer(this.#views, this.#sentViews, cellSize)) return;
    this.#link.tell('setViews', (this.#sentViews = this.#views));
    this.#unsettle();
  }

  /** Points that get light wherever the views are, in place of the last. 65,536 at most. */
  setSpots(spots: readonly Spot[]): void {
    const [packed, sent] = [packSpots(spots), this.#sentSpots];
    if (packed.length === sent.length && packed.every((number, i) => number === sent[i])) return;
    this.#link.tell('setSpots', (this.#sentSpots = packed));
    this.#unsettle();
  }

  /**
   * Resolves once `state.settled` holds for the views, spots and edits so far. It waits for a server
   * that is away, and rejects on an error that won't pass by itself, such as an expired link or a
   * damaged file.
   */
  async settled(): Promise<void> {
    const lasts = 'file' in this.#settings.source ? isLastingInFile : isLasting;
    for (;;) {
      const { error, settled } = this.#state;
      if (error && (lasts(error) || this.#link.ending)) throw error;
      if (settled) return;
      await new Promise((changed) => this.addEventListener('state', changed, { once: true }));
    }
  }

  /**
   * Applies all of a batch or none, once, and after the batches before it, also if the link breaks.
   * It waits a minute for a server that is away. The code `aborted` means that the batch may or may
   * not have been applied, as after a restart. So may one that is under way when the client closes.
   */
  async edit(edits: readonly Edit[]): Promise<EditResult> {
    checkList(edits, 'edits');
    return this.#change('edit', edits);
  }

  /**
   * Fetches assets that the scene names, and hands each over as it comes. If the link breaks, it
   * rejects with `unavailable`: ask again for the rest.
   */
  async loadAssets(
    ids: readonly Uint8Array[],
    onAsset: (id: Uint8Array, asset: Asset) => void,
  ): Promise<void> {
    checkList(ids, 'ids');
    if (!ids.every((id) => id instanceof Uint8Array)) refuse("an asset's id is a Uint8Array");
    // An id may be a view of the whole scene's bytes, all of which would be cloned with it.
    const copies = ids.map((id) => id.slice());
    return this.#link.ask('loadAssets', copies, ([id, asset]) => onAsset(id, asset));
  }

  /**
   * Replaces the world's scene with a .glb. Progress runs from 0 to 1. It is tried once, and the
   * code `aborted` means that the link broke when the server may already have had all of it.
   */
  async pushScene(file: File, onProgress?: (share: number) => void): Promise<PushResponse_Result> {
    if (!(file instanceof File)) refuse('pushScene takes a File');
    return this.#change('pushScene', file, onProgress);
  }

  /** The lux that come straight from punctual lights, which the cache leaves out. */
  async measureDirect(spots: readonly Spot[]): Promise<Rgb[]> {
    return this.#link.ask('measureDirect', packSpots(spots));
  }

  /** The worlds that the token names, with its role. It needs no world of its own. */
  async listWorlds(): Promise<WorldList> {
    return this.#link.ask('listWorlds', undefined);
  }

  /** Makes a link to the server's page. It allows no more than the token, and lasts no longer. */
  async share(request: { edit?: boolean; seconds?: number } = {}): Promise<SharedLink> {
    return this.#link.ask('share', request);
  }

  /**
   * Goes on with a new token. While the old one lasts, it needs that one's subject and role, and the
   * stream is not interrupted. If the server refuses it, the client keeps the old one.
   */
  async renewToken(token: string): Promise<void> {
    return this.#link.ask('renewToken', checkToken(token));
  }

  /**
   * For a mirror: the other end of this port is a new `MirrorFeed` in the worker, in place of any
   * before it. `probeSlots` is zero without reflections. `ended` says why it feeds no more.
   * @internal
   */
  openFeed(): { port: MessagePort; tableSlots: number; probeSlots: number; ended: AbortSignal } {
    if (!this.#feed.signal.aborted) {
      this.#feed.abort(new RemoraError('failed-precondition', 'the client feeds a newer mirror'));
      this.#feed = new AbortController();
    }
    const { port1, port2 } = new MessageChannel();
    this.#link.tell('openFeed', port2, [port2]);
    const { tableSlots, probeSlots } = this.#settings;
    return { port: port1, tableSlots, probeSlots, ended: this.#feed.signal };
  }

  /** Ends the worker and its sockets. What is under way rejects with `cancelled`. */
  close(): void {
    this.#link.end(new RemoraError('cancelled', 'the client was closed'));
  }

  #unsettle(): void {
    this.#unsettledBy = this.#link.lastId;
    this.#update({ settled: false });
  }

  /** Asks for something that changes the scene. */
  #change<M extends Method>(
    method: M,
    argument: Argument<M>,
    onNote?: (note: Note<M>) => void,
  ): Promise<Result<M>> {
    const answer = this.#link.ask(method, argument, onNote);
    this.#unsettle();
    return answer;
  }

  #take({ state, after, scene }: Report): void {
    const old = this.#state;
    const error = state.error && new RemoraError(state.error.code, state.error.message);
    this.#scene = scene ?? this.#scene;
    this.#update({
      ...state,
      settled: state.settled && after >= this.#unsettledBy,
      error: keptIfEqual(old.error, error, (error) => `${error?.code} ${error?.message}`),
      lattice: keptIfEqual(old.lattice, state.lattice),
    });
    if (scene) this.dispatchEvent(new Event('scene'));
  }

  #update(changes: Partial<ClientState>): void {
    const old = this.#state;
    const names = Object.keys(changes) as (keyof ClientState)[];
    if (names.every((name) => changes[name] === old[name])) return;
    this.#state = { ...old, ...changes };
    this.dispatchEvent(new Event('state'));
  }
}
