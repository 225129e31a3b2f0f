// The stream against a real server, on a link that breaks.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { TcpProxy, temporaryFolder, until } from '../support/index.js';
import {
  BOUNDED,
  connect,
  openRig,
  openSite,
  roomFile,
  site,
  startServer,
} from './client_fixture.js';

test('the light settles through cuts, and a new stream resumes it', BOUNDED, async (t) => {
  const server = await startServer(t);
  const proxy = await TcpProxy.start(t, server.webAddress);
  // Each of the first connections is cut after it has brought something, and inside a frame.
  let [cuts, passed] = [0, 0];
  proxy.onData = (direction, bytes) => {
    if (direction === 'up' || cuts === 4) return;
    if (passed > 1000) {
      proxy.cut();
      cuts++;
      passed = 0;
    } else {
      passed += bytes.length;
    }
  };
  const rig = await connect(t, { server: proxy.url, reflections: true });
  await rig.evaluate((rig) => rig.addLight('Lamp'));
  const first = await rig.evaluate((rig) => rig.settle(5));
  assert.ok(first.cells > 500 && first.probes > 0 && first.bricksChecked > 0);
  assert.equal(first.lattice?.cellSize, 0.25);

  proxy.cut();
  const resumed = await rig.evaluate((rig, n) => rig.settle(n), first.connections + 1);
  assert.equal(resumed.epoch, first.epoch);
  assert.ok(resumed.cells >= first.cells && resumed.probes >= first.probes);
  assert.ok(resumed.bytesReceived - first.bytesReceived < first.bytesReceived / 4);
  assert.equal(resumed.mismatches, 0);
  assert.equal(resumed.error, undefined);
});

test('a stalled link is given up, and one that is only quiet is kept', BOUNDED, async (t) => {
  const server = await startServer(t);
  const proxy = await TcpProxy.start(t, server.webAddress);
  const page = await openSite(t);
  const quiet = await openRig(page, { server: server.url });
  await quiet.evaluate((rig) => rig.settle());
  const stalled = await openRig(page, { server: proxy.url });
  await stalled.evaluate((rig) => rig.until((state) => state.cells > 0));

  proxy.stall();
  assert.equal((await stalled.evaluate((rig) => rig.settle(2))).mismatches, 0);
  assert.match(await stalled.evaluate((rig) => [...rig.errors].join()), /has stopped answering/);
  assert.equal(await quiet.evaluate((rig) => rig.client.state.connections), 1);
});

test('the light stays while the server is away, and follows its restarts', BOUNDED, async (t) => {
  const origin = ['--web-origin', site.origin];
  const server = await startServer(t, { flags: ['--cache', join(temporaryFolder(t), 'a.remora')] });
  const rig = await connect(t, { server: server.url, reflections: true });
  await rig.evaluate((rig) => rig.addLight('Lamp'));
  const first = await rig.evaluate((rig) => rig.settle());
  const seen = () => rig.evaluate((rig) => [rig.client.scene?.nodes[0].name, ...rig.lights()]);

  await server.stop();
  await rig.evaluate((rig) => rig.until((state) => !state.connected));
  const away = await rig.evaluate(({ client: { state } }) => ({
    ...state,
    code: state.error?.code,
  }));
  assert.deepEqual([away.code, away.settled], ['unavailable', false]);
  assert.ok(away.cells >= first.cells, 'the light went with the server');

  await server.restart();
  const warm = await rig.evaluate((rig) => rig.settle(2));
  assert.notEqual(warm.epoch, first.epoch);
  assert.deepEqual(await seen(), ['Room', 'Lamp']);

  await server.stop('SIGKILL');
  await server.restart({ flags: origin });
  const cold = await rig.evaluate((rig) => rig.settle(3));
  const resentWarm = warm.bricksChecked - first.bricksChecked;
  assert.ok(resentWarm < cold.bricksChecked - warm.bricksChecked, 'a cache saved no bricks');
  assert.deepEqual(await seen(), ['Room']);

  const moved = rig.evaluate((rig) => rig.until((state) => state.lattice?.cellSize === 0.5));
  await server.restart({
    scene: roomFile(t, 'Den', 0.4),
    flags: [...origin, '--cell-size', '0.5'],
  });
  assert.ok((await moved).cells < cold.cells / 2, 'the cells of the old lattice stayed');
  const other = await rig.evaluate((rig) => rig.settle(4));
  assert.ok(other.cells > 0, 'the new scene has no light');
  assert.deepEqual(await seen(), ['Den']);
  assert.equal(other.mismatches, 0);
});

test('only a view that has moved reaches the worker, and unsettles at once', BOUNDED, async (t) => {
  const rig = await connect(t, { server: (await startServer(t)).url });
  const steps = await rig.evaluate(async (rig) => {
    await rig.settle();
    const post = Worker.prototype.postMessage;
    let posts = 0;
    Worker.prototype.postMessage = function (message: unknown) {
      posts++;
      post.call(this, message);
    };
    return [0, 0.2, 0.49, 0.51, 0.6].map((x) => {
      rig.stand(x);
      return `${rig.client.views[0].position.x} ${posts} ${rig.client.state.settled}`;
    });
  });
  assert.deepEqual(steps, ['0 0 true', '0.2 0 true', '0.49 0 true', '0.51 1 false', '0.6 1 false']);
  await rig.evaluate((rig) => rig.settle());
});

test('spots get light without a view', BOUNDED, async (t) => {
  const rig = await connect(t, { server: (await startServer(t)).url });
  const [before, after] = await rig.evaluate(async (rig) => {
    rig.client.setViews([]);
    const before = await rig.settle();
    rig.client.setSpots([{ position: { x: 0, y: -0.9, z: 0 }, normal: { x: 0, y: 1, z: 0 } }]);
    return [before.cells, (await rig.settle()).cells];
  });
  assert.ok(after > before);
});

test('close ends the stream, and what is under way', BOUNDED, async (t) => {
  const server = await startServer(t);
  const rig = await connect(t, { server: server.url });
  const failures = await rig.evaluate(async (rig) => {
    await rig.until((state) => state.connected);
    rig.stand(0.6);
    const waiting = [rig.client.settled(), rig.client.listWorlds()];
    rig.client.close();
    return Promise.all([...waiting, rig.addLight('Late')].map(rig.failure));
  });
  assert.deepEqual(failures, Array(3).fill('cancelled: the client was closed'));
  const clients = async () =>
    Number(JSON.parse(await server.remora('stats', '--json')).clients ?? 0);
  await until('the server has no client', async () => (await clients()) === 0);
});

test('a worker that is missing gives a plain error', BOUNDED, async (t) => {
  site.intercept = (request, response) =>
    request.url === '/worker.js' && !!response.writeHead(404).end();
  t.after(() => (site.intercept = undefined));
  const rig = await connect(t, { server: site.url });
  const failure = await rig.evaluate((rig) => rig.failure(rig.client.settled()));
  assert.match(failure, /^internal: .*worker\.js could not be loaded/);
});
