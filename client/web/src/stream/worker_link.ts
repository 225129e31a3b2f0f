// The main thread's end of a client's worker.
import { RemoraError } from '../types.js';
import type { Argument, FromWorker, Method, Note, Report, Result, ToWorker } from './bridge.js';
import { toRemoraError } from './errors.js';
import type { Settings } from './settings.js';

interface Pending {
  resolve(result: unknown): void;
  reject(error: RemoraError): void;
  onNote?(note: unknown): void;
}

export class WorkerLink {
  /** The number of the last request. */
  lastId = 0;
  /** Why the worker has ended, if it has. */
  ending?: RemoraError;
  readonly #pending = new Map<number, Pending>();

  constructor(
    private readonly worker: Worker,
    settings: Settings,
    private readonly listener: { report(report: Report): void; ended(why: RemoraError): void },
  ) {
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.#receive(data);
    // Only a worker that can't be fetched fires an event with no message.
    worker.onerror = ({ message = 'worker.js could not be loaded from beside the library' }) =>
      this.end(new RemoraError('internal', `the client's worker failed: ${message}`));
    worker.postMessage(settings satisfies ToWorker);
  }

  /** For a method that returns nothing. */
  tell<M extends Method>(method: M, argument: Argument<M>, transfer: Transferable[] = []): void {
    try {
      this.worker.postMessage(
        { id: this.lastId + 1, method, argument } satisfies ToWorker,
        transfer,
      );
    } catch (thrown) {
      throw toRemoraError(thrown, 'invalid-argument', `${method} takes only plain data`);
    }
    this.lastId++;
  }

  /** Throws at once if the request can't be made. */
  ask<M extends Method>(
    method: M,
    argument: Argument<M>,
    onNote?: (note: Note<M>) => void,
  ): Promise<Result<M>> {
    if (this.ending) throw this.ending;
    this.tell(method, argument);
    return new Promise((resolve, reject) => {
      this.#pending.set(this.lastId, { resolve, reject, onNote });
    });
  }

  end(why: RemoraError): void {
    if (this.ending) return;
    this.ending = why;
    this.worker.terminate();
    for (const pending of this.#pending.values()) pending.reject(why);
    this.#pending.clear();
    this.listener.ended(why);
  }

  #receive(message: FromWorker): void {
    if (this.ending) return;
    if ('state' in message) return this.listener.report(message);
    const pending = this.#pending.get(message.id);
    if ('note' in message) return pending?.onNote?.(message.note);
    this.#pending.delete(message.id);
    if ('result' in message) return pending?.resolve(message.result);
    const error = new RemoraError(message.failure.code, message.failure.message);
    // No promise carries a failure to start, or that of a `tell`, and neither may pass unseen.
    if (pending) pending.reject(error);
    else this.end(error);
  }
}
