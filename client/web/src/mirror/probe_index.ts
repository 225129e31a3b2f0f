// The words that lead a shader from a point to the probes around it: see remora_probe_buffer.glsl.
import { keyCell, keyLevel, probeKey } from '../codec/key.js';
import { hashKey, splitKey } from './key_words.js';
import { CUBE_WORDS, cubeEntries, firstMapWord, PROBE_INDEX_WORDS } from './layout.js';
import type { ShadedProbe } from './source.js';

/** A probe's word in the index has its weight in the top byte. */
export function slotWord(probe: ShadedProbe | undefined, weight: number): number {
  return probe ? probe.place | (weight << 24) : 0;
}

/** For the probe in each slot. No key may be there twice. It leaves the slots' own words zero. */
export function makeProbeIndex(slots: readonly (ShadedProbe | undefined)[]): Uint32Array {
  const cubes = new Map<bigint, Uint16Array>();
  let levels = 0;
  slots.forEach((probe, slot) => {
    if (!probe) return;
    const level = keyLevel(probe.key);
    const [x, y, z] = keyCell(probe.key);
    levels |= 1 << level;
    for (let corner = 0; corner < 8; corner++) {
      const cube = probeKey(x - (corner & 1), y - ((corner >> 1) & 1), z - (corner >> 2), level);
      if (cube === 0n) continue;
      const numbers = cubes.get(cube) ?? new Uint16Array(8);
      numbers[corner] = slot + 1;
      cubes.set(cube, numbers);
    }
  });

  const entries = cubeEntries(cubes.size);
  const table = PROBE_INDEX_WORDS + slots.length;
  const words = new Uint32Array(table + entries * CUBE_WORDS);
  words.set([entries - 1, levels, table, firstMapWord(slots.length)]);
  const wordOf = (entry: number) => table + (entry & (entries - 1)) * CUBE_WORDS;
  for (const [cube, numbers] of cubes) {
    const [low, high] = splitKey(cube);
    let entry = hashKey(low, high);
    while (words[wordOf(entry) + 1] !== 0) entry++;
    words.set([low, high, ...new Uint32Array(numbers.buffer)], wordOf(entry));
  }
  return words;
}
