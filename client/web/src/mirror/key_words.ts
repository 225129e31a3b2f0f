// A key as the two words that shaders have of it.

export function splitKey(key: bigint): [low: number, high: number] {
  return [Number(key & 0xffffffffn), Number(key >> 32n)];
}

export function joinKey(low: number, high: number): bigint {
  return BigInt(low) | (BigInt(high) << 32n);
}

/** RemoraHash, as a signed number. */
export function hashKey(low: number, high: number): number {
  let h = Math.imul(low, 0x9e3779b1);
  h = Math.imul(h ^ (h >>> 15) ^ high, 0x85ebca6b);
  h = Math.imul(h ^ (h >>> 13), 0xc2b2ae35);
  return h ^ (h >>> 16);
}
