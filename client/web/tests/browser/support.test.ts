// If these fail, so do the other tests, for a reason that is not in the library.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import {
  entryOf,
  fileOwner,
  launchBrowser,
  openPage,
  Server,
  Site,
  TcpProxy,
  withOwner,
} from '../support/index.js';

const shared = fileOwner(after);
const browser = await launchBrowser(shared);
const site = await Site.start(shared, {
  entry: new URL('./support.page.ts', import.meta.url),
  files: { '/ten': Buffer.from('0123456789') },
});

test('the browser draws with WebGL 2 and with WebGPU', async (t) => {
  const page = await openPage(t, browser, site.url);
  const entry = await entryOf<typeof import('./support.page.js')>(page);
  assert.deepEqual(await entry.evaluate((x) => x.drawWithWebGl()), [0, 255, 0, 255]);
  assert.deepEqual(await entry.evaluate((x) => x.drawWithWebGpu()), [0, 255, 0, 255]);
});

test('an error in a page fails its test', async () => {
  const body = withOwner(async (owner) => {
    const page = await openPage(owner, browser, site.url);
    await Promise.all([page.waitForEvent('pageerror'), page.addScriptTag({ content: 'oops()' })]);
  });
  await assert.rejects(body, /oops is not defined/);
});

test('a site serves ranges, and counts their bytes', async () => {
  const read = async (range: string) =>
    (await fetch(`${site.origin}/ten`, { headers: { range } })).text();
  assert.equal(await read('bytes=2-4'), '234');
  assert.equal(await read('bytes=-2'), '89');
  assert.equal(await read('bytes=10-'), '');
  assert.equal(site.bytesSent('/ten'), 5);
});

test('a server restarts on its port, behind a proxy', async (t) => {
  const tokens = [{ secret: 'an-editors-secret', role: 'editor' as const }];
  const server = await Server.start(t, { tokens, tls: true, web: false });
  const proxy = await TcpProxy.start(t, server.address);
  await server.restart();
  server.address = proxy.address;
  assert.match(await server.remora('worlds'), /default/);
  assert.ok(proxy.bytes.down > 0);
});
