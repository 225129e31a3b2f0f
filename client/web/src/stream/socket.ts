// One WebSocket of web.proto. It carries one call at a time, and finds out when its link is dead.
import { RemoraError } from '../types.js';
import { statusError, toRemoraError } from './errors.js';

// Silence is counted in beats of a timer, and not read from a clock. So a tab whose timers are
// throttled, or a laptop that has slept, still gives a ping its time.
const BEAT_MS = 1000;
/** Fewer ping more than the server welcomes; more find a dead link later. */
const BEATS_TO_PING = 5;
/** Fewer take a congested link for a dead one; more leave the user with old light. */
const BEATS_TO_GIVE_UP = 15;
/**
 * A page sees nothing of a message until it is whole, and a pong waits behind it. This is time for
 * 1 MiB on the slowest link that the server waits for.
 */
const BEATS_TO_GIVE_UP_ON_BULK = 190;
/** A request past this size makes a call's messages bulk, as its end may be slow to arrive. */
const BULK_BYTES = 16 << 10;
/** Fewer cut off a slow name look-up or handshake; more delay the error. */
const BEATS_TO_OPEN = 30;
/** With no call. Fewer cost a person's next edit a handshake; more hold the server's sockets. */
const BEATS_TO_RETIRE = 30;

/** A writer waits while more is unsent. Less starves a fast link; more only fills memory. */
const MAX_UNSENT_BYTES = 1 << 20;
/** A WebSocket has no event for that. Less wakes the worker for nothing; more leaves gaps. */
const UNSENT_POLL_MS = 4;

/** `WebRequest.Call`. Text frames are so few and plain that the JSON mapping is written out. */
export interface CallHeader {
  method: string;
  world: string;
  token: string;
  client: string;
}

interface WebResponse {
  end?: { code?: number; message?: string };
}

export class Socket {
  /** The call may have messages of a megabyte under way. */
  bulk = false;

  readonly #socket: WebSocket;
  readonly #host: string;
  readonly #timer: ReturnType<typeof setInterval>;
  #phase: 'opening' | 'idle' | 'calling' | 'closed' = 'opening';
  #inbox: Uint8Array[] = [];
  /** Why the last call failed. */
  #error?: RemoraError;
  #wake?: () => void;
  #silentBeats = 0;
  /** Of all that was sent, and of what had left by the last beat. Pings don't count. */
  #sentBytes = 0;
  #leftBytes = 0;

  constructor(url: string) {
    this.#host = new URL(url).host;
    try {
      this.#socket = new WebSocket(url, 'remora.v1');
    } catch (thrown) {
      throw toRemoraError(thrown, 'failed-precondition', `this page may not reach ${this.#host}`);
    }
    this.#socket.binaryType = 'arraybuffer';
    this.#socket.onopen = () => this.#enter('idle');
    this.#socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => this.#receive(data);
    this.#socket.onclose = () =>
      this.#lose(
        this.#phase === 'opening' ? this.#unreachable() : `lost the link to ${this.#host}`,
      );
    this.#timer = setInterval(() => this.#beat(), BEAT_MS);
  }

  get isIdle(): boolean {
    return this.#phase === 'idle';
  }

  /** If it rejects, the server has seen nothing of the call. */
  async begin(call: CallHeader): Promise<void> {
    if (this.#phase === 'opening') await this.#change();
    if (this.#error) throw this.#error;
    this.#inbox = [];
    this.bulk = false;
    this.#enter('calling');
    this.#socket.send(JSON.stringify({ call }));
  }

  /** Resolves when there is room for more, with false if the call has ended. `read` tells why. */
  async write(message: Uint8Array): Promise<boolean> {
    if (this.#phase !== 'calling') return false;
    this.#socket.send(message);
    this.#sentBytes += message.length;
    this.bulk ||= message.length > BULK_BYTES;
    while (this.#phase === 'calling' && this.#socket.bufferedAmount > MAX_UNSENT_BYTES) {
      await new Promise((resolve) => setTimeout(resolve, UNSENT_POLL_MS));
    }
    return this.#phase === 'calling';
  }

  finishWriting(): void {
    if (this.#phase === 'calling') this.#socket.send('{"done":true}');
  }

  /** The next message, or nothing once the call has ended well. One caller at a time. */
  async read(): Promise<Uint8Array | undefined> {
    while (this.#inbox.length === 0 && this.#phase === 'calling') await this.#change();
    if (this.#inbox.length === 0 && this.#error) throw this.#error;
    return this.#inbox.shift();
  }

  /** A call that is under way ends with `error`. */
  close(error = new RemoraError('cancelled', 'the call was cancelled')): void {
    if (this.#phase === 'closed') return;
    if (this.#phase !== 'idle') this.#error = error;
    clearInterval(this.#timer);
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#enter('closed');
  }

  #lose(message: string): void {
    this.close(new RemoraError('unavailable', message));
  }

  /** A browser hides why a handshake failed, so a refused origin looks like no server at all. */
  #unreachable(): string {
    const page = globalThis.location as Location | undefined;
    const isForeign = page && page.host !== this.#host;
    const hint = isForeign ? `, or it was not started with --web-origin ${page.origin}` : '';
    return `can't reach a server at ${this.#host}${hint}`;
  }

  #change(): Promise<void> {
    return new Promise((resolve) => (this.#wake = resolve));
  }

  #enter(phase: 'idle' | 'calling' | 'closed'): void {
    this.#phase = phase;
    this.#silentBeats = 0;
    this.#wake?.();
  }

  #receive(data: ArrayBuffer | string): void {
    if (this.#phase !== 'calling') return;
    this.#silentBeats = 0;
    if (typeof data !== 'string') {
      this.#inbox.push(new Uint8Array(data));
      return this.#wake?.();
    }
    try {
      const { end } = JSON.parse(data) as WebResponse;
      if (end?.code) this.close(statusError(end.code, end.message));
      else if (end) this.#enter('idle');
    } catch {
      this.close(new RemoraError('data-loss', `${this.#host} does not speak Remora's protocol`));
    }
  }

  #beat(): void {
    // An upload that is moving shows that the link lives, though a ping would wait behind it.
    const unsent = this.#socket.bufferedAmount;
    const left = this.#sentBytes - unsent;
    if (unsent > 0 && left > this.#leftBytes) this.#silentBeats = 0;
    this.#leftBytes = Math.max(this.#leftBytes, left);

    const beats = ++this.#silentBeats;
    if (this.#phase === 'opening') {
      if (beats >= BEATS_TO_OPEN) this.#lose(`${this.#host} did not answer in time`);
    } else if (this.#phase === 'idle') {
      if (beats >= BEATS_TO_RETIRE) this.close();
    } else if (beats === BEATS_TO_PING) {
      this.#socket.send('{"ping":true}');
    } else if (beats >= (this.bulk ? BEATS_TO_GIVE_UP_ON_BULK : BEATS_TO_GIVE_UP)) {
      this.#lose(`${this.#host} has stopped answering`);
    }
  }
}
