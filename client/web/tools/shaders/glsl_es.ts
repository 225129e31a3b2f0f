// The look-ups in GLSL ES 3.00.
import { compact } from './source.js';

// ES 3.00 has no findLSB. The lowest bit alone is a power of two, whose float has it as its exponent.
const FIND_LSB = `int RemoraFindLsb(uint bits) {
  return (floatBitsToInt(float(bits & (~bits + 1u))) >> 23) - 127;
}`;

export function toGlslEs(source: string): string {
  return compact(`${FIND_LSB}\n${source.replaceAll('findLSB', 'RemoraFindLsb')}`);
}
