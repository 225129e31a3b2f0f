// Decides when to draw, and what each frame is: a quick one while things change, and then the
// samples of a sharp, anti-aliased picture.

// By rising urgency. `view` is what the user does and waits for, and the others come by themselves.
const CHANGES = ['exposure', 'light', 'view'] as const;
export type Change = (typeof CHANGES)[number];

// A frame should take no longer after each kind of change. Longer lags, and shorter blurs.
const BUDGET_MS = { view: 40, light: 300 };
// A changing picture is the mean of about this many frames. More smear it, and fewer shimmer.
const HISTORY: Record<Change, number> = { view: 4, light: 8, exposure: 4 };
// Slower frames stand alone, since a mean of them would trail visibly. Lower aliases more often.
const SLOW_MS = 100;
// The shares of the full width that a frame may have. A lower end gets too blurred to steer by.
const SCALES = [1, 0.8, 0.6, 0.45, 0.33, 0.25];
// Things have come to rest after this long. Longer stays blurred, and shorter stalls a slow drag.
const REST_MS = 200;
// With this many samples to come, the mean of older frames counts as the first, so that edges don't
// flash when refining begins. Fewer would not wash its errors out.
const SAMPLES_TO_BUILD_ON = 16;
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
  /**
   * Its readings are news. Those of a finished picture differ only by their jitter, which must not
   * set the exposure moving again.
   */
  metered: boolean;
}

export class Pacer {
  private change?: Change = 'view';
  private changedMs = -Infinity;
  private movedMs = -Infinity;
  private last?: FramePlan;
  /** The samples of the picture as it is now, at full size. */
  private count = 0;
  /** A frame of full size has been metered since the view or the light changed. */
  private metered = false;
  /** For each frame on the GPU: when it was sent, and how many the GPU then had. */
  private readonly sent: { atMs: number; frames: number }[] = [];
  private endedMs = -Infinity;
  private readonly costsMs: number[] = [];

  /** A picture at rest is the mean of `samples` frames. */
  constructor(private readonly samples: number) {}

  /** The GPU should get no frame now. Frames that queue up would show the user's moves late. */
  get busy(): boolean {
    return this.sent.length >= (this.msAt(this.last?.scale ?? 1) < SLOW_MS ? 2 : 1);
  }

  /** The picture needs no more frames, and the GPU has ended them. */
  get finished(): boolean {
    return !this.change && this.count >= this.samples && this.sent.length === 0;
  }

  note(change: Change, nowMs: number): void {
    this.change = CHANGES.findLast((kind) => kind === change || kind === this.change);
    if (change === 'exposure') return;
    this.changedMs = nowMs;
    if (change === 'view') this.movedMs = nowMs;
    this.metered = false;
  }

  /** The next frame takes nothing from those before. */
  forgetPicture(): void {
    this.change ??= 'light';
    this.last = undefined;
  }

  /** Undefined if there is nothing to draw now. Call `ended` for each plan. */
  next(nowMs: number): FramePlan | undefined {
    const change = nowMs - this.movedMs < REST_MS && this.change ? 'view' : this.change;
    const lastMs = this.last ? this.msAt(this.last.scale) : 0;
    // A slow GPU may be the CPU, which the light's own work needs too.
    if (change === 'light' && lastMs > SLOW_MS && nowMs - this.endedMs < lastMs) return undefined;
    if (change) return this.send(this.changing(change), nowMs);
    const waits = this.last?.scale !== 1 && nowMs - this.changedMs < REST_MS;
    return waits || this.count >= this.samples ? undefined : this.send(this.refining(), nowMs);
  }

  /** The frames that finish the picture now, however long they take. */
  *finish(nowMs: number): Generator<FramePlan> {
    if (this.change) [this.change, this.count] = [undefined, 0];
    while (this.count < this.samples) yield this.send(this.refining(), nowMs);
  }

  /** The GPU has ended the oldest frame that it had. */
  ended(plan: FramePlan, nowMs: number): void {
    const { atMs = nowMs, frames = 1 } = this.sent.shift() ?? {};
    // A browser may report several frames at once, so the time between reports says nothing.
    const ms = (nowMs - atMs) / frames;
    this.endedMs = nowMs;
    if (this.costsMs.push(ms / plan.scale ** 2) > TIMED_FRAMES) this.costsMs.shift();
  }

  /** Until frames have been timed, they are taken to be slow. */
  private msAt(scale: number): number {
    const median = [...this.costsMs].sort((a, b) => a - b).at(this.costsMs.length >> 1);
    return (median ?? BUDGET_MS.light) * scale ** 2;
  }

  private scaleFor(change: Change): number {
    if (change === 'exposure') return this.last?.scale ?? this.scaleFor('light');
    return SCALES.find((scale) => this.msAt(scale) <= BUDGET_MS[change]) ?? Math.min(...SCALES);
  }

  private changing(change: Change): Omit<FramePlan, 'metered'> {
    const scale = this.scaleFor(change);
    const before = this.msAt(scale) < SLOW_MS ? this.last : undefined;
    const [sample, weight] = before ? [before.sample + 1, 1 / HISTORY[change]] : [0, 1];
    this.change = undefined;
    this.count = scale === 1 && (!before || this.samples >= SAMPLES_TO_BUILD_ON) ? 1 : 0;
    return { scale, sample, weight, stale: true };
  }

  private refining(): Omit<FramePlan, 'metered'> {
    const sample = this.count++;
    return { scale: 1, sample, weight: 1 / this.count, stale: false };
  }

  private send(frame: Omit<FramePlan, 'metered'>, nowMs: number): FramePlan {
    this.last = { ...frame, metered: !this.metered };
    this.metered ||= frame.scale === 1;
    this.sent.push({ atMs: nowMs, frames: this.sent.length + 1 });
    return this.last;
  }
}
