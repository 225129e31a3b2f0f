import { compress, compressUsingDict, createCCtx, init } from '@bokuweb/zstd-wasm';
import type { MessageInitShape } from '@bufbuild/protobuf';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cellCount, hashBrick, type Brick } from '../../src/codec/brick.js';
import { probeKey } from '../../src/codec/key.js';
import { loadCodec } from '../../src/codec/load.js';
import { SceneStateSchema } from '../../src/generated/remora/v1/scene_pb.js';
import {
  ClientMessageSchema,
  ServerMessageSchema,
} from '../../src/generated/remora/v1/stream_pb.js';
import { decode, encode } from '../../src/stream/channel.js';
import { Replica } from '../../src/stream/replica.js';
import { SessionMachine } from '../../src/stream/session_machine.js';
import { RemoraError } from '../../src/types.js';
import { goldenBricks, goldenTints, PROBE, RANGE_CODED } from './golden.js';

await Promise.all([loadCodec(), init()]);

type Said = MessageInitShape<typeof ServerMessageSchema>;

const DAMAGED = { code: 'data-loss' };
const GONE = new RemoraError('unavailable', 'gone');
const LATTICE = { originM: [1, 2, 3], cellSizeM: 0.25 };
const WELCOME = { epoch: 7n, lattice: LATTICE, brickFormat: 3, probeFormat: 1 };
const CODED_PROBE = { key: probeKey(3, -2, 5, 5), data: PROBE, hash: 7315423703121623602n };
const { bases, bricks } = goldenBricks(true);
const CHECKSUM = BigInt.asUintN(
  64,
  bricks.reduce((sum, brick) => sum + hashBrick(brick), 0n),
);

/** A machine that holds `held`, and whose first stream has been welcomed. */
function streaming({ held = [] as Brick[], tableCells = 4096, probeSlots = 16 } = {}) {
  const replica = new Replica(tableCells, probeSlots);
  replica.setLattice({ origin: { x: 1, y: 2, z: 3 }, cellSize: 0.25 });
  const machine = new SessionMachine(replica, { bytesPerSecond: 5000, followScene: true });
  const hear = (said: Said) => machine.receive(encode(ServerMessageSchema, said));
  const take = () => {
    const bytes = machine.takeMessage();
    return bytes && decode(ClientMessageSchema, bytes);
  };
  const reopen = (welcome: Partial<typeof WELCOME> = {}) => {
    machine.lose(GONE, 0);
    const first = decode(ClientMessageSchema, machine.open(0));
    hear({ welcome: { ...WELCOME, ...welcome } });
    return first;
  };
  machine.open(0);
  hear({ welcome: WELCOME });
  held.forEach((brick) => replica.put(brick));
  return { replica, machine, hear, take, reopen };
}

test('bricks are decoded against those held, checked and acknowledged', () => {
  const { replica, machine, hear, take } = streaming({ held: bases });
  hear({ bricks: RANGE_CODED, checksum: CHECKSUM });
  for (const brick of bricks) assert.deepEqual(replica.bricks.get(brick.id), brick);
  assert.equal(take()?.acknowledged, 2n);
  assert.equal(take(), undefined);

  hear({ withdrawn: [bricks[0].id, bricks[2].id - bricks[0].id].map(BigInt) });
  const { cells, bricksChecked, mismatches } = machine.state;
  const left = [1, 3, 4].reduce((sum, i) => sum + cellCount(bricks[i]), 0);
  assert.deepEqual([cells, bricksChecked, mismatches], [left, 5, 0]);
});

test('a wrong checksum or hash is counted, and changes nothing', () => {
  const { replica, machine, hear } = streaming({ held: bases });
  assert.throws(() => hear({ bricks: RANGE_CODED, checksum: CHECKSUM ^ 1n }), DAMAGED);
  assert.throws(() => hear({ probes: [{ ...CODED_PROBE, hash: 1n }] }), DAMAGED);
  assert.deepEqual([...replica.bricks.values()], bases);
  assert.deepEqual([machine.state.mismatches, machine.state.probes], [6, 0]);
});

test('a server that breaks the protocol is refused', () => {
  const faults: Said[] = [
    { welcome: WELCOME },
    { withdrawn: [1n << 52n] },
    { fromFile: [1n] },
    { bricks: RANGE_CODED, checksum: CHECKSUM }, // Its bases are not held.
    { scene: Uint8Array.of(1, 2, 3) },
  ];
  for (const fault of faults) assert.throws(() => streaming().hear(fault), DAMAGED);
  assert.throws(() => streaming().machine.receive(Uint8Array.of(0xff)), DAMAGED);
  assert.throws(() => streaming().reopen({ lattice: { originM: [0], cellSizeM: 1 } }), DAMAGED);
  assert.throws(() => streaming().reopen({ brickFormat: 4 }), { code: 'unimplemented' });
  assert.throws(() => streaming({ probeSlots: 0 }).hear({ probes: [CODED_PROBE] }), DAMAGED);

  const small = streaming({ held: bases, tableCells: 70 });
  assert.throws(() => small.hear({ bricks: RANGE_CODED, checksum: CHECKSUM }), DAMAGED);
  assert.equal(small.replica.cells, 0);
});

test('a hello lists what is held, with tints before their air brick and under its id', () => {
  const [tints, orphan] = goldenTints().bricks;
  const air = { id: tints.id - 1, cells: bases[0].cells };
  const { replica, hear, reopen } = streaming({ held: [air, orphan, tints] });
  hear({ probes: [CODED_PROBE] });
  const { hello, budget } = reopen();
  assert.deepEqual(hello?.held?.ids, [BigInt(air.id), BigInt(air.id)]);
  assert.deepEqual(hello.held.hashes, [tints, air].map(hashBrick));
  assert.deepEqual(hello.held.cells, [tints, air].map(cellCount));
  assert.deepEqual(hello.heldProbes?.hashes, [CODED_PROBE.hash]);
  assert.deepEqual(hello.lattice?.originM, LATTICE.originM);
  assert.deepEqual([budget?.bytesPerSecond, budget?.tableCells, budget?.probes], [5000, 4096, 16]);
  assert.ok(!replica.bricks.has(orphan.id));

  reopen({ brickFormat: 2, probeFormat: 0 });
  assert.deepEqual([[...replica.bricks.keys()], replica.probes], [[air.id], []]);
});

test('a new epoch keeps the light, and a new lattice does not', () => {
  const { replica, machine, hear, reopen } = streaming({ held: bases });
  hear({ probes: [CODED_PROBE], progress: { revision: 9n } });
  reopen({ epoch: 8n });
  const { epoch, revision, probes, connections } = machine.state;
  assert.deepEqual([epoch, revision, probes, connections], [8n, 0, 1, 2]);
  assert.equal(replica.bricks.size, bases.length);
  reopen({ lattice: { ...LATTICE, cellSizeM: 0.5 } });
  assert.deepEqual([machine.state.cells, machine.state.probes], [0, 0]);
});

test('spots are sent when they change, and all of the interest again on a new stream', () => {
  const { replica, take, reopen } = streaming();
  replica.spots = [{ position: { x: 4, y: 5, z: 6 }, footprint: 2 }];
  assert.deepEqual(take()?.interest?.spots?.positionsM, [4, 5, 6]);
  replica.views = [{ position: { x: 7, y: 8, z: 9 } }];
  const moved = take()?.interest;
  assert.deepEqual(
    [moved?.serial, moved?.views[0].positionM, moved?.spots],
    [2n, [7, 8, 9], undefined],
  );
  reopen();
  const again = take()?.interest;
  assert.deepEqual([again?.views.length, again?.spots?.footprintsM], [1, [2]]);
});

test("it is settled only for the last interest, and with the client's own edit", () => {
  const { replica, machine, hear, take, reopen } = streaming();
  const settledBy = (interestSerial: bigint, revision: bigint) => {
    hear({ progress: { settled: true, interestSerial, revision } });
    return machine.state.settled;
  };
  take();
  assert.ok(settledBy(1n, 0n));
  replica.views = [];
  assert.ok(!machine.state.settled);
  take();
  assert.ok(!settledBy(1n, 0n) && settledBy(2n, 0n));
  machine.awaitRevision(5n, 7n);
  assert.ok(!settledBy(2n, 4n) && settledBy(2n, 5n));

  reopen({ epoch: 8n });
  machine.awaitRevision(6n, 7n); // The answer of the server before.
  take();
  assert.ok(!machine.state.settled && settledBy(1n, 0n));
  machine.lose(GONE, 0);
  assert.ok(!machine.state.settled);
});

test('each state of the scene has the one before as its prefix', () => {
  const { machine, hear } = streaming();
  const nodes = Array.from({ length: 50 }, (_, id) => ({ id, name: `${Math.sin(id)}` }));
  const [first, second] = [1n, 2n].map((revision) => encode(SceneStateSchema, { revision, nodes }));
  hear({ scene: compress(first, 3) });
  const step = compressUsingDict(createCCtx(), second, first, 3);
  assert.ok(step.length < 50);
  hear({ scene: step });
  assert.deepEqual([machine.scene?.revision, machine.scene?.nodes.length], [2n, 50]);
});

test('it tries again for ever, and seldom after an error that will not pass', () => {
  const { machine, hear } = streaming();
  const waits = (error: RemoraError) =>
    Array.from({ length: 30 }, () => (machine.lose(error, 100), machine.retryAt - 100));
  const isWithin = (wait: number, most: number) => wait >= most / 2 && wait <= most;
  const away = waits(GONE);
  assert.ok(away[0] <= 75 && away.slice(20).every((wait) => isWithin(wait, 2000)));
  const expired = waits(new RemoraError('unauthenticated', 'expired'));
  assert.ok(expired[0] >= 1000 && expired.slice(20).every((wait) => isWithin(wait, 30_000)));

  machine.open(0);
  hear({ welcome: WELCOME });
  assert.equal(machine.state.error, undefined);
  machine.lose(GONE, 10_000);
  assert.ok(machine.retryAt <= 10_075);
});
