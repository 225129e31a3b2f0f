import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { keyCell, keyLevel, probeKey } from '../../src/codec/key.js';
import { Image } from '../../src/mirror/image.js';
import { hashKey, splitKey } from '../../src/mirror/key_words.js';
import { CUBE_WORDS, Layout, PROBE_INDEX_WORDS, PROBE_WORDS } from '../../src/mirror/layout.js';
import { ProbeSlots } from '../../src/mirror/probe_slots.js';
import type { ShadedProbe } from '../../src/mirror/source.js';

const layout = new Layout(1024, 16);

function probeAt(x: number, mark = 1): ShadedProbe {
  const words = new Uint32Array(PROBE_WORDS);
  words[0] = words[PROBE_WORDS - 1] = 100 * mark + x;
  return { key: probeKey(x % 5, -2, x >> 3, x % 3), place: 0x102030 + x, words };
}

/** What a shader finds of a probe from one of the eight cubes that it is a corner of. */
function find(image: Image, { key }: ShadedProbe, corner = 0) {
  const words = image.words.subarray(layout.probesAt);
  if (!(words[1] & (1 << keyLevel(key)))) return undefined;
  const [x, y, z] = keyCell(key).map((index, axis) => index - ((corner >> axis) & 1));
  const [low, high] = splitKey(probeKey(x, y, z, keyLevel(key)));
  for (let entry = hashKey(low, high); ; entry++) {
    const at = words[2] + (entry & words[0]) * CUBE_WORDS;
    if (words[at + 1] === 0) return undefined;
    if (words[at] !== low || words[at + 1] !== high) continue;
    const slot = ((words[at + 2 + (corner >> 1)] >>> (16 * (corner & 1))) & 0xffff) - 1;
    if (slot < 0) return undefined;
    const bytes = words[PROBE_INDEX_WORDS + slot];
    const maps = words.subarray(words[3] + slot * PROBE_WORDS);
    return {
      place: bytes & 0xffffff,
      weight: bytes >>> 24,
      ends: [maps[0], maps[PROBE_WORDS - 1]],
    };
  }
}

function makeSlots() {
  const image = new Image(layout.rows);
  return { image, slots: new ProbeSlots(image, layout) };
}

test('a probe fades in and out over 17 frames, and a changed one does not fade', () => {
  const { image, slots } = makeSlots();
  const weights = (probes: ShadedProbe[]) => {
    const seen = [];
    do {
      slots.advance(probes, 4);
      seen.push(find(image, probeAt(0))?.weight ?? 0);
    } while (!slots.upToDate);
    return seen;
  };
  const rising = Array.from({ length: 17 }, (_, i) => 15 * (i + 1));
  assert.deepEqual(weights([probeAt(0)]), rising);
  assert.deepEqual(weights([probeAt(0, 2)]), [255]);
  assert.deepEqual(find(image, probeAt(0))?.ends, [200, 200]);
  assert.deepEqual(
    weights([]),
    rising.map((weight) => 255 - weight),
  );
});

test('a frame uploads no more probes than it may', () => {
  const { image, slots } = makeSlots();
  const probes = [0, 1, 2, 3, 4].map((x) => probeAt(x));
  const counts = [1, 2, 3].map(() => {
    slots.advance(probes, 2);
    return probes.filter((probe) => find(image, probe)).length;
  });
  assert.deepEqual(counts, [2, 4, 5]);
});

test('after any sets of probes, shaders find just the last, from each cube around them', () => {
  const all = Array.from({ length: 40 }, (_, x) => [probeAt(x), probeAt(x, 2)]);
  const set = fc.uniqueArray(fc.tuple(fc.nat(39), fc.nat(1)), {
    selector: ([x]) => x,
    maxLength: 16,
    size: 'max',
  });
  const property = fc.property(fc.array(fc.tuple(set, fc.nat(20))), set, (before, last) => {
    const { image, slots } = makeSlots();
    for (const [members, frames] of before) {
      const probes = members.map(([x, version]) => all[x][version]);
      for (let i = 0; i < frames; i++) slots.advance(probes, 3);
    }
    const probes = last.map(([x, version]) => all[x][version]);
    do slots.advance(probes, 3);
    while (!slots.upToDate);

    for (const versions of all) {
      const held = versions.find((probe) => probes.includes(probe));
      const shown = held && {
        place: held.place,
        weight: 255,
        ends: [held.words[0], held.words[0]],
      };
      for (let corner = 0; corner < 8; corner++) {
        assert.deepEqual(find(image, versions[0], corner), shown);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
