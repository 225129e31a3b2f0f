// The client's side of the stream protocol, as a state machine with no socket or clock.
//
//   waiting ──open──▶ greeting ──welcome──▶ streaming
//      ▲                  └──────────┬──────────┘
//      └─────────── lose ────────────┘
import { decompress } from '../codec/zstd.js';
import { SceneStateSchema, type SceneState } from '../generated/remora/v1/scene_pb.js';
import {
  ClientMessageSchema,
  ServerMessageSchema,
  type Progress,
} from '../generated/remora/v1/stream_pb.js';
import { RemoraError, type ClientState, type Spot, type View } from '../types.js';
import { Backoff, BACKOFF_MS } from './backoff.js';
import { decode, encode } from './channel.js';
import { isLasting } from './errors.js';
import { numbersOf, spotFields } from './interest.js';
import { Receiver } from './receiver.js';
import type { Replica } from './replica.js';
import type { Settings } from './settings.js';

const MAX_SCENE_STATE_BYTES = 1 << 28;

/** What one stream has been told, and has told us. */
interface Stream {
  openedAt: number;
  welcomed: boolean;
  applied: number;
  acknowledged: number;
  views?: readonly View[];
  spots?: readonly Spot[];
  serial: bigint;
  /** The dictionary of the next scene. */
  sceneBytes?: Uint8Array;
}

export class SessionMachine {
  scene?: SceneState;
  /** When to open a stream, while there is none. */
  retryAt = -Infinity;

  readonly #receiver: Receiver;
  #stream?: Stream;
  #progress?: Progress;
  #error?: RemoraError;
  readonly #backoff = new Backoff();
  #epoch = 0n;
  #connections = 0;
  #bytesReceived = 0;
  /** The light is not settled before it has this revision. */
  #awaitedRevision = 0n;

  constructor(
    private readonly replica: Replica,
    private readonly settings: Pick<Settings, 'bytesPerSecond' | 'followScene'>,
  ) {
    this.#receiver = new Receiver(replica);
  }

  get state(): ClientState {
    return {
      connected: this.#stream?.welcomed ?? false,
      error: this.#error,
      settled: this.#isSettled(),
      lattice: this.replica.lattice,
      epoch: this.#epoch,
      revision: Number(this.#progress?.revision ?? 0),
      litRevision: Number(this.#progress?.litRevision ?? 0),
      cells: this.replica.cells,
      probes: this.replica.heldProbes.size,
      connections: this.#connections,
      bytesReceived: this.#bytesReceived,
      bricksChecked: this.#receiver.bricksChecked,
      mismatches: this.#receiver.mismatches,
    };
  }

  /** Begins a stream, and gives its first message. That lists what is held, so that it resumes. */
  open(now: number): Uint8Array {
    const { bytesPerSecond, followScene } = this.settings;
    const { tableCells, probeSlots } = this.replica;
    this.#stream = { openedAt: now, welcomed: false, applied: 0, acknowledged: 0, serial: 0n };
    return encode(ClientMessageSchema, {
      hello: { ...this.#receiver.describe(), followScene },
      budget: { bytesPerSecond, tableCells, probes: probeSlots },
    });
  }

  /** All that the server has yet to be told, if anything. */
  takeMessage(): Uint8Array | undefined {
    const stream = this.#stream;
    if (!stream) return undefined;
    const interest = this.#isInterestSent(stream) ? undefined : this.#takeInterest(stream);
    if (!interest && stream.acknowledged === stream.applied) return undefined;
    stream.acknowledged = stream.applied;
    return encode(ClientMessageSchema, { acknowledged: BigInt(stream.applied), interest });
  }

  /** If it throws, close the stream and call `lose`. */
  receive(bytes: Uint8Array): void {
    const stream = this.#stream;
    const message = decode(ServerMessageSchema, bytes);
    if (!stream || stream.welcomed === !!message.welcome) {
      throw new RemoraError('data-loss', "the server's welcome is out of place");
    }
    let { scene } = this;
    if (message.scene.length > 0) {
      stream.sceneBytes = decompress(message.scene, MAX_SCENE_STATE_BYTES, stream.sceneBytes);
      scene = decode(SceneStateSchema, stream.sceneBytes);
    }
    this.#receiver.apply(message);
    this.scene = scene;
    if (message.welcome) {
      if (message.welcome.epoch !== this.#epoch) this.#awaitedRevision = 0n;
      this.#epoch = message.welcome.epoch;
      this.#error = undefined;
      this.#connections++;
      stream.welcomed = true;
    }
    // A new stream's progress starts from zero, which is left unsaid.
    if (message.welcome || message.progress) this.#progress = message.progress;
    stream.applied++;
    this.#bytesReceived += bytes.length;
  }

  /** The stream has ended, or could not be opened. */
  lose(error: RemoraError, now: number): void {
    const lasted = this.#stream?.welcomed && now - this.#stream.openedAt > BACKOFF_MS.longest;
    if (lasted) this.#backoff.reset();
    this.retryAt = now + this.#backoff.next(isLasting(error));
    this.#error = error;
    this.#stream = undefined;
  }

  /** What caused the last error has changed. */
  retryAtOnce(): void {
    this.#error = undefined;
    this.#backoff.reset();
    this.retryAt = -Infinity;
  }

  /** This client has made `revision`, with a call that began in `epoch`. */
  awaitRevision(revision: bigint, epoch: bigint): void {
    const counts = epoch === this.#epoch || epoch === 0n;
    if (counts && revision > this.#awaitedRevision) this.#awaitedRevision = revision;
  }

  #isInterestSent({ views, spots }: Stream): boolean {
    return views === this.replica.views && spots === this.replica.spots;
  }

  #takeInterest(stream: Stream) {
    const { views, spots } = this.replica;
    const interest = {
      serial: ++stream.serial,
      views: views.map((view) => ({
        positionM: numbersOf(view.position),
        forward: numbersOf(view.forward),
        velocityMS: numbersOf(view.velocity),
        resolutionScale: view.resolutionScale,
      })),
      spots: spots === stream.spots ? undefined : spotFields(spots),
    };
    stream.views = views;
    stream.spots = spots;
    return interest;
  }

  #isSettled(): boolean {
    const [stream, progress] = [this.#stream, this.#progress];
    if (!stream?.welcomed || !progress?.settled || !this.#isInterestSent(stream)) return false;
    return progress.interestSerial === stream.serial && progress.revision >= this.#awaitedRevision;
  }
}
