// From a camera's positions to the view that a client wants.
import type { Client } from '../client.js';
import type { Vec3, View } from '../types.js';

/** The velocity follows over this time. Shorter passes on the frames' jitter; longer lags in turns. */
const SMOOTHING_S = 0.1;
/**
 * A camera that has not moved for this long, or for two of its last steps, is at rest. Shorter takes
 * a late frame for a stop, and longer delays the finer cells that a view at rest gets.
 */
const REST_AFTER_S = 0.25;
/** A later step is a fresh start. Shorter gives slow pages no speed; longer slows a start's. */
const LONGEST_STEP_S = 1;
/** A faster step is a cut, in m/s. Lower takes a vehicle for cuts; higher looks ahead of a cut. */
const CUT_SPEED = 100;

const STILL: Vec3 = { x: 0, y: 0, z: 0 };

function each(value: (axis: keyof Vec3) => number): Vec3 {
  return { x: value('x'), y: value('y'), z: value('z') };
}

function same(a: Vec3, b: Vec3): boolean {
  return a.x === b.x && a.y === b.y && a.z === b.z;
}

export class ViewTracker {
  readonly #client: Pick<Client, 'setViews'>;
  #view?: Required<View>;
  #movedAtS = -Infinity;
  #restsAtS = -Infinity;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(client: Pick<Client, 'setViews'>) {
    this.#client = client;
  }

  /** Tells the client if anything has changed. Rest is reported even if no further call comes. */
  track(position: Vec3, forward: Vec3, resolutionScale: number): void {
    const last = this.#view;
    const moved = last !== undefined && !same(position, last.position);
    if (last && !moved && same(forward, last.forward) && resolutionScale === last.resolutionScale) {
      return;
    }
    this.#send({
      position: each((axis) => position[axis]),
      forward: each((axis) => forward[axis]),
      velocity: moved ? this.#step(last, position) : (last?.velocity ?? STILL),
      resolutionScale,
    });
  }

  dispose(): void {
    clearTimeout(this.#timer);
  }

  /** Returns the velocity after a step to `position`. */
  #step(last: Required<View>, position: Vec3): Vec3 {
    const nowS = performance.now() / 1000;
    const stepS = nowS - this.#movedAtS;
    const wasMoving = stepS < LONGEST_STEP_S;
    this.#movedAtS = nowS;
    this.#restsAtS = nowS + (wasMoving ? Math.max(REST_AFTER_S, 2 * stepS) : REST_AFTER_S);
    this.#timer ??= setTimeout(this.#checkRest, 1000 * REST_AFTER_S);
    // Nobody knows when a first step began, and a coarse clock may give two steps the same time.
    if (!wasMoving) return STILL;
    if (stepS === 0) return last.velocity;

    const speed = each((axis) => (position[axis] - last.position[axis]) / stepS);
    // Written so that a position that is no number is a cut too, and does not stay in the velocity.
    if (!(Math.hypot(speed.x, speed.y, speed.z) <= CUT_SPEED)) return STILL;
    const kept = Math.exp(-stepS / SMOOTHING_S);
    return each((axis) => kept * last.velocity[axis] + (1 - kept) * speed[axis]);
  }

  readonly #checkRest = (): void => {
    const leftMs = 1000 * this.#restsAtS - performance.now();
    this.#timer = leftMs > 0 ? setTimeout(this.#checkRest, leftMs) : undefined;
    if (leftMs > 0 || !this.#view || same(this.#view.velocity, STILL)) return;
    this.#send({ ...this.#view, velocity: STILL });
  };

  #send(view: Required<View>): void {
    this.#view = view;
    this.#client.setViews([view]);
  }
}
