import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { create } from '@bufbuild/protobuf';
import type { Edit } from '../../src/client.js';
import { EditBatchSchema, EditResultSchema } from '../../src/generated/remora/v1/edit_pb.js';
import { decode } from '../../src/stream/channel.js';
import { EDIT_PATIENCE_MS, EditMachine, type StreamView } from '../../src/stream/edit_machine.js';
import { RemoraError } from '../../src/types.js';

const GONE = new RemoraError('unavailable', 'gone');
const RESET: Edit = { change: { case: 'reset', value: {} } };
const DONE = create(EditResultSchema);

/** The machine with a stream and a clock of the test's own. */
class Bench {
  readonly machine = new EditMachine();
  /** For each batch: "waiting", "done", or the code of its error. */
  readonly outcomes: string[] = [];
  stream: StreamView = { connected: true, epoch: 1n, connections: 1 };
  now = 0;

  add(edits = [RESET]): void {
    const at = this.outcomes.length;
    const resolve = () => (this.outcomes[at] = 'done');
    this.machine.add(
      edits,
      { resolve, reject: ({ code }) => (this.outcomes[at] = code) },
      this.now,
    );
    this.outcomes.push('waiting');
  }

  /** The number of the batch to send, or else the command. */
  poll(waitMs = 0) {
    const command = this.machine.poll(this.stream, (this.now += waitMs));
    return typeof command === 'object'
      ? Number(decode(EditBatchSchema, command.send).number)
      : command;
  }

  cut(error = GONE): void {
    this.stream = { ...this.stream, connected: false, error };
  }

  reconnect(epoch = this.stream.epoch): void {
    this.stream = { connected: true, epoch, connections: this.stream.connections + 1 };
  }
}

test('batches go one at a time, and a refusal fails only its own', () => {
  const bench = new Bench();
  bench.add();
  bench.add();
  assert.deepEqual([bench.poll(), bench.poll()], [1, undefined]);
  bench.machine.answer(
    create(EditResultSchema, { refusal: { code: 5, message: 'no such light' } }),
  );
  assert.equal(bench.poll(), 2);
  bench.machine.answer(DONE);
  assert.deepEqual(bench.outcomes, ['not-found', 'done']);
  assert.ok(bench.machine.isIdle && bench.machine.wakeTime === Infinity);
});

test('a batch in doubt goes again under its number, but only on a new stream', () => {
  const bench = new Bench();
  bench.add();
  bench.poll();
  bench.machine.fail(GONE, true, 0);
  assert.equal(bench.poll(), undefined);
  assert.equal(bench.poll(bench.machine.wakeTime), 'restart-stream');
  bench.reconnect();
  assert.equal(bench.poll(), 1);
});

test('a batch that never left, or that a rate limit put off, outlives a restart', () => {
  const limited = new RemoraError('resource-exhausted', 'too many requests');
  for (const error of [GONE, limited]) {
    const bench = new Bench();
    bench.add();
    bench.poll();
    bench.machine.fail(error, error === limited, 0);
    bench.reconnect(2n);
    assert.equal(bench.poll(1000), 1);
  }
});

test('when the server stays away, each batch says whether it may have been applied', () => {
  const bench = new Bench();
  bench.add();
  bench.add();
  bench.poll();
  bench.machine.fail(GONE, true, 0);
  bench.cut();
  bench.poll();
  assert.equal(bench.machine.wakeTime, EDIT_PATIENCE_MS);
  bench.poll(EDIT_PATIENCE_MS - 1);
  bench.add();
  assert.deepEqual(bench.outcomes, ['waiting', 'waiting', 'waiting']);
  bench.poll(1);
  assert.deepEqual(bench.outcomes, ['aborted', 'unavailable', 'waiting']);
});

test('calls that keep failing end, and a lasting error ends them at once', () => {
  const bench = new Bench();
  bench.add();
  let calls = 0;
  for (; bench.poll(calls && bench.machine.wakeTime - bench.now) === 1; calls++) {
    bench.machine.fail(GONE, false, bench.now);
  }
  assert.ok(calls > 60 && calls < 70);

  bench.add();
  bench.poll();
  bench.machine.fail(new RemoraError('permission-denied', 'a viewer'), true, bench.now);
  bench.cut(new RemoraError('unauthenticated', 'expired'));
  bench.add();
  bench.poll();
  assert.deepEqual(bench.outcomes, ['unavailable', 'permission-denied', 'unauthenticated']);
});

test('a batch that is too large or malformed is refused before it waits', () => {
  const bench = new Bench();
  const named = (name: unknown) => [{ change: { case: 'removeCamera', value: { name } } } as Edit];
  assert.throws(() => bench.add(Array(10_001).fill(RESET)), /10001 edits, and the limit is 10000/);
  assert.throws(() => bench.add(named('x'.repeat(4 << 20))), { code: 'resource-exhausted' });
  const nan = { change: { case: 'setPose', value: { node: NaN } } } as const;
  assert.throws(() => bench.add([nan]), { code: 'invalid-argument' });
  assert.ok(bench.machine.isIdle);
});

test('through any cuts and restarts, no batch applies twice and no outcome lies', () => {
  const event = fc.constantFrom(
    'add',
    'answer',
    'lose-request',
    'lose-answer',
    'cut',
    'reconnect',
    'restart',
    'wait',
  );
  const check = (events: string[]) => {
    const bench = new Bench();
    const applied: number[] = [];
    const server = { epoch: 1n, last: 0 };
    let calling: number | undefined;
    const step = (event: string) => {
      if (event === 'add') bench.add();
      if (event === 'restart') Object.assign(server, { epoch: server.epoch + 1n, last: 0 });
      if (event === 'reconnect') bench.reconnect(server.epoch);
      if (event === 'cut' || event === 'restart') bench.cut();
      if (calling && ['answer', 'lose-answer', 'lose-request', 'restart'].includes(event)) {
        if (event.endsWith('answer') && calling > server.last)
          applied.push((server.last = calling));
        if (event === 'answer') bench.machine.answer(DONE);
        else bench.machine.fail(GONE, true, bench.now);
        calling = undefined;
      }
      const command = bench.poll(event === 'wait' ? EDIT_PATIENCE_MS / 2 : 500);
      if (command === 'restart-stream') bench.cut();
      else calling ??= command;
    };
    events.forEach(step);
    for (let i = 0; i < 3 * events.length + 3; i++) ['reconnect', 'answer'].forEach(step);

    assert.deepEqual(
      applied,
      [...new Set(applied)].sort((a, b) => a - b),
    );
    bench.outcomes.forEach((outcome, i) => {
      assert.notEqual(outcome, 'waiting');
      if (outcome !== 'aborted') assert.equal(applied.includes(i + 1), outcome === 'done');
    });
  };
  fc.assert(fc.property(fc.array(event, { maxLength: 40, size: 'max' }), check), {
    seed: 16,
    numRuns: 300,
  });
});
