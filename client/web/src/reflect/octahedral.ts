// The texels of a probe's octahedral maps.
import type { Triple } from '../codec/maths.js';

export function dot(a: Triple, b: Triple): number {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

export function normalize([x, y, z]: Triple): Triple {
  const length = Math.sqrt(x * x + y * y + z * z);
  return [x / length, y / length, z / length];
}

/** Of the middle of a texel, in a map of that size: `RemoraProbeDirection`. */
export function texelDirection(texel: number, size: number): Triple {
  const x = (2 * (texel % size) + 1) / size - 1;
  const y = (2 * Math.floor(texel / size) + 1) / size - 1;
  const z = 1 - Math.abs(x) - Math.abs(y);
  const fold = Math.max(-z, 0);
  return normalize([x + (x < 0 ? fold : -fold), y + (y < 0 ? fold : -fold), z]);
}

/** The solid angle of the texel at a unit direction. */
export function texelSteradians([x, y, z]: Triple, size: number): number {
  const stretch = Math.abs(x) + Math.abs(y) + Math.abs(z);
  return (4 * stretch * stretch * stretch) / (size * size);
}
