// A file on a static host. It sends no header but Range, so another origin needs no preflight.
import { RemoraError, type Code } from '../types.js';
import type { ByteSource } from './byte_source.js';

/** A request fails after this long without a byte. Less gives up on slow hosts; more hangs longer. */
const SILENCE_MS = 30_000;

const CODES_BY_STATUS: Record<number, Code | undefined> = {
  401: 'unauthenticated',
  403: 'permission-denied',
  404: 'not-found',
  410: 'not-found',
};

/** One request, whose body is read only as far as it is needed. */
class Transfer {
  readonly #abort = new AbortController();
  #reader?: ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>>;
  readonly #chunks: Uint8Array<ArrayBuffer>[] = [];
  #joined = new Blob();
  #size = 0;

  constructor(
    private readonly name: string,
    private readonly onBytes: (bytes: number) => void,
  ) {}

  async start(url: string, headers: Record<string, string>): Promise<Response> {
    // A browser's cache would take the ranges of one file in turn, and might mix its versions.
    const init = { headers, cache: 'no-store', signal: this.#abort.signal } as const;
    const response = await this.#watch(fetch(url, init));
    this.#reader = response.body?.getReader();
    return response;
  }

  /** Short only where the body ends. */
  async read(start: number, end: number): Promise<Uint8Array> {
    while (this.#reader && this.#size < end) {
      const { value } = await this.#watch(this.#reader.read());
      if (!value) break;
      this.#chunks.push(value);
      this.#size += value.length;
      this.onBytes(value.length);
    }
    this.#joined = new Blob([this.#joined, ...this.#chunks.splice(0)]);
    return new Uint8Array(await this.#joined.slice(start, end).arrayBuffer());
  }

  stop(): void {
    this.#abort.abort();
  }

  async #watch<T>(step: Promise<T>): Promise<T> {
    let cause = 'the host is away, or does not allow this origin (CORS)';
    if (this.#reader) cause = 'the connection broke';
    const timer = setTimeout(() => {
      cause = 'the host does not answer';
      this.stop();
    }, SILENCE_MS);
    try {
      return await step;
    } catch {
      throw new RemoraError('unavailable', `can't fetch ${this.name}: ${cause}`);
    } finally {
      clearTimeout(timer);
    }
  }
}

/** It reads ranges. From a host that can't serve them it reads the file from its start, once. */
export class HttpSource implements ByteSource {
  readonly name: string;
  size: number | undefined;
  #whole?: Transfer;
  #hasAnswered = false;

  constructor(
    private readonly url: string,
    private readonly onBytes: (bytes: number) => void,
  ) {
    this.name = /^https?:.*\/([^/]+)$/.exec(url.split(/[?#]/)[0])?.[1] ?? 'the baked file';
  }

  async readSome(start: number, end: number): Promise<Uint8Array> {
    const range = this.#whole ? undefined : await this.#readRange(start, end);
    if (range) return range;
    const whole = this.#whole ?? this.#keepWhole((await this.#request({})).transfer);
    try {
      return await whole.read(start, end);
    } catch (error) {
      if (this.#whole === whole) this.#whole = undefined;
      throw error;
    }
  }

  close(): void {
    this.#whole?.stop();
  }

  /** Nothing if the host can't serve it. */
  async #readRange(start: number, end: number): Promise<Uint8Array | undefined> {
    const ask = () => this.#request({ range: `bytes=${start}-${end - 1}` });
    // A browser reports a compressed range as it does a broken link. So if the first request fails
    // twice, the whole file is tried.
    const ignoreIfFirst = (error: unknown) => {
      if (this.#hasAnswered) throw error;
      return undefined;
    };
    const answer = (await ask().catch(ignoreIfFirst)) ?? (await ask().catch(ignoreIfFirst));
    if (!answer) return undefined;

    const { transfer, response } = answer;
    if (response.status === 200) {
      this.#keepWhole(transfer);
      return undefined;
    }
    try {
      if (response.status === 416) return new Uint8Array();
      const stated = /^bytes (\d+)-\d+\/(\d+)/.exec(response.headers.get('content-range') ?? '');
      const encoding = response.headers.get('content-encoding') ?? 'identity';
      if (encoding !== 'identity' || (stated && Number(stated[1]) !== start)) return undefined;
      this.size = stated ? Number(stated[2]) : undefined;
      // A byte more reads on to the body's end, which leaves the connection fit for use.
      return (await transfer.read(0, end - start + 1)).subarray(0, end - start);
    } finally {
      transfer.stop();
    }
  }

  /** Of requests that ran at once, the first goes on for all. */
  #keepWhole(transfer: Transfer): Transfer {
    if (this.#whole) transfer.stop();
    return (this.#whole ??= transfer);
  }

  async #request(headers: Record<string, string>) {
    const transfer = new Transfer(this.name, this.onBytes);
    const response = await transfer.start(this.url, headers);
    const { status } = response;
    this.#hasAnswered = true;
    if (response.ok || status === 416) return { transfer, response };
    transfer.stop();
    const message = `can't fetch ${this.name}: the host answered ${status}`;
    throw new RemoraError(CODES_BY_STATUS[status] ?? 'unavailable', message);
  }
}
