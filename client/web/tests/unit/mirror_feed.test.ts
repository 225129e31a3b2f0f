// A mirror and its feed, joined by a real port, with an array for a GPU.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test, type TestContext } from 'node:test';
import { MirrorFeed } from '../../src/mirror/feed.js';
import { Layout, ROW_WORDS } from '../../src/mirror/layout.js';
import { Mirror, type MirrorClient } from '../../src/mirror/mirror.js';
import { CELL_WORDS, type LightSource, type TakenChanges } from '../../src/mirror/source.js';
import type { View } from '../../src/types.js';
import { cellAt, LATTICE, lightsOf, scatter } from './mirror_support.js';

class Source implements LightSource, MirrorClient {
  lattice = LATTICE;
  views: View[] = [];
  probes = [];
  feed?: MirrorFeed;
  readonly #cells = new Map<number, number>();
  #changed = new Set<number>();
  #clear = false;

  constructor(readonly tableSlots: number) {}

  set(from: number, to: number, light: number): void {
    for (let x = from; x < to; x++) {
      this.#cells.set(x, light);
      this.#changed.add(x);
    }
    this.feed?.wake();
  }

  restart(): void {
    this.#cells.clear();
    this.redeliverAll();
    this.feed?.wake();
  }

  takeChanges(out: Uint32Array): TakenChanges {
    const taken = [...this.#changed].slice(0, out.length / CELL_WORDS);
    taken.forEach((x, i) => {
      out.set(cellAt(x, this.#cells.get(x) ?? 0), i * CELL_WORDS);
      this.#changed.delete(x);
    });
    const clear = this.#clear;
    this.#clear = false;
    return { count: taken.length, clear, more: this.#changed.size > 0 };
  }

  redeliverAll(): void {
    this.#clear = true;
    this.#changed = new Set(this.#cells.keys());
  }

  openFeed() {
    const { port1, port2 } = new MessageChannel();
    this.feed?.close();
    this.feed = new MirrorFeed(this, port1, this.tableSlots, 0);
    return {
      port: port2,
      tableSlots: this.tableSlots,
      probeSlots: 0,
      ended: new AbortController().signal,
    };
  }
}

class ArrayMirror extends Mirror<Uint32Array> {
  uploads: number[] = [];

  constructor(client: MirrorClient) {
    super(client);
    this.start();
  }

  start(mostTexels = 4096): void {
    this.attach(mostTexels, (layout) => {
      const texture = new Uint32Array(layout.rows * ROW_WORDS);
      return {
        texture,
        scatter: (writes, clear) => {
          scatter(clear ? texture.fill(0) : texture, writes);
          this.uploads.push(writes.byteLength);
        },
        measure: (queries) => Promise.resolve(queries),
        dispose: () => undefined,
      };
    });
  }

  lights(x: number): number[] {
    assert.ok(this.texture);
    return lightsOf(this.texture, new Layout(this.stats.slots, 0), cellAt(x, 0));
  }
}

function join(t: TestContext, tableSlots = 1 << 16) {
  const source = new Source(tableSlots);
  const mirror = new ArrayMirror(source);
  t.after(() => mirror.dispose());
  return { source, mirror };
}

test('a large change comes in bounded batches, each announced', async (t) => {
  const { source, mirror } = join(t);
  await mirror.flush();
  source.set(0, 20_000, 7);
  while (mirror.stats.cells < 20_000) {
    await once(mirror, 'change');
    assert.equal(mirror.upToDate, false);
    mirror.update();
  }
  await mirror.flush();
  assert.equal(mirror.upToDate, true);
  assert.ok(Math.max(...mirror.uploads) < 250_000);
  for (let x = 0; x < 20_000; x++) assert.deepEqual(mirror.lights(x), [7]);
});

test('a page that does not draw gets the present state, and no backlog', async (t) => {
  const { source, mirror } = join(t);
  await mirror.flush();
  mirror.uploads = [];
  for (let light = 1; light <= 50; light++) source.set(0, 10, light);
  await mirror.flush();
  assert.equal(mirror.uploads.length, 2);
  assert.deepEqual(mirror.lights(3), [50]);
  mirror.update();
  assert.equal(mirror.uploads.length, 2, 'an idle frame uploads nothing');
});

test('evicted cells come back when a view comes near', async (t) => {
  const { source, mirror } = join(t, 1024);
  source.set(0, 5000, 1);
  for (const [near, far] of [
    [0, 4900],
    [4900, 0],
  ]) {
    source.views = [{ position: { x: (near + 50) * LATTICE.cellSize, y: 0, z: 0 } }];
    await mirror.flush();
    for (let i = 0; i < 100; i++) {
      assert.deepEqual([mirror.lights(near + i), mirror.lights(far + i)], [[1], []]);
    }
  }
  assert.deepEqual([mirror.stats.cells, mirror.stats.evictions], [1024, 5000 - 1024]);
});

test('a new texture is filled again, and a source that starts afresh empties it', async (t) => {
  const { source, mirror } = join(t);
  source.set(0, 10, 3);
  const flushed = mirror.flush();
  mirror.start();
  await flushed;
  assert.deepEqual(mirror.lights(9), [3]);
  source.restart();
  await mirror.flush();
  assert.deepEqual(mirror.lights(9), []);
});

test('the header places the origin and the views, exactly even far away', async (t) => {
  const { source, mirror } = join(t);
  await mirror.flush();
  source.views = [{ position: { x: 100_001.0625, y: 2, z: 3 }, resolutionScale: 9 }];
  mirror.update({ x: 100_000.0625, y: -0.125, z: 0 });
  assert.ok(mirror.texture);
  const { buffer } = mirror.texture;
  assert.deepEqual([...new Int32Array(buffer, 0, 4)], [400_000, -1, 0, 1 << 16]);
  assert.deepEqual([...new Float32Array(buffer, 16, 4)], [0.0625, 0.125, 0, 4]);
  assert.equal(mirror.texture[8], 1);
  assert.deepEqual([...new Float32Array(buffer, 128, 4)], [1, 2.125, 3, 4]);
});

test('what a mirror cannot do is refused with the cause', async (t) => {
  const { mirror } = join(t);
  await assert.rejects(mirror.measure([{ position: { x: NaN, y: 0, z: 0 } }]), /spot 0 .* finite/);
  const flushed = mirror.flush();
  assert.throws(() => mirror.start(2048), /65536 table slots .* end at 2048/);
  await assert.rejects(flushed, { code: 'unavailable' });
});
