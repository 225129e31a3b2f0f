// Automatic exposure and the false-colour scale, by the rules of the native preview.
import { MathUtils } from 'three';
import { sameNumbers } from './maths.js';

// A meter's calibration: what reads as EV 0 at ISO 100.
const AT_EV_ZERO = { nits: 0.125, lux: 2.5 };
const MIDDLE_GREY = 0.18;

// These are as in the native preview, whose appearance.cc says what each does.
const DARKEST = 1e-5;
const EXPOSURE_PERCENTILES = [10, 80] as const;
const LUX_PERCENTILES = [5, 99] as const;
const MAX_LUX_DECADES = 6;
const LUX_OVERSHOOT_DECADES = 0.1;

// The time constant of adaptation. Longer lags behind the camera, and shorter flickers.
const ADAPTATION_S = 0.3;
// Adaptation ends this near to its goal. Larger ends with a jump, and smaller draws for longer.
const STEADY_STOPS = 0.02;

/** The false colours from low to high, sRGB-encoded. */
export const PALETTE = [
  [0.07, 0.04, 0.25],
  [0.16, 0.25, 0.72],
  [0.1, 0.58, 0.85],
  [0.15, 0.76, 0.55],
  [0.62, 0.85, 0.22],
  [0.99, 0.76, 0.15],
  [0.95, 0.36, 0.14],
  [1, 0.9, 0.88],
] as const;

/** What a picture's pixels hold. */
export type Unit = keyof typeof AT_EV_ZERO;
/** The ends of the false-colour scale, as powers of ten. */
export type Decades = readonly [low: number, high: number];
/** The colours of the mode `lux`, for a legend. They are CSS colours, by ascending lux. */
export type LuxScale = readonly { lux: number; color: string }[];

/** Base 2 logarithms of luminance, on a grid over the picture. They count all light, shown or not. */
export interface Readings {
  /** In the picture's unit. */
  brightness: Float32Array;
  lux: Float32Array;
}

/** Those that are not black, in order, and the places of two percentiles among them. */
function ranked(
  stops: Float32Array,
  percentiles: readonly [number, number],
): [sorted: Float32Array, low: number, high: number] {
  const sorted = stops.filter((value) => value > Math.log2(DARKEST)).sort();
  const [low, high] = percentiles.map((percent) => Math.floor((sorted.length * percent) / 100));
  return [sorted, low, high];
}

/** The exposure value at ISO 100. Undefined if all is black. */
export function meterExposure(stops: Float32Array, unit: Unit): number | undefined {
  const [sorted, low, high] = ranked(stops, EXPOSURE_PERCENTILES);
  if (sorted.length === 0) return undefined;
  const sum = sorted.subarray(low, high + 1).reduce((a, b) => a + b, 0);
  return sum / (high - low + 1) - Math.log2(AT_EV_ZERO[unit]);
}

/** The decades that span nearly all the surfaces' light. Undefined if all is black. */
export function meterDecades(luxStops: Float32Array): Decades | undefined {
  const [sorted, low, high] = ranked(luxStops, LUX_PERCENTILES);
  if (sorted.length === 0) return undefined;
  const top = Math.ceil(sorted[high] * Math.log10(2) - LUX_OVERSHOOT_DECADES);
  const bottom = Math.floor(sorted[low] * Math.log10(2));
  return [MathUtils.clamp(bottom, top - MAX_LUX_DECADES, top - 1), top];
}

export function luxScaleOf([low, high]: Decades): LuxScale {
  return PALETTE.map((rgb, i) => ({
    lux: 10 ** MathUtils.lerp(low, high, i / (PALETTE.length - 1)),
    color: `rgb(${rgb.map((channel) => Math.round(255 * channel)).join(' ')})`,
  }));
}

/** Turns readings into an exposure that adapts smoothly, and into a false-colour scale. */
export class LightMeter {
  hasRead = false;
  decades: Decades = [0, 5];
  ev?: number;
  private goal?: number;

  get steady(): boolean {
    return this.goal === this.ev;
  }

  /** The factor that takes what the meter reads to middle grey. */
  factor(unit: Unit): number {
    return MIDDLE_GREY / (AT_EV_ZERO[unit] * 2 ** (this.ev ?? 0));
  }

  /** The first exposure is taken at once, and even if it is not `automatic`. */
  take(
    readings: Readings,
    unit: Unit,
    automatic: boolean,
  ): { exposureJumped: boolean; scaleChanged: boolean } {
    const { ev, decades } = this;
    this.hasRead = true;
    if (automatic || ev === undefined) this.goal = meterExposure(readings.brightness, unit) ?? ev;
    this.ev ??= this.goal;
    this.decades = meterDecades(readings.lux) ?? decades;
    return { exposureJumped: this.ev !== ev, scaleChanged: !sameNumbers(this.decades, decades) };
  }

  /** Stops adapting. */
  hold(): void {
    this.goal = this.ev;
  }

  /** Returns whether the exposure has moved. */
  adapt(seconds: number): boolean {
    if (this.goal === undefined || this.ev === undefined || this.steady) return false;
    const left = (this.goal - this.ev) * Math.exp(-seconds / ADAPTATION_S);
    this.ev = Math.abs(left) < STEADY_STOPS ? this.goal : this.goal - left;
    return true;
  }
}
