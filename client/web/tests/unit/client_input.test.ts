// What a client takes from its user, and what it reports back.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Report } from '../../src/stream/bridge.js';
import { packSpots, readViews, unpackSpots, viewsDiffer } from '../../src/stream/interest.js';
import { COUNTS_INTERVAL_MS, Reporter } from '../../src/stream/reporter.js';
import { readOptions } from '../../src/stream/settings.js';
import type { ClientOptions, ClientState, RemoraError, View } from '../../src/types.js';
import { fakeTimers } from '../support/clock.js';

const PAGE = 'https://page.test/art/index.html';
const server = 'http://gpu.test:7401';
const at = (x: number, y = 0, z = 0) => ({ x, y, z });
const sourceOf = (options: ClientOptions) => Object.values(readOptions(options, PAGE).source)[0];

test("a server's address leads to its socket", () => {
  const sockets = {
    'http://gpu.test:7401': 'ws://gpu.test:7401/ws',
    'https://gpu.test/light/': 'wss://gpu.test/light/ws',
    'https://gpu.test/light': 'wss://gpu.test/light/ws',
    'https://gpu.test/light/index.html?token=a#token=b': 'wss://gpu.test/light/ws',
    'wss://gpu.test/light/ws': 'wss://gpu.test/light/ws',
    'ws://[::1]:7401': 'ws://[::1]:7401/ws',
    './': 'wss://page.test/art/ws',
  };
  for (const [server, url] of Object.entries(sockets)) assert.equal(sourceOf({ server }).url, url);
  assert.equal(sourceOf({ file: 'hall.remora' }), 'https://page.test/art/hall.remora');
});

test('a link gives the world and the token, unless the options do', () => {
  const [link, url] = [
    new URL(`${server}/#world=hall&token=a%2Bb&view=1`),
    'ws://gpu.test:7401/ws',
  ];
  assert.deepEqual(sourceOf({ server: link }), { url, world: 'hall', token: 'a+b' });
  assert.deepEqual(sourceOf({ server: link, world: 'b', token: 'c' }), {
    url,
    world: 'b',
    token: 'c',
  });
  assert.deepEqual(sourceOf({ server }), { url, world: 'default', token: '' });
});

test('a bad option is named, and no error repeats a token', () => {
  const refusals: [unknown, RegExp][] = [
    [undefined, /one of the options server and file/],
    [{ server, file: 'a' }, /one of the options/],
    [{ server: 'gpu.test:7401/#token=SECRET' }, /starts with http/],
    [{ server: 'gpu.test/#token=SECRET' }, /starts with http/],
    [{ server: 'http://[/#token=SECRET' }, /starts with http/],
    [{ server: 'http://ada:SECRET@gpu.test' }, /password/],
    [{ server: `${server}/#world=a?token=SECRET` }, /world's name/],
    [{ server, token: 'SECRET'.repeat(2000) }, /8192 characters/],
    [{ server, tableSlots: 3000 }, /tableSlots must be a power of two/],
    [{ server, tableSlots: 512 }, /tableSlots .* from 1024/],
    [{ server, probeSlots: 8 }, /probeSlots/],
    [{ server, bytesPerSecond: NaN }, /bytesPerSecond/],
    [{ server, reflections: 'yes' }, /reflections must be a boolean/],
    [{ server, reflection: true }, /no option "reflection"/],
    [{ file: 7 }, /file must be/],
  ];
  for (const [options, message] of refusals) {
    assert.throws(
      () => readOptions(options as ClientOptions, PAGE),
      (error: RemoraError) => {
        assert.match(error.message, message);
        return error.code === 'invalid-argument' && !error.message.includes('SECRET');
      },
    );
  }
});

test("a view counts as moved by the native library's thresholds", () => {
  const base: View = { position: at(0), forward: at(0, 0, -2), velocity: at(0.3) };
  const differs = (changes: Partial<View>, from = base) =>
    viewsDiffer(readViews([from]), readViews([{ ...from, ...changes }]), 0.25);
  const turned = (degrees: number) => at(Math.tan((degrees * Math.PI) / 180), 0, -1);
  const pairs: [Partial<View>, Partial<View>][] = [
    [{ position: at(0, 0.49) }, { position: at(0, 0.51) }],
    [{ forward: turned(11) }, { forward: turned(12) }],
    [{ forward: at(0, 0, -1) }, { forward: undefined }],
    [{ velocity: at(0.26) }, { velocity: at(0.24) }],
    [{ velocity: at(2.2) }, { velocity: at(2.4) }],
    [{ resolutionScale: 0 }, { resolutionScale: 1.1 }],
  ];
  for (const [alike, moved] of pairs)
    assert.deepEqual([differs(alike), differs(moved)], [false, true]);
  assert.ok(!differs({ velocity: at(900) }, { ...base, velocity: at(100) }));
});

test('views and spots are copied, and bad ones are refused', () => {
  const position = at(1);
  const [view] = readViews([{ position }]);
  position.x = 2;
  assert.deepEqual(view.position, at(1));
  const spots = [{ position: at(1e9 + 0.5, 2, 3), normal: at(4, 5, 6), footprint: 7 }];
  assert.deepEqual(unpackSpots(packSpots(spots)), spots);

  for (const position of [at(NaN), at(1e39), [1, 2, 3], { x: '1', y: 2, z: 3 }, undefined]) {
    assert.throws(() => readViews([view, { position } as View]), /view 1 needs a position/);
    assert.throws(() => packSpots([{ position } as View]), /spot 0 needs a position/);
  }
  assert.throws(() => packSpots([{ position, footprint: -1 }]), { code: 'invalid-argument' });
  assert.throws(() => readViews(view as never), /views must be an array/);
  assert.throws(() => packSpots(spots[0] as never), /spots must be an array/);
  assert.throws(() => readViews(Array(9).fill(view)), /9 views, and the limit is 8/);
  assert.throws(() => packSpots(Array(65_537).fill(view)), { code: 'resource-exhausted' });
});

test('counts are reported seldom, and news at once', (t) => {
  const tick = fakeTimers(t);
  const reports: Report[] = [];
  const reporter = new Reporter((report) => reports.push(report));
  const session = { state: { settled: false, cells: 0 } as ClientState, scene: undefined };
  const told = () =>
    reports.splice(0).map(({ state, after }) => [state.cells, state.settled, after]);
  for (let cells = 0; cells < 100; cells++) {
    session.state.cells = reporter.after = cells;
    reporter.update(session);
  }
  assert.deepEqual(told(), [[0, false, 0]]);
  tick(COUNTS_INTERVAL_MS);
  assert.deepEqual(told(), [[99, false, 99]]);
  session.state.settled = true;
  reporter.update(session);
  assert.deepEqual(told(), [[99, true, 99]]);
});
