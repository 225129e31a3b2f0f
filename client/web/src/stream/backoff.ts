// How long to wait before trying a server or a host again.

/**
 * The back-off grows by half with each failure. Shorter delays load a server that is starting;
 * longer ones keep users on old light.
 */
export const BACKOFF_MS = { shortest: 50, longest: 2000 };
/**
 * The same after an error that someone has to mend, such as an expired link in a forgotten tab.
 * Shorter fills the server's counts of refusals; longer is slow to find a world that has appeared.
 */
const LASTING_BACKOFF_MS = { shortest: 2000, longest: 30_000 };

export class Backoff {
  #ms = 0;

  constructor(private readonly random: () => number = Math.random) {}

  /** The milliseconds to wait after a further failure. */
  next(isLasting: boolean): number {
    const { shortest, longest } = isLasting ? LASTING_BACKOFF_MS : BACKOFF_MS;
    this.#ms = Math.min(Math.max(1.5 * this.#ms, shortest), longest);
    // Clients that lost a server together should not all come back together.
    return this.#ms * (1 - this.random() / 2);
  }

  reset(): void {
    this.#ms = 0;
  }
}
