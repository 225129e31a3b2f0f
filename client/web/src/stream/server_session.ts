// Gives the machines of the stream and of the edits their sockets and a clock.
import type { Asset, Edit } from '../client.js';
import { EditResultSchema, type EditResult } from '../generated/remora/v1/edit_pb.js';
import {
  SceneChunkSchema,
  SceneRequestSchema,
  type SceneState,
} from '../generated/remora/v1/scene_pb.js';
import { Remora, type PushResponse_Result } from '../generated/remora/v1/service_pb.js';
import { RemoraError, type ClientState, type Rgb, type Spot } from '../types.js';
import { ChunkJoiner, readAsset } from './assets.js';
import { Channel, decode, encode, exchange } from './channel.js';
import { EditMachine } from './edit_machine.js';
import { isLasting, toRemoraError } from './errors.js';
import { spotFields } from './interest.js';
import { pushScene } from './push.js';
import type { Replica } from './replica.js';
import { SessionMachine } from './session_machine.js';
import type { Session } from './session.js';
import type { ServerAddress, Settings } from './settings.js';
import type { Socket } from './socket.js';

export class ServerSession implements Session {
  readonly channel: Channel;
  readonly #machine: SessionMachine;
  readonly #edits = new EditMachine();
  /** From an attempt's start until its end. */
  #subscribing = false;
  #stream?: Socket;
  #writing = false;
  #pushes = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(
    address: ServerAddress,
    private readonly settings: Settings,
    replica: Replica,
    private readonly onChange: () => void,
  ) {
    this.channel = new Channel(address);
    this.#machine = new SessionMachine(replica, settings);
    queueMicrotask(() => this.#step());
  }

  get state(): ClientState {
    const { state } = this.#machine;
    return { ...state, settled: state.settled && this.#edits.isIdle && this.#pushes === 0 };
  }

  get scene(): SceneState | undefined {
    return this.#machine.scene;
  }

  interestChanged(): void {
    this.#step();
  }

  edit(edits: readonly Edit[]): Promise<EditResult> {
    return new Promise((resolve, reject) => {
      const accept = (result: EditResult, epoch: bigint) => {
        this.#machine.awaitRevision(result.revision, epoch);
        resolve(result);
      };
      this.#edits.add(edits, { resolve: accept, reject }, performance.now());
      this.#step();
    });
  }

  async pushScene(file: File, onProgress: (share: number) => void): Promise<PushResponse_Result> {
    const { epoch } = this.state;
    this.#pushes++;
    try {
      const result = await pushScene(this.channel, file, onProgress);
      this.#machine.awaitRevision(result.revision, epoch);
      return result;
    } finally {
      this.#pushes--;
      this.#step();
    }
  }

  async loadAssets(
    ids: readonly Uint8Array[],
    onAsset: (id: Uint8Array, asset: Asset) => void,
  ): Promise<void> {
    if (ids.length === 0) return; // That would ask for the scene's state.
    const request = encode(SceneRequestSchema, { assetIds: [...ids] });
    await this.channel.call('GetScene', async (socket) => {
      socket.bulk = true;
      await socket.write(request);
      socket.finishWriting();
      const joiner = new ChunkJoiner();
      for (let bytes; (bytes = await socket.read());) {
        const chunk = decode(SceneChunkSchema, bytes);
        const item = joiner.add(chunk);
        if (item) onAsset(chunk.assetId.slice(), readAsset(item));
      }
    });
  }

  async measureDirect(spots: readonly Spot[]): Promise<Rgb[]> {
    const answer = await this.channel.unary(Remora.method.measureDirect, spotFields(spots));
    const lux = answer.irradiancesLux;
    return spots.map((_, i) => ({ r: lux[3 * i], g: lux[3 * i + 1], b: lux[3 * i + 2] }));
  }

  async renewToken(token: string): Promise<void> {
    try {
      await this.channel.unary(Remora.method.renewToken, {}, { token });
    } catch (thrown) {
      // A server that is away gets the token with the next stream.
      if (isLasting(toRemoraError(thrown))) throw thrown;
    }
    this.channel.token = token;
    this.#machine.retryAtOnce();
    this.#step();
  }

  /** Does all that is due, and sets the timer for what comes next. */
  #step(): void {
    const now = performance.now();
    if (!this.#subscribing && now >= this.#machine.retryAt) void this.#subscribe();
    if (this.#stream && !this.#writing) void this.#write(this.#stream);
    const command = this.#edits.poll(this.#machine.state, now);
    if (command === 'restart-stream') {
      this.#stream?.close(new RemoraError('unavailable', 'lost the link during an edit'));
    } else if (command) {
      void this.#sendEdits(command.send);
    }
    const next = Math.min(
      this.#subscribing ? Infinity : this.#machine.retryAt,
      this.#edits.wakeTime,
    );
    clearTimeout(this.#timer);
    if (next < Infinity) this.#timer = setTimeout(() => this.#step(), Math.ceil(next - now));
    this.onChange();
  }

  async #subscribe(): Promise<void> {
    this.#subscribing = true;
    const { token } = this.channel;
    let error = new RemoraError('unavailable', 'the server ended the stream');
    try {
      await this.channel.call('Subscribe', (socket) => this.#follow(socket));
    } catch (thrown) {
      error = toRemoraError(thrown);
    }
    this.#machine.lose(error, performance.now());
    if (isLasting(error) && token !== this.channel.token) this.#machine.retryAtOnce();
    this.#subscribing = false;
    this.#step();
  }

  async #follow(socket: Socket): Promise<void> {
    socket.bulk = this.settings.followScene; // The welcome then has the whole scene.
    await socket.write(this.#machine.open(performance.now()));
    this.#stream = socket;
    try {
      this.#step();
      for (let bytes; (bytes = await socket.read());) {
        socket.bulk = false;
        this.#machine.receive(bytes);
        this.#step();
      }
    } finally {
      this.#stream = undefined;
    }
  }

  /** While the socket is full, what there is to say collects in the machine. */
  async #write(socket: Socket): Promise<void> {
    const message = this.#machine.takeMessage();
    if (!message) return;
    this.#writing = true;
    await socket.write(message);
    this.#writing = false;
    if (this.#stream) void this.#write(this.#stream);
  }

  async #sendEdits(batch: Uint8Array): Promise<void> {
    let sent = false;
    try {
      const answer = await this.channel.call('Edit', (socket) => {
        sent = true;
        return exchange(socket, batch);
      });
      this.#edits.answer(decode(EditResultSchema, answer));
    } catch (thrown) {
      this.#edits.fail(toRemoraError(thrown), sent, performance.now());
    }
    this.#step();
  }
}
