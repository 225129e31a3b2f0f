// Sends this page's edits, one batch at a time, and keeps their undo history.
import { batch, computed, signal, type Signal } from '@preact/signals';
import type { Client, Edit } from '../../src/client.js';
import type { EditResult } from '../../src/generated/remora/v1/edit_pb.js';
import { RemoraError, type Code } from '../../src/types.js';
import { anticipated } from '../stage/anticipation.js';
import { complain, notify } from './notices.js';

/** What an edit of this case holds. */
export type Change<Case> = Extract<Edit['change'], { case: Case }>['value'];

interface Step {
  /** What Undo calls it. */
  name: string;
  edits: readonly Edit[];
  /** Steps that have the same name and gesture are one. */
  gesture?: number;
}

type History = Signal<readonly Step[]>;
type Server = Pick<Client, 'edit' | 'scene' | 'state' | 'addEventListener'>;

const hasCode = (error: unknown, code: Code) => error instanceof RemoraError && error.code === code;

function continues(step: Step, last: Step | undefined): last is Step {
  return step.gesture !== undefined && step.gesture === last?.gesture && step.name === last.name;
}

/** The same for edits that set the same values of the same thing. */
function shapeOf(edit: Edit): string {
  return JSON.stringify(edit, (key, value: unknown) =>
    typeof value === 'number' && key !== 'id' ? 0 : value,
  );
}

/** Takes back both. An undo names only what changed, so the first of a drag may not be enough. */
function joined(earlier: readonly Edit[], later: readonly Edit[]): Edit[] {
  const covered = new Set(earlier.map(shapeOf));
  return [...later.filter((edit) => !covered.has(shapeOf(edit))), ...earlier];
}

export class Editor {
  /** Steps that the server's scene does not show yet. `revision` comes with the answer. */
  readonly #pending = signal<readonly (Step & { revision?: bigint })[]>([]);
  readonly #served = signal<Client['scene']>(undefined);
  readonly #undos = signal<readonly Step[]>([]);
  readonly #redos = signal<readonly Step[]>([]);
  readonly #client: Server;
  #queue: Promise<unknown> = Promise.resolve();
  /** The last step in the queue, while it has not been sent. */
  #waiting: Step | undefined;
  #gesture = 0;
  /** Names the scene and the run of the server that the history is about. */
  #era = '';

  readonly pendingEdits = computed(() => this.#pending.value.flatMap((step) => step.edits));
  /** With the edits that are on their way. */
  readonly scene = computed(
    () => this.#served.value && anticipated(this.#served.value, this.pendingEdits.value),
  );
  readonly nextUndo = computed(() => this.#undos.value.at(-1)?.name);
  readonly nextRedo = computed(() => this.#redos.value.at(-1)?.name);

  constructor(client: Server) {
    this.#client = client;
    client.addEventListener('scene', () => this.#follow());
    client.addEventListener('state', () => this.#follow());
    this.#follow();
  }

  /** What is set from now on is another step of the history. */
  beginGesture(): void {
    this.#gesture++;
  }

  /** Sets values. Within a gesture, it replaces an unsent edit of this name, which set the same. */
  set(name: string, change: Edit['change']): void {
    const step = { name, edits: [{ change }], gesture: this.#gesture };
    if (continues(step, this.#waiting)) {
      this.#waiting.edits = step.edits;
      this.#pending.value = [...this.#pending.peek()];
    } else {
      void this.#submit(step);
    }
  }

  /** Any other edit. Resolves to the id of what it made, or to nothing if it was refused. */
  async apply(name: string, change: Edit['change']): Promise<number | undefined> {
    return (await this.#submit({ name, edits: [{ change }] }))?.ids[0];
  }

  undo(): Promise<void> {
    return this.#revert('Undo', this.#undos, this.#redos);
  }

  redo(): Promise<void> {
    return this.#revert('Redo', this.#redos, this.#undos);
  }

  #enqueue<T>(job: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(job);
    this.#queue = done;
    return done;
  }

  #submit(step: Step & { revision?: bigint }): Promise<EditResult | undefined> {
    this.#waiting = step;
    this.#pending.value = [...this.#pending.peek(), step];
    return this.#enqueue(async () => {
      if (this.#waiting === step) this.#waiting = undefined;
      // Its ids, and its undo's, would mean other things in a scene that has come since.
      const isCurrent = () => this.#pending.peek().includes(step);
      if (!isCurrent()) return undefined;
      try {
        const result = await this.#send(step.edits);
        step.revision = result.revision;
        if (isCurrent()) this.#remember({ ...step, edits: result.undo?.edits ?? [] });
        return result;
      } catch (error) {
        step.revision = 0n;
        const fate = hasCode(error, 'aborted') ? 'may not have been' : 'was not';
        complain(`“${step.name}” ${fate} applied`, error);
        return undefined;
      } finally {
        this.#follow();
      }
    });
  }

  #remember(undo: Step): void {
    if (undo.edits.length === 0) return;
    const undos = this.#undos.peek();
    const last = undos.at(-1);
    this.#undos.value = continues(undo, last)
      ? [...undos.slice(0, -1), { ...last, edits: joined(last.edits, undo.edits) }]
      : [...undos, undo];
    this.#redos.value = [];
  }

  #revert(verb: string, from: History, to: History): Promise<void> {
    this.#waiting = undefined;
    return this.#enqueue(async () => {
      const step = from.peek().at(-1);
      if (!step) return;
      try {
        const edits = (await this.#send(step.edits)).undo?.edits ?? [];
        // The history has lost the step if another scene has come since.
        if (!from.peek().includes(step)) return;
        if (edits.length > 0) to.value = [...to.peek(), { name: step.name, edits }];
        notify('news', `${verb}: ${step.name}`);
      } catch (error) {
        complain(`${verb} of “${step.name}” failed`, error);
        // One that never reached the server can be tried again. A refused one would block the rest.
        if (hasCode(error, 'unavailable')) return;
      }
      from.value = from.peek().filter((other) => other !== step);
    });
  }

  async #send(edits: readonly Edit[]): Promise<EditResult> {
    const result = await this.#client.edit(edits);
    if (result.saveError) {
      notify('warning', 'The server has the edit, but could not save it', [result.saveError]);
    }
    return result;
  }

  #follow(): void {
    const { scene, state } = this.#client;
    if (!scene) return;
    const era = `${state.epoch} ${scene.fingerprint.join()}`;
    batch(() => {
      this.#served.value = scene;
      if (era !== this.#era) {
        this.#era = era;
        this.#waiting = undefined;
        this.#pending.value = this.#undos.value = this.#redos.value = [];
      }
      const pending = this.#pending.peek();
      const left = pending.filter((step) => (step.revision ?? Infinity) > scene.revision);
      if (left.length < pending.length) this.#pending.value = left;
    });
  }
}
