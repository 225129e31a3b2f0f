import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { makeBrickId, QUANTIZED_WORDS, type Brick } from '../../src/codec/brick.js';
import { writeCell } from '../../src/codec/dequantize.js';
import { CELL_WORDS } from '../../src/mirror/source.js';
import { Replica } from '../../src/stream/replica.js';
import { patternCells, toBrick } from './golden.js';

const ORIGIN = { x: 0, y: 0, z: 0 };

/** Brick 0 is at the origin, and each other a kilometre on. Variants share most of their cells. */
function brick(index: number, variant = 0): Brick {
  return toBrick(makeBrickId(1000 * index, 0, 0, 0, 2), patternCells(variant));
}

/** What a mirror holds, by key. */
class Table extends Map<string, string> {
  apply(cell: Uint32Array): void {
    const [key, light] = [cell.subarray(0, 2), cell.subarray(2)];
    if (light.some(Boolean)) this.set(key.join(), light.join());
    else this.delete(key.join());
  }

  take(replica: Replica, room: number) {
    const out = new Uint32Array(room * CELL_WORDS);
    const taken = replica.takeChanges(out);
    if (taken.clear) this.clear();
    for (let i = 0; i < taken.count; i++)
      this.apply(out.subarray(i * CELL_WORDS, (i + 1) * CELL_WORDS));
    return taken;
  }

  static of(bricks: Iterable<Brick>): Table {
    const [table, cell] = [new Table(), new Uint32Array(CELL_WORDS)];
    for (const brick of bricks) {
      for (let at = 0; at < brick.cells.length; at += QUANTIZED_WORDS) {
        writeCell(brick, at, cell, 0);
        table.apply(cell);
      }
    }
    return table;
  }
}

function mirrored(bricks: Brick[]) {
  const [replica, table] = [new Replica(4096, 0), new Table()];
  replica.setLattice({ origin: ORIGIN, cellSize: 1 });
  replica.views = [{ position: ORIGIN }];
  bricks.forEach((brick) => replica.put(brick));
  replica.redeliverAll();
  table.take(replica, 4096);
  return { replica, table };
}

test('a mirror ends up with the cells of the replica, however it takes the changes', () => {
  const action = fc.constantFrom('put', 'put', 'put', 'remove', 'take', 'take', 'all', 'lattice');
  const steps = fc.array(fc.tuple(action, fc.nat(2), fc.nat(20)), { maxLength: 40, size: 'max' });
  const property = fc.property(steps, (steps) => {
    const { replica, table } = mirrored([]);
    for (const [action, index, n] of steps) {
      if (action === 'put') replica.put(brick(index, n % 3));
      if (action === 'remove') replica.remove(brick(index).id);
      if (action === 'take') table.take(replica, n);
      if (action === 'all') replica.redeliverAll();
      if (action === 'lattice') replica.setLattice({ origin: ORIGIN, cellSize: 1 + index });
    }
    while (table.take(replica, 7).more);
    assert.deepEqual(table, Table.of(replica.bricks.values()));
    assert.equal(table.size, replica.cells);
  });
  fc.assert(property, { seed: 16, numRuns: 200 });
});

test('a mirror that waits gets only the net change', () => {
  const { replica, table } = mirrored([brick(0)]);
  for (let i = 1; i < 1000; i++) {
    replica.put(brick(0, i % 3));
    replica.put(brick(1));
    replica.remove(brick(1).id);
  }
  assert.deepEqual(table.take(replica, 4096), { count: 0, clear: false, more: false });
});

test('new light does not wait behind withdrawals, and they still get their share', () => {
  const { replica, table } = mirrored([1, 2, 3, 4].map((index) => brick(index)));
  for (const id of replica.bricks.keys()) replica.remove(id);
  for (const index of [5, 6, 7, 8]) replica.put(brick(index));
  table.take(replica, 64);
  const has = (index: number) =>
    [...Table.of([brick(index)]).keys()].every((key) => table.has(key));
  assert.deepEqual([1, 2, 5, 6, 7, 8].filter(has), [2, 5, 6, 7]);
});
