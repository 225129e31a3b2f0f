import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Image } from '../../src/mirror/image.js';
import { Layout, WRITE_WORDS } from '../../src/mirror/layout.js';
import { Table } from '../../src/mirror/table.js';
import { cellAt, homeOf, LATTICE, lightsOf, scatter } from './mirror_support.js';

/** Two buckets, so that they fill. */
const layout = new Layout(64, 0);

function makeTable() {
  const image = new Image(layout.rows);
  const table = new Table(image, layout, LATTICE);
  const gpu = new Uint32Array(image.words.length);
  const upload = () => {
    while (!table.reviewed) table.review();
    const writes = new Uint32Array(image.changedRows * WRITE_WORDS);
    image.takeWrites(writes);
    scatter(gpu, writes);
    return writes.filter((_, i) => i % WRITE_WORDS === 0);
  };
  return { table, upload, lights: (cell: Uint32Array) => lightsOf(gpu, layout, cell) };
}

const change = fc.record({ x: fc.nat(70), level: fc.nat(1), light: fc.nat(3) });
const frame = fc.record({
  eyeX: fc.nat(20),
  changes: fc.array(change, { maxLength: 120, size: 'max' }),
});

test('each bucket shows the 32 most useful of its cells, through any changes and moves', () => {
  let evictions = 0;
  const property = fc.property(fc.array(frame, { maxLength: 8 }), (frames) => {
    const { table, upload, lights } = makeTable();
    const latest = new Map<string, { x: number; level: number; light: number }>();
    for (const { eyeX, changes } of frames) {
      // Off the lattice, so that no two cells are equally useful.
      const eye = { x: eyeX + 0.0371, y: 1.113, z: 0, scale: 1 };
      table.setEyes([eye]);
      for (const made of changes) {
        table.apply(cellAt(made.x, made.light, made.level));
        latest.set(`${made.x} ${made.level}`, made);
      }
      const rows = upload();
      assert.equal(new Set(rows).size, rows.length, 'a row is written twice');

      const worth = ({ x, level }: { x: number; level: number }) => {
        const size = LATTICE.cellSize * 2 ** level;
        return size / (size + Math.hypot((x + 0.5) * size - eye.x, size / 2 - eye.y, size / 2));
      };
      const used = [0, 0];
      for (const { x, level, light } of [...latest.values()].sort((a, b) => worth(b) - worth(a))) {
        const cell = cellAt(x, light, level);
        const bucket = homeOf(layout, cell) >> 5;
        const hasSlot = light !== 0 && used[bucket] < 32;
        used[bucket] += Number(hasSlot);
        assert.deepEqual(lights(cell), hasSlot ? [light] : []);
      }
      assert.equal(table.cells, used[0] + used[1]);
    }
    evictions += table.evictions;
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
  assert.ok(evictions > 1000, 'the buckets were hardly ever full');
});

test('without a view, coarse cells outlast fine ones', () => {
  const { table, upload, lights } = makeTable();
  const coarse = Array.from({ length: 20 }, (_, x) => cellAt(x, 2, 3));
  for (let x = 0; x < 200; x++) table.apply(cellAt(x, 1));
  for (const cell of coarse) table.apply(cell);
  upload();
  for (const cell of coarse) assert.deepEqual(lights(cell), [2]);
  assert.equal(table.cells, 64);
});

test('a cell that has not changed costs no write', () => {
  const { table, upload } = makeTable();
  table.apply(cellAt(1, 5));
  assert.equal(upload().length, 3);
  table.apply(cellAt(1, 5));
  table.apply(cellAt(2, 0));
  assert.equal(upload().length, 0);
});
