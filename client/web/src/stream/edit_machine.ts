// A client's edits on their way to a world, as a state machine with no socket or clock.
//
// One numbered batch is under way at a time. A batch whose call broke is in doubt. It is sent again
// under its number, but only once a new stream has shown that the server is still the one that may
// have applied it.
import {
  EditBatchSchema,
  type EditResult,
  type EditSchema,
} from '../generated/remora/v1/edit_pb.js';
import type { MessageInitShape } from '@bufbuild/protobuf';
import { RemoraError, type ClientState } from '../types.js';
import { encode } from './channel.js';
import { isLasting, overLimit, statusError } from './errors.js';

/** The protocol's limits. */
const MAX_EDITS = 10_000;
const MAX_BATCH_BYTES = 4 << 20;

/** The wait after a failed call doubles. Shorter presses on a rate limit; longer holds edits back. */
const SHORTEST_RETRY_MS = 20;
const LONGEST_RETRY_MS = 1000;
/**
 * A batch fails once the server has been away, or its calls have failed, for this long. Less gives
 * up during a restart; more applies an edit when its user has stopped expecting it.
 */
export const EDIT_PATIENCE_MS = 60_000;

export type StreamView = Pick<ClientState, 'connected' | 'error' | 'epoch' | 'connections'>;

export interface Outcome {
  /** With the epoch in which the result's revision counts. */
  resolve(result: EditResult, epoch: bigint): void;
  reject(error: RemoraError): void;
}

export type EditCommand = { send: Uint8Array } | 'restart-stream';

interface Job {
  bytes: Uint8Array;
  outcome: Outcome;
  addedAt: number;
  /** The stream as it was at the last call. */
  sentOn?: StreamView;
  /** The same for the last call that may have had its effect. */
  doubt?: StreamView;
  failure?: { error: RemoraError; since: number; retryAt: number; waitMs: number };
}

export class EditMachine {
  readonly #jobs: Job[] = [];
  #number = 0n;
  #calling = false;
  #stream: StreamView = { connected: false, epoch: 0n, connections: 0 };
  #awaySince = -Infinity;

  get isIdle(): boolean {
    return this.#jobs.length === 0;
  }

  /** Throws if the batch is malformed or too large. */
  add(edits: readonly MessageInitShape<typeof EditSchema>[], outcome: Outcome, now: number): void {
    if (edits.length > MAX_EDITS) throw overLimit(edits.length, 'edits', MAX_EDITS);
    const batch = { edits: [...edits], number: ++this.#number, waitForSave: true };
    const bytes = encode(EditBatchSchema, batch);
    if (bytes.length > MAX_BATCH_BYTES) {
      throw overLimit(bytes.length, 'bytes of edits', MAX_BATCH_BYTES);
    }
    this.#jobs.push({ bytes, outcome, addedAt: now });
  }

  /**
   * Call it after any other method, when the stream changes, and at `wakeTime`. A `send` must be
   * followed by `answer` or `fail`.
   */
  poll(stream: StreamView, now: number): EditCommand | undefined {
    if (this.#stream.connected && !stream.connected) this.#awaySince = now;
    this.#stream = stream;
    if (this.#calling) return undefined;
    for (let error; !this.isIdle && (error = this.#whyHopeless(this.#jobs[0], now));) {
      this.#reject(error);
    }
    const job = this.#jobs.at(0);
    if (!job || !stream.connected || now < (job.failure?.retryAt ?? now)) return undefined;
    // A stream may seem alive for a while after its server has gone.
    if (job.doubt?.connections === stream.connections) return 'restart-stream';
    this.#calling = true;
    job.sentOn = stream;
    return { send: job.bytes };
  }

  get wakeTime(): number {
    const job = this.#jobs.at(0);
    if (!job || this.#calling) return Infinity;
    return (this.#stream.connected && job.failure?.retryAt) || this.#deadline(job);
  }

  answer(result: EditResult): void {
    this.#calling = false;
    const [{ outcome, sentOn = this.#stream }] = this.#jobs.splice(0, 1);
    if (result.refusal) outcome.reject(statusError(result.refusal.code, result.refusal.message));
    else outcome.resolve(result, sentOn.epoch);
  }

  /** `sent` is false if the call failed before the batch left. */
  fail(error: RemoraError, sent: boolean, now: number): void {
    this.#calling = false;
    if (isLasting(error)) return this.#reject(error);
    const job = this.#jobs[0];
    if (sent && error.code !== 'resource-exhausted') job.doubt = job.sentOn;
    const { since = now, waitMs = SHORTEST_RETRY_MS / 2 } = job.failure ?? {};
    const longer = Math.min(2 * waitMs, LONGEST_RETRY_MS);
    job.failure = { error, since, retryAt: now + longer, waitMs: longer };
  }

  #deadline({ failure, addedAt }: Job): number {
    const away = this.#stream.connected ? Infinity : Math.max(this.#awaySince, addedAt);
    return Math.min(away, failure?.since ?? Infinity) + EDIT_PATIENCE_MS;
  }

  #whyHopeless(job: Job, now: number): RemoraError | undefined {
    const { epoch, error } = this.#stream;
    if (job.doubt && job.doubt.epoch !== epoch) {
      return new RemoraError('aborted', 'the server restarted while they were under way');
    }
    if (error && isLasting(error)) return error;
    if (now < this.#deadline(job)) return undefined;
    return error ?? job.failure?.error ?? new RemoraError('unavailable', 'the server is silent');
  }

  #reject({ code, message }: RemoraError): void {
    const [{ outcome, doubt }] = this.#jobs.splice(0, 1);
    outcome.reject(
      doubt
        ? new RemoraError('aborted', `the edits may or may not have been applied: ${message}`)
        : new RemoraError(code, message),
    );
  }
}
