// Tells the main thread of a session's state: at once when something happens, but seldom when only
// the counts move.
import type { Report } from './bridge.js';
import type { Session } from './session.js';

/** Shorter costs the main thread more events; longer makes a progress bar jump. */
export const COUNTS_INTERVAL_MS = 100;

export class Reporter {
  /** The last request that the session has been given. */
  after = 0;
  #told: unknown[] = [];
  #scene: Session['scene'];
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly post: (report: Report) => void) {}

  update(session: Pick<Session, 'state' | 'scene'>, countsAreDue = false): void {
    const { state, scene } = session;
    const { connected, error, lattice, settled } = state;
    const news = [connected, error?.message, lattice, scene, settled && this.after];
    if (!countsAreDue && news.every((fact, i) => fact === this.#told[i])) {
      this.#timer ??= setTimeout(() => this.update(session, true), COUNTS_INTERVAL_MS);
      return;
    }
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.post({
      state: { ...state, error: error && { code: error.code, message: error.message } },
      after: this.after,
      scene: scene === this.#scene ? undefined : scene,
    });
    this.#told = news;
    this.#scene = scene;
  }
}
