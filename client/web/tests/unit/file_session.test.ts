import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { isTintBrick, regionOf, type Brick } from '../../src/codec/brick.js';
import { Demand, locate } from '../../src/codec/demand.js';
import { keyCell, keyLevel } from '../../src/codec/key.js';
import { FileSession } from '../../src/files/file_session.js';
import { Replica } from '../../src/stream/replica.js';
import type { Spot, View } from '../../src/types.js';
import { allBricks, bake, chooseBricks, indexOf, withByte, withIndex } from '../support/baked.js';
import { defer, fileOwner, until, type Owner } from '../support/owner.js';
import { Site } from '../support/site.js';

const { bytes: FILE } = await bake(fileOwner(after));
const INDEX = indexOf(FILE);
const BRICKS = allBricks(FILE);
const PATH = '/room.remora';
const SMALL_TABLE = 2048;
const VIEW: View = { position: { x: 0, y: 1.5, z: 0 }, forward: { x: 1, y: 0, z: 0 } };
const FAR_VIEW: View = { position: { x: 400, y: 1.5, z: 9 }, resolutionScale: 0.25 };

class Reader {
  readonly replica: Replica;
  readonly session: FileSession;

  constructor(
    owner: Owner,
    location: string | Blob,
    { tableCells = 1 << 18, probeSlots = 0, followScene = false } = {},
  ) {
    this.replica = new Replica(tableCells, probeSlots);
    this.session = new FileSession(location, followScene, this.replica, () =>
      assert.ok(this.replica.cells <= tableCells && this.replica.heldProbes.size <= probeSlots),
    );
    defer(owner, () => this.session.close());
  }

  want(views: View[], spots: Spot[] = []): this {
    Object.assign(this.replica, { views, spots });
    this.session.interestChanged();
    assert.equal(this.session.state.settled, false);
    return this;
  }

  async settle(): Promise<Brick[]> {
    await until('it has settled', () => this.session.state.settled);
    return [...this.replica.bricks.values()].sort((a, b) => a.id - b.id);
  }

  async failure(): Promise<string> {
    const { code, message } = await until('it has failed', () => this.session.state.error);
    return `${code}: ${message}`;
  }
}

function expected(views: View[], spots: Spot[] = [], table = 1 << 18, held: Brick[] = []): Brick[] {
  return chooseBricks(BRICKS, new Demand(INDEX.lattice, views, spots), table, held);
}

async function host(owner: Owner, file = FILE): Promise<[Site, string]> {
  const site = await Site.start(owner, { files: { [PATH]: file } });
  return [site, `${site.origin}${PATH}?signature=secret`];
}

/** Has a site leave out Content-Range, as a browser does for another origin. */
function hideSizes(site: Site): void {
  site.intercept = (_, response) => {
    const writeHead = response.writeHead.bind(response);
    response.writeHead = (status: number) => {
      response.removeHeader('content-range');
      return writeHead(status);
    };
    return false;
  };
}

test('it holds the wanted bricks and tints, and fetches no probes or meshes', async (t) => {
  const [site, url] = await host(t);
  const reader = new Reader(t, url).want([VIEW]);
  const bricks = await reader.settle();
  assert.deepEqual(bricks, expected([VIEW]));
  assert.ok(bricks.some(({ id }) => isTintBrick(id)));

  const { connected, error, bytesReceived, connections } = reader.session.state;
  assert.deepEqual([connected, error, connections], [true, undefined, 1]);
  assert.equal(bytesReceived, site.bytesSent(PATH));
  const ends = site.requests.slice(1).map(({ range }) => Number(range?.split('-')[1]));
  assert.ok(Math.max(...ends) < (INDEX.attachments.get('preview')?.start ?? 0));
  assert.ok(site.requests.length < INDEX.pages.size / 4);
});

test('a small table follows views and spots, and fetches no page twice', async (t) => {
  const [site, url] = await host(t);
  const reader = new Reader(t, url, { tableCells: SMALL_TABLE });
  const spot = { position: { x: 2, y: 0, z: 1 }, normal: { x: 0, y: 1, z: 0 } };
  const runner = { ...FAR_VIEW, velocity: { x: -500, y: 0, z: 0 } };
  const stops: [View[], Spot[]][] = [
    [[FAR_VIEW], []],
    [[VIEW], []],
    [[], [spot]],
    [[runner, FAR_VIEW], [{ position: spot.position, footprint: 20 }]],
    [[], []],
  ];
  assert.ok(expected([VIEW], [], SMALL_TABLE).length < expected([VIEW]).length);
  let held: Brick[] = [];
  for (const [views, spots] of stops) {
    const next = expected(views, spots, SMALL_TABLE, held);
    assert.deepEqual((held = await reader.want(views, spots).settle()), next);
  }
  const requests = site.requests.length;
  await reader.want([VIEW]).settle();
  assert.equal(site.requests.length, requests);
});

test('it holds the nearest probes that it has slots for', async (t) => {
  const reader = new Reader(t, new Blob([FILE]), { probeSlots: 4 });
  const all = new Reader(t, new Blob([FILE]), { probeSlots: 4096 });
  await Promise.all([reader.want([VIEW]).settle(), all.want([VIEW]).settle()]);
  const ahead = [...reader.replica.heldProbes.keys()];
  assert.equal(ahead.length, 4);
  assert.ok(all.session.state.probes > 4 && ahead.every((key) => all.replica.heldProbes.has(key)));

  const moved = { position: { x: -9, y: 1.5, z: 9 } };
  const fresh = new Reader(t, new Blob([FILE]), { probeSlots: 4 });
  await Promise.all([reader.want([moved]).settle(), fresh.want([moved]).settle()]);
  assert.deepEqual(reader.replica.heldProbes, fresh.replica.heldProbes);
  assert.ok(ahead.some((key) => !reader.replica.heldProbes.has(key)));
});

test('a spot gets the probes around it', async (t) => {
  const reader = new Reader(t, new Blob([FILE]), { probeSlots: 4096 });
  const position = { x: 1, y: 1, z: 1 };
  await reader.want([], [{ position }]).settle();
  assert.ok(reader.replica.heldProbes.size >= 8);
  for (const key of reader.replica.heldProbes.keys()) {
    const at = locate(INDEX.lattice, position).map((cells) => cells / 2 ** keyLevel(key));
    assert.ok(keyCell(key).every((cell, axis) => Math.abs(cell + 0.5 - at[axis]) <= 1));
  }
});

test('the scene and its assets come from the file, once', async (t) => {
  const [site, url] = await host(t);
  const reader = new Reader(t, url, { followScene: true });
  await reader.settle();
  const requests = site.requests.length;
  const ids = reader.session.scene?.assets.map(({ id }) => id) ?? [];
  const kinds: string[] = [];
  await reader.session.loadAssets(ids, (_, asset) => kinds.push(asset.kind));
  assert.ok(kinds.length === ids.length && kinds.includes('geometry'));
  assert.equal(site.requests.length, requests);
  const unknown = reader.session.loadAssets([Uint8Array.of(1)], () => undefined);
  await assert.rejects(unknown, { code: 'not-found' });
});

test('without sound meshes it says so, and still gives light', async (t) => {
  const renamed = withIndex(FILE, ({ attachments }) => {
    for (const { name } of attachments) if (Buffer.from(name).toString() === 'preview') name[0]++;
  });
  const damaged = withByte(FILE, INDEX.attachments.get('preview')?.start ?? 0);
  for (const [file, message] of [
    [renamed, /^not-found: .* bake it with --meshes/],
    [damaged, /^data-loss: .* its meshes can't be read/],
  ] as const) {
    const reader = new Reader(t, new Blob([file]), { followScene: true }).want([VIEW]);
    await until('it has said so', async () => message.test(await reader.failure()));
    assert.equal(reader.replica.bricks.size, expected([VIEW]).length);
  }
});

const ODD_HOSTS: Record<string, (site: Site) => void> = {
  'hides Content-Range': hideSizes,
  'ignores Range': (site) => (site.ranges = false),
  'gives less than a range asks for': (site) => {
    site.intercept = ({ headers }) => {
      const [start, end] = headers.range?.match(/\d+/g)?.map(Number) ?? [];
      headers.range = `bytes=${start}-${Math.min(end, start + 999)}`;
      return false;
    };
  },
  'gives ranges of the compressed file': (site) => {
    site.files.set(PATH, gzipSync(FILE));
    site.intercept = (_, response) => !response.setHeader('content-encoding', 'gzip');
  },
  'gives another range': (site) => {
    site.intercept = ({ headers }) => {
      headers.range &&= 'bytes=0-40000';
      return false;
    };
  },
};

for (const [habit, adopt] of Object.entries(ODD_HOSTS)) {
  test(`it reads from a host that ${habit}`, async (t) => {
    const [site, url] = await host(t);
    adopt(site);
    const reader = new Reader(t, url).want([VIEW]);
    assert.deepEqual(await reader.settle(), expected([VIEW]));
    assert.equal(reader.session.state.connections, 1);
    assert.ok(site.requests.filter(({ status }) => status === 200).length <= 1);
  });
}

test('it waits for a file that is missing, and its errors leave out the query', async (t) => {
  const [site, url] = await host(t);
  site.files.clear();
  const reader = new Reader(t, url).want([VIEW]);
  assert.equal(await reader.failure(), "not-found: can't fetch room.remora: the host answered 404");
  site.files.set(PATH, FILE);
  assert.deepEqual(await reader.settle(), expected([VIEW]));
  assert.equal(reader.session.state.error, undefined);
});

test('it keeps its light while the host fails, and then goes on', async (t) => {
  const failures: [Site['intercept'], RegExp][] = [
    [(_, response) => !!response.writeHead(503).end(), /^unavailable: .* answered 503/],
    [(request) => !!request.socket.destroy(), /^unavailable: .* the host is away/],
    [
      (_, response) => {
        response.writeHead(206, { 'content-length': 99_999 }).write('x', () => response.destroy());
        return true;
      },
      /^unavailable: /,
    ],
  ];
  for (const [intercept, message] of failures) {
    const [site, url] = await host(t);
    const reader = new Reader(t, url);
    const far = await reader.want([FAR_VIEW]).settle();
    site.intercept = intercept;
    assert.match(await reader.want([VIEW]).failure(), message);
    const { connected, settled } = reader.session.state;
    assert.ok(!connected && !settled && reader.replica.bricks.size >= far.length);
    site.intercept = undefined;
    assert.deepEqual(await reader.settle(), expected([VIEW], [], 1 << 18, far));
    assert.equal(reader.session.state.connections, 2);
  }
});

test('a file that is replaced is read afresh, and never mixed with the old', async (t) => {
  const [site, url] = await host(t);
  const reader = new Reader(t, url, { followScene: true });
  await reader.want([FAR_VIEW]).settle();
  const { epoch } = reader.session.state;
  const { scene } = reader.session;
  const next = withIndex(FILE, (index) => {
    index.pageFiner = index.pageCells.map(() => Uint8Array.of(1));
    index.sceneName = new Uint8Array(gzipSync(FILE.subarray(0, 500)));
  });
  site.files.set(PATH, next);
  const wanted = new Set(expected([VIEW]).map(({ id }) => id));
  const bricks = allBricks(next).filter(({ id }) => wanted.has(id));
  assert.deepEqual(
    await reader.want([VIEW]).settle(),
    bricks.sort((a, b) => a.id - b.id),
  );
  assert.ok(reader.session.state.epoch !== epoch && !reader.session.state.error);
  assert.notEqual(reader.session.scene, scene);
});

test("it goes on after a host has sent a web page in the file's place", async (t) => {
  const [site, url] = await host(t);
  const reader = new Reader(t, url);
  await reader.want([FAR_VIEW]).settle();
  site.intercept = (_, response) => !!response.end('<!doctype html>');
  reader.want([VIEW]);
  await until('it says so', () => reader.session.state.error?.message.includes('a web page'));
  site.intercept = undefined;
  assert.deepEqual(await reader.settle(), expected([VIEW]));
});

test('a damaged page is told, and the others are read', async (t) => {
  const region = regionOf(expected([VIEW])[0].id);
  const start = INDEX.pages.get(region)?.start ?? 0;
  const reader = new Reader(t, (await host(t, withByte(FILE, start)))[1]).want([VIEW]);
  const sound = expected([VIEW]).filter(({ id }) => regionOf(id) !== region || isTintBrick(id));
  assert.deepEqual(await reader.settle(), sound);
  const message = `data-loss: room.remora is damaged: the bytes from ${start} on fail their checksum`;
  assert.equal(await reader.failure(), message);
  assert.ok(reader.want([FAR_VIEW]).session.state.error);
});

test('a cut file is found also where the host hides its size', async (t) => {
  for (const size of [40, Math.max(...Array.from(INDEX.pages.values(), ({ start }) => start))]) {
    const [site, url] = await host(t, FILE.slice(0, size));
    hideSizes(site);
    const failure = await new Reader(t, url).want([VIEW]).failure();
    assert.equal(failure, 'data-loss: room.remora is damaged: it is cut short');
  }
});
