// Tokens, links, origins and TLS, as a client meets them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { JSHandle } from 'playwright-core';
import type { Token } from '../support/index.js';
import type { Rig } from './client.page.js';
import { BOUNDED, connect, openRig, openSite, site, startServer } from './client_fixture.js';

const tokens: Token[] = [{ secret: 'an-editors-secret', role: 'editor' }];
const whyNotSettled = (rig: JSHandle<Rig>) => rig.evaluate((r) => r.failure(r.client.settled()));

test("a viewer's link over TLS gives light, and no edit", BOUNDED, async (t) => {
  const server = await startServer(t, { tokens, tls: true });
  const link = await server.share();
  const page = await openSite(t);
  const said: string[] = [];
  page.on('console', (message) => said.push(message.text()));
  page.on('websocket', (socket) => said.push(socket.url()));
  const rig = await openRig(page, { server: link });
  assert.ok((await rig.evaluate((rig) => rig.settle())).cells > 0);

  const { role, worlds } = await rig.evaluate((rig) => rig.client.listWorlds());
  assert.deepEqual([role, ...worlds.map((world) => world.name)], ['viewer', 'default']);
  const failures = await rig.evaluate((rig) => {
    const push = rig.client.pushScene(new File(['glTF'], 'a.glb'));
    return Promise.all(
      [rig.addLight('A'), push, rig.client.share({ edit: true })].map(rig.failure),
    );
  });
  for (const failure of failures) assert.match(failure, /^permission-denied: /);

  await server.stop('SIGKILL');
  await rig.evaluate((rig) => rig.until(() => [...rig.errors].join().includes("can't reach")));
  said.push(...failures, ...(await rig.evaluate((rig) => [...rig.errors])));
  const token = new URLSearchParams(new URL(link).hash.slice(1)).get('token') ?? '';
  assert.ok(said.includes(`wss://${server.webAddress}/ws`));
  assert.deepEqual(
    said.filter((text) => text.includes(token)),
    [],
  );
});

test('a link that expires says so, and a new token brings the light back', BOUNDED, async (t) => {
  const server = await startServer(t, { tokens });
  const page = await openSite(t);
  const editor = await openRig(page, { server: server.url, token: tokens[0].secret });
  const share = (seconds: number) =>
    editor.evaluate((r, seconds) => r.client.share({ seconds }), seconds);
  const rig = await openRig(page, { server: (await share(2)).url });
  await rig.evaluate((rig) => rig.until((state) => state.error));
  assert.match(await whyNotSettled(rig), /^unauthenticated: .*expired/);
  assert.match(await rig.evaluate((rig) => rig.failure(rig.addLight('A'))), /^unauthenticated: /);

  await rig.evaluate((rig, token) => rig.client.renewToken(token), (await share(600)).token);
  assert.equal(await whyNotSettled(rig), 'it did not fail');
});

test('a renewed token keeps the stream when the old one is taken out', BOUNDED, async (t) => {
  const [old, fresh] = ['old', 'new'].map((age): Token => ({
    secret: `a-viewers-${age}-secret`,
    role: 'viewer',
  }));
  const server = await startServer(t, { tokens: [old, fresh] });
  const page = await openSite(t);
  const renewing = await openRig(page, { server: server.url, token: old.secret });
  const lapsing = await openRig(page, { server: server.url, token: old.secret });
  for (const rig of [lapsing, renewing]) await rig.evaluate((r) => r.until((s) => s.connected));
  const renew = (token: string) =>
    renewing.evaluate((rig, token) => rig.failure(rig.client.renewToken(token)), token);
  assert.equal(await renew(fresh.secret), 'it did not fail');
  assert.match(await renew('no-such-token-at-all'), /^unauthenticated: /);

  server.setTokens([fresh]);
  await lapsing.evaluate((rig) => rig.until((state) => state.error?.code === 'unauthenticated'));
  await renewing.evaluate((rig) => (rig.stand(0.6), rig.client.listWorlds()));
  assert.equal((await renewing.evaluate((rig) => rig.settle())).connections, 1);
});

test('a wrong world is named, and the worlds can still be listed', BOUNDED, async (t) => {
  const rig = await connect(t, { server: (await startServer(t)).url, world: 'atlantis' });
  assert.match(await whyNotSettled(rig), /^not-found: .*atlantis/);
  const { worlds } = await rig.evaluate((rig) => rig.client.listWorlds());
  assert.deepEqual(
    worlds.map((world) => world.name),
    ['default'],
  );
});

test("another origin's page is refused until the server names it", BOUNDED, async (t) => {
  const server = await startServer(t);
  await server.restart({ flags: [] });
  const rig = await connect(t, { server: server.url });
  const failure = await rig.evaluate((rig) => rig.failure(rig.client.listWorlds()));
  assert.ok(failure.startsWith('unavailable: ') && failure.endsWith(`--web-origin ${site.origin}`));
  assert.equal(await rig.evaluate((rig) => rig.client.state.connections), 0);

  await server.restart({ flags: ['--web-origin', site.origin] });
  await rig.evaluate((rig) => rig.until((state) => state.connected && state.cells > 0));
});
