// The main thread's end of a feed.
import type { Batch, Delivery, Request } from './messages.js';

export class FeedLink {
  /** It waits for the next frame. */
  batch?: Batch;
  /** The feed had nothing more when it answered the request of this serial. */
  #drainedAt = 0;
  #drainedByBatch = 0;
  #serial = 0;
  readonly #port: MessagePort;

  /** `onDelivery` is called when a batch has come, and when the feed has none to send or has ended. */
  constructor(
    port: MessagePort,
    readonly ended: AbortSignal,
    onDelivery: () => void,
  ) {
    ended.addEventListener('abort', onDelivery);
    this.#port = port;
    port.onmessage = ({ data: { heard, batch, more } }: MessageEvent<Delivery>) => {
      if (batch) {
        this.batch = batch;
        this.#drainedByBatch = more ? 0 : heard;
      } else if (more) {
        this.ask();
      } else {
        this.#drainedAt = heard;
      }
      onDelivery();
    };
    this.ask();
  }

  /** Whether all has been applied that the feed had when it got a request, by default the last. */
  drained(serial = this.#serial): boolean {
    return this.#drainedAt >= serial;
  }

  /** Returns the request's serial. */
  ask(spent?: Request['spent']): number {
    const request: Request = { serial: ++this.#serial, spent };
    this.#port.postMessage(request, spent ? [spent.buffer] : []);
    return request.serial;
  }

  /** The batch has been applied. */
  release(): void {
    if (!this.batch) return;
    this.#drainedAt = Math.max(this.#drainedAt, this.#drainedByBatch);
    this.ask(this.batch.writes);
    this.batch = undefined;
  }

  close(): void {
    this.#port.onmessage = null;
    this.#port.close();
  }
}
