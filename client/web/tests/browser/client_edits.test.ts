// Edits, uploads and downloads against a real server.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TcpProxy, until } from '../support/index.js';
import {
  BOUNDED,
  connect,
  openRig,
  openSite,
  PLAIN_ORIGIN,
  ROOM_INDICES,
  roomGlb,
  roomPositions,
  site,
  startServer,
} from './client_fixture.js';

test('edits apply once each and in order, whichever way a call is cut', BOUNDED, async (t) => {
  const server = await startServer(t);
  const proxy = await TcpProxy.start(t, server.webAddress);
  // Without the scene, only an edit's result carries a light's name down.
  const rig = await connect(t, { server: proxy.url, followScene: false });
  await rig.evaluate((rig) => rig.until((state) => state.connected));
  const names = Array.from({ length: 8 }, (_, i) => `Lamp-${i}`);
  names[0] = names[0].padEnd(200, '!'); // What goes up is masked, but its size shows.
  const unanswered = new Set(names.filter((_, i) => i % 2 === 1));
  let cutNextRequest = true;
  proxy.onData = (direction, bytes) => {
    const name = direction === 'down' && names.find((name) => bytes.includes(name));
    const losesAnswer = name && unanswered.delete(name);
    const losesRequest =
      direction === 'up' && cutNextRequest && bytes.length > 200 && !bytes.includes('GET');
    if (losesRequest) cutNextRequest = false;
    if (losesAnswer || losesRequest) proxy.cut();
  };
  const ids = await rig.evaluate((rig, all) => Promise.all(all.map((n) => rig.addLight(n))), names);
  assert.deepEqual([unanswered.size, cutNextRequest], [0, false]);

  const witness = await connect(t, { server: server.url });
  await witness.evaluate((rig) => rig.until((state) => state.connected));
  assert.deepEqual(await witness.evaluate((rig) => rig.lights()), names);
  assert.deepEqual(await witness.evaluate((rig) => rig.client.scene?.lights.map((l) => l.id)), ids);
});

test(
  'an edit whose answer is lost in a restart says that its fate is unknown',
  BOUNDED,
  async (t) => {
    const server = await startServer(t);
    const proxy = await TcpProxy.start(t, server.webAddress);
    const rig = await connect(t, { server: proxy.url, followScene: false });
    proxy.onData = (_, bytes) => {
      if (!bytes.includes('Doubtful')) return;
      proxy.refusing = true;
      proxy.cut();
    };
    const outcomes = rig.evaluate((rig) =>
      Promise.all(['Doubtful', 'Next'].map((name) => rig.failure(rig.addLight(name)))),
    );
    await until('the answer is lost', () => proxy.refusing);
    await server.restart();
    proxy.refusing = false;
    const [doubtful, next] = await outcomes;
    assert.match(doubtful, /^aborted: the edits may or may not have been applied: .*restarted/);
    assert.equal(next, 'it did not fail');
    assert.equal(Number(JSON.parse(await server.remora('stats', '--json')).revision), 1);
  },
);

test("two clients see each other's edits, and undo them", BOUNDED, async (t) => {
  const server = await startServer(t);
  const page = await openSite(t);
  const ada = await openRig(page, { server: server.url, followScene: true });
  const bob = await openRig(page, { server: server.url, followScene: true });
  const seen = await ada.evaluate(async (ada, bob) => {
    await ada.addLight('Ada');
    await bob.until(() => bob.lights().includes('Ada'));
    const value = { light: { name: 'Ada' }, values: { intensity: 16 } };
    const { undo, revision } = await bob.client.edit([{ change: { case: 'setLight', value } }]);
    const hasOwnEdit = (await bob.settle()).revision >= revision;
    await ada.until(() => ada.client.scene?.lights[0]?.values?.intensity === 16);
    const floor = [{ position: { x: 0, y: -0.5, z: 0 }, normal: { x: 0, y: 1, z: 0 } }];
    const [bright] = await ada.client.measureDirect(floor);
    await ada.client.edit(undo?.edits ?? []);
    const [undone] = await bob.client.measureDirect(floor);
    const stray = { change: { case: 'removeLight', value: { light: { name: 'Eve' } } } } as const;
    const refusal = await bob.failure(bob.client.edit([stray]));
    return { hasOwnEdit, lux: [bright.g, undone.g].map((lux) => lux.toFixed(2)), refusal };
  }, bob);
  assert.ok(seen.hasOwnEdit);
  assert.deepEqual(seen.lux, ['16.00', '8.00']); // 16 and 8 candela from 1 m.
  assert.match(seen.refusal, /^not-found: .*Eve/);
});

test('an upload that is cut says whether the scene may have changed', BOUNDED, async (t) => {
  const server = await startServer(t);
  const proxy = await TcpProxy.start(t, server.webAddress);
  const rig = await connect(t, { server: proxy.url });
  const push = (glb: Buffer) => {
    site.files.set('/cut.glb', glb);
    return rig.evaluate(async (rig) => {
      const file = new File([await (await fetch('cut.glb')).blob()], 'cut.glb');
      return rig.failure(rig.client.pushScene(file));
    });
  };
  proxy.onData = (direction, bytes) => direction === 'up' && bytes.length > 20_000 && proxy.cut();
  assert.match(await push(roomGlb('Early', 1, 32 << 20)), /^unavailable: /);
  proxy.onData = (_, bytes) => bytes.includes('{"end":{"code":0}}') && proxy.cut();
  assert.match(await push(roomGlb('Late', 1)), /^aborted: the scene may or may not have been/);
  await rig.evaluate((rig) => rig.until(() => rig.client.scene?.nodes[0].name === 'Late'));
});

test('a pushed scene replaces the last, and its meshes come back', BOUNDED, async (t) => {
  const server = await startServer(t, {
    flags: ['--max-upload', '16', '--web-origin', PLAIN_ORIGIN],
  });
  site.files.set('/den.glb', roomGlb('Den', 0.75, 12 << 20));
  const page = await openSite(t, PLAIN_ORIGIN);
  assert.equal(await page.evaluate(() => 'subtle' in crypto), false);
  const rig = await openRig(page, { server: server.url, followScene: true });
  const seen = await rig.evaluate(async (rig) => {
    const { client } = rig;
    const bytes = await (await fetch('den.glb')).blob();
    const push = (parts: BlobPart[], onProgress?: (share: number) => void) =>
      client.pushScene(new File(parts, 'den.glb'), onProgress);
    const shares: number[] = [];
    const { triangles } = await push([bytes], (share) => shares.push(share));
    await client.settled();
    const name = client.scene?.nodes[0].name;

    const again = (await push([bytes])).triangles;
    const broken = await rig.failure(push([bytes.slice(0, 100)]));
    const large = await rig.failure(push([bytes, bytes]));
    const corners: number[] = [];
    await client.loadAssets(client.scene?.assets.map(({ id }) => id) ?? [], (_, asset) => {
      if (asset.kind !== 'geometry') return;
      for (const i of asset.indices) corners.push(...asset.positions.subarray(3 * i, 3 * i + 3));
    });
    const unknown = await rig.failure(client.loadAssets([new Uint8Array(16)], () => undefined));
    return { triangles, again, name, shares, broken, large, corners, unknown };
  });
  assert.deepEqual([seen.triangles, seen.again, seen.name], [12n, 12n, 'Den']);
  assert.deepEqual(
    seen.shares,
    [...seen.shares].sort((a, b) => a - b),
  );
  assert.ok(seen.shares.length > 10 && seen.shares.at(-1) === 1);
  assert.match(seen.broken, /^invalid-argument: /);
  assert.match(seen.large, /^resource-exhausted: /);
  assert.match(seen.unknown, /^not-found: /);
  const positions = roomPositions(0.75);
  assert.deepEqual(
    seen.corners,
    ROOM_INDICES.flatMap((i) => positions.slice(3 * i, 3 * i + 3)),
  );
});
