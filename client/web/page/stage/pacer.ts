// Decides what each frame is: a quick one while things change, and then the samples of a sharp,
// anti-aliased picture.

/** `view` is what the user does and waits for. `light` is what arrives or adapts by itself. */
export type Change = 'view' | 'light';

// A frame should take no longer after each kind of change. Longer lags, and shorter blurs.
const BUDGET_MS: Record<Change, number> = { view: 40, light: 300 };
// A changing picture is the mean of about this many frames. More smear it, and fewer shimmer.
const HISTORY: Record<Change, number> = { view: 4, light: 8 };
// Slower frames stand alone, since a mean of them would trail visibly. Lower aliases more often.
const SLOW_MS = 100;
// The shares of the full width that a frame may have. A lower end gets too blurred to steer by.
const SCALES = [1, 0.8, 0.6, 0.45, 0.33, 0.25];
// A view has come to rest after this long. Longer stays blurred, and shorter stalls a slow drag.
const REST_MS = 200;
// A picture at rest gets the samples that fit this time, within these counts. More keep the device
// busy for longer, and fewer leave jagged edges and grain in soft shadows.
const REFINING_MS = 2000;
const [FEWEST_SAMPLES, MOST_SAMPLES] = [4, 32];
// A frame's cost is the median of this many. More react late, and fewer react to every stall.
const TIMED_FRAMES = 3;

export interface FramePlan {
  scale: number;
  /** Its place in the sequence of jitters. */
  sample: number;
  /** Its share in the picture. The rest is the picture so far. */
  weight: number;
  /** That shows another view or other light. */
  stale: boolean;
}

export class Pacer {
  private change?: Change = 'view';
  private movedAt = -Infinity;
  private last: FramePlan = { scale: 0, sample: 0, weight: 1, stale: true };
  /** The samples of the picture as it is now, at full size. */
  private count = 0;
  private readonly costsMs: number[] = [];

  /** What a frame of full size takes. Until that is known, it is taken to be slow. */
  private get costMs(): number {
    return [...this.costsMs].sort((a, b) => a - b)[this.costsMs.length >> 1] ?? BUDGET_MS.light;
  }

  get samples(): number {
    return Math.min(Math.max(Math.floor(REFINING_MS / this.costMs), FEWEST_SAMPLES), MOST_SAMPLES);
  }

  get finished(): boolean {
    return !this.change && this.count >= this.samples;
  }

  /** A second frame may start before the GPU has ended the first. */
  get isFast(): boolean {
    return this.costMs * this.last.scale ** 2 < SLOW_MS;
  }

  note(change: Change, nowMs: number): void {
    if (change === 'view') this.movedAt = nowMs;
    if (this.change !== 'view') this.change = change;
  }

  /** The next frame takes nothing from those before. */
  forgetPicture(): void {
    this.change ??= 'light';
    this.last = { ...this.last, scale: 0 };
  }

  timed(plan: FramePlan, ms: number): void {
    if (this.costsMs.push(ms / plan.scale ** 2) > TIMED_FRAMES) this.costsMs.shift();
  }

  /** Undefined if there is nothing to draw now. */
  next(nowMs: number): FramePlan | undefined {
    const moving = this.change === 'view' || nowMs - this.movedAt < REST_MS;
    if (this.change) return this.changing(moving ? 'view' : 'light');
    return this.finished || (moving && this.last.scale < 1) ? undefined : this.refining();
  }

  /** The frames that finish the picture now, however long they take. */
  *finish(): Generator<FramePlan> {
    if (this.change) [this.change, this.count] = [undefined, 0];
    while (!this.finished) yield this.refining();
  }

  private changing(change: Change): FramePlan {
    const msAt = (scale: number): number => this.costMs * scale ** 2;
    const scale = SCALES.find((s) => msAt(s) <= BUDGET_MS[change]) ?? Math.min(...SCALES);
    const alone = msAt(scale) > SLOW_MS || this.last.scale === 0;
    const [sample, weight] = alone ? [0, 1] : [this.last.sample + 1, 1 / HISTORY[change]];
    this.change = undefined;
    // What went before counts as one sample, so that edges don't flash when refining begins.
    this.count = scale === 1 && (alone || this.samples === MOST_SAMPLES) ? 1 : 0;
    return (this.last = { scale, sample, weight, stale: true });
  }

  private refining(): FramePlan {
    const sample = this.count++;
    return (this.last = { scale: 1, sample, weight: 1 / this.count, stale: false });
  }
}
