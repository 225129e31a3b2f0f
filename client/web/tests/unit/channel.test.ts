// Sockets and their pool, with a WebSocket and timers of the test's own.
import assert from 'node:assert/strict';
import { webcrypto } from 'node:crypto';
import { test, type TestContext } from 'node:test';
import { Channel, exchange } from '../../src/stream/channel.js';
import type { Socket } from '../../src/stream/socket.js';
import { fakeTimers } from '../support/clock.js';

const immediate = setImmediate;
const flush = () => new Promise((resolve) => immediate(resolve));
const BYTE = Uint8Array.of(1);

class FakeSocket {
  static all: FakeSocket[] = [];
  readonly texts: string[] = [];
  bufferedAmount = 0;
  /** Whether what is sent stays in the buffer. */
  clogged = false;
  closed = false;
  onopen?: () => void;
  onclose?: () => void;
  onmessage?: (event: { data: string | ArrayBuffer }) => void;

  constructor(readonly url: string) {
    FakeSocket.all.push(this);
    if (!url.includes('mute')) queueMicrotask(() => this.onopen?.());
  }

  send(data: string | Uint8Array): void {
    if (typeof data === 'string') this.texts.push(data);
    if (this.clogged) this.bufferedAmount += data.length;
  }

  close(): void {
    this.closed = true;
  }

  say(...frames: (string | ArrayBuffer)[]): void {
    for (const data of frames) this.onmessage?.({ data });
  }

  answer(): void {
    this.say(new ArrayBuffer(1), '{"end":{}}');
  }
}

Object.assign(
  globalThis,
  { WebSocket: FakeSocket },
  'crypto' in globalThis || { crypto: webcrypto },
);

function setUp(t: TestContext, url = 'ws://server.test/ws') {
  const tick = fakeTimers(t);
  const channel = new Channel({ url, world: 'hall', token: 'secret' });
  /** Its `outcome` is "waiting", "done" or the error. */
  const call = async (
    method: string,
    body = (s: Socket): Promise<unknown> => exchange(s, BYTE),
  ) => {
    const made = { outcome: 'waiting' };
    channel.call(method, body).then(
      () => (made.outcome = 'done'),
      (error) => (made.outcome = `${error.code}: ${error.message}`),
    );
    await flush();
    return made;
  };
  const pass = async (seconds: number, each?: () => void) => {
    for (let i = 0; i < seconds; i++) {
      tick(1000);
      each?.();
      await flush();
    }
  };
  return { call, pass, sockets: (FakeSocket.all = [] as FakeSocket[]) };
}

test('a socket carries one call after another, and is closed when it has none', async (t) => {
  const { call, pass, sockets } = setUp(t);
  for (const method of ['Edit', 'Share']) {
    const made = await call(method);
    sockets[0].answer();
    await flush();
    assert.equal(made.outcome, 'done');
  }
  const [first, done, second] = sockets[0].texts.map((text) => JSON.parse(text));
  assert.deepEqual([first.call.world, first.call.token, done], ['hall', 'secret', { done: true }]);
  assert.match(first.call.client, /^[0-9a-f]{32}$/);
  assert.deepEqual(second.call, { ...first.call, method: 'Share' });
  await pass(30);
  assert.deepEqual(
    sockets.map((socket) => socket.closed),
    [true],
  );
});

test('many downloads take turns, and hold up no edit', async (t) => {
  const { call, sockets } = setUp(t);
  for (const method of ['GetScene', 'GetScene', 'GetScene', 'GetScene', 'Edit']) await call(method);
  const methods = () =>
    sockets.map(({ texts }) =>
      texts
        .join()
        .match(/GetScene|Edit/g)
        ?.join(),
    );
  assert.deepEqual(methods(), ['GetScene', 'GetScene', 'Edit']);
  sockets[1].answer();
  await flush();
  assert.deepEqual(methods(), ['GetScene', 'GetScene,GetScene', 'Edit']);
});

test("a call ends with the server's status, or with what is wrong with the link", async (t) => {
  const { call, sockets } = setUp(t);
  const endings: [(socket: FakeSocket) => void, RegExp][] = [
    [(s) => s.say('{"end":{"code":7,"message":"a viewer"}}'), /^permission-denied: a viewer$/],
    [(s) => s.say('{"end":{"code":99}}'), /^unknown: /],
    [(s) => s.say('<html>'), /^data-loss: /],
    [(s) => s.onclose?.(), /^unavailable: lost the link to server.test$/],
    [(s) => s.say('{"end":{}}'), /^data-loss: .*one answer/],
  ];
  for (const [i, [end, outcome]] of endings.entries()) {
    const made = await call('Edit');
    end(sockets[i]);
    await flush();
    assert.match(made.outcome, outcome);
  }
});

test('pongs keep a quiet call, and silence ends it with the idle sockets', async (t) => {
  const { call, pass, sockets } = setUp(t);
  const stream = await call('Subscribe');
  const pong = () => sockets[0].texts.pop() === '{"ping":true}' && sockets[0].say('{"pong":true}');
  await pass(100, pong);
  await call('Edit');
  sockets[1].answer();
  await pass(14);
  assert.equal(stream.outcome, 'waiting');
  await pass(1);
  assert.match(stream.outcome, /^unavailable: .*stopped answering/);
  assert.ok(sockets.every((socket) => socket.closed));
});

test('a timer that is throttled to once a minute still gives a ping its time', async (t) => {
  const { call, sockets } = setUp(t);
  let [now, beat] = [0, () => {}];
  t.mock.method(performance, 'now', () => now);
  const interval = t.mock.method(globalThis, 'setInterval', (run: () => void) => void (beat = run));
  const stream = await call('Subscribe');
  interval.mock.restore();
  for (; !sockets[0].texts.includes('{"ping":true}'); now += 60_000) beat();
  beat();
  await flush();
  assert.equal(stream.outcome, 'waiting');
});

test('a download may take two minutes for a chunk, but not for ever', async (t) => {
  const { call, pass, sockets } = setUp(t);
  const download = await call('GetScene', async (socket) => {
    socket.bulk = true;
    while (await socket.read());
  });
  await pass(128);
  sockets[0].say(new ArrayBuffer(1 << 20));
  await pass(128);
  assert.equal(download.outcome, 'waiting');
  await pass(64);
  assert.match(download.outcome, /stopped answering/);
});

test('an upload waits for a slow link, which lives while it moves', async (t) => {
  const { call, pass, sockets } = setUp(t);
  const upload = await call('PushScene', async (socket) => {
    sockets[0].clogged = true;
    while (await socket.write(new Uint8Array(64 << 10)));
    await socket.read();
  });
  await pass(300, () => {
    assert.ok(sockets[0].bufferedAmount <= (1 << 20) + (64 << 10));
    sockets[0].bufferedAmount -= 8 << 10;
  });
  assert.equal(upload.outcome, 'waiting');
  await pass(200);
  assert.match(upload.outcome, /stopped answering/);
});

test('a handshake that hangs is given up, and nothing of the call has left', async (t) => {
  const { call, pass, sockets } = setUp(t, 'ws://mute.test/ws');
  const made = await call('Edit');
  await pass(30);
  assert.equal(made.outcome, 'unavailable: mute.test did not answer in time');
  assert.deepEqual(sockets[0].texts, []);
});
