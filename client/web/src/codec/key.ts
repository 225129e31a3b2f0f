// Keys, as remora_key.glsl lays them out. A cell's is two words, and a probe's is one bigint.
import { AIR, COORDINATE_LIMIT, type Triple } from './maths.js';

export function lowKeyWord(x: number, y: number): number {
  return (x + COORDINATE_LIMIT) | ((y + COORDINATE_LIMIT) << 18);
}

/** Of a cell's first part. */
export function highKeyWord(y: number, z: number, level: number, facing: number): number {
  const place = ((y + COORDINATE_LIMIT) >> 14) | ((z + COORDINATE_LIMIT) << 4);
  return place | (level << 22) | (facing << 26) | (1 << 31);
}

/** Zero beyond the lattice. */
export function probeKey(x: number, y: number, z: number, level: number): bigint {
  if (Math.min(x, y, z) < -COORDINATE_LIMIT || Math.max(x, y, z) >= COORDINATE_LIMIT) return 0n;
  return BigInt(lowKeyWord(x, y) >>> 0) | (BigInt(highKeyWord(y, z, level, AIR) >>> 0) << 32n);
}

export function keyCell(key: bigint): Triple {
  const at = (shift: bigint) => Number((key >> shift) & 0x3ffffn) - COORDINATE_LIMIT;
  return [at(0n), at(18n), at(36n)];
}

export function keyLevel(key: bigint): number {
  return Number((key >> 54n) & 15n);
}

export function isProbeKey(key: bigint): boolean {
  return key === probeKey(...keyCell(key), keyLevel(key));
}
