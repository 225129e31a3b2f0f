// The shaders' constants and small functions that the worker needs too.

export const LEVELS = 16;
/** A cell's coordinates lie in [-limit, limit). */
export const COORDINATE_LIMIT = 1 << 17;

// The facings after +x, -x, +y, -y, +z and -z.
export const AIR = 6;
export const TINT = 7;

// A cell's flags.
export const CONFIDENCE_MASK = 7;
export const SETTLED = 7;
export const NEXT_PART = 8;
export const PRESENT = 16;
export const FINER = 32;

export type Triple = [x: number, y: number, z: number];

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

/** Wraps to a signed number of 16 bits. */
export function toInt16(value: number): number {
  return (value << 16) >> 16;
}

export function luminanceOf(r: number, g: number, b: number): number {
  return 0.25 * (r + b) + 0.5 * g;
}

const float = new Float32Array(1);
const floatWord = new Int32Array(float.buffer);

export function floatBits(value: number): number {
  float[0] = value;
  return floatWord[0];
}

/** Rounds ties away from zero, as the native client does. */
function halfBits(value: number): number {
  const bits = floatBits(value);
  const sign = (bits >>> 16) & 0x8000;
  const exponent = ((bits >>> 23) & 255) - 112;
  const fraction = bits & 0x7fffff;
  if (exponent < -10) return sign;
  const scaled =
    exponent > 0 ? (exponent << 23) | fraction : (fraction | 0x800000) >> (1 - exponent);
  return sign | Math.min((scaled + 0x1000) >> 13, 0x7c00);
}

/** GLSL's `packHalf2x16`. */
export function packHalves(low: number, high: number): number {
  return halfBits(low) | (halfBits(high) << 16);
}
