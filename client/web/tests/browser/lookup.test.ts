// Look-ups on WebGL 2 and on WebGPU, against the native Vulkan mirror as `remora probe` reads it.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test, type TestContext } from 'node:test';
import type { JSHandle } from 'playwright-core';
import type { MeterSpot, Reading } from '../../src/mirror/meter.js';
import type { ClientOptions, Rgb, Spot, View } from '../../src/types.js';
import {
  entryOf,
  fileOwner,
  launchBrowser,
  NETWORK_ERRORS,
  openPage,
  run,
  Server,
  SHADER_FOLDER,
  Site,
  TcpProxy,
  temporaryFolder,
  until,
} from '../support/index.js';
import { assertWithin, relativeErrors } from './light_errors.js';
import { airPoints, bakeLampRoom, surfacePoints, writeRooms, type Point } from './light_rooms.js';

type Entry = JSHandle<typeof import('./lookup.page.js')>;

const BOUND = 0.005;
const APIS = ['WebGL 2', 'WebGPU'];
const POINTS = [...surfacePoints(400), ...airPoints(100, [0.1, 0.1, -1.9], [3.4, 3.9, 1.9])];
const SPOTS = POINTS.map(({ position, normal }) => ({ position, normal }));

const owner = fileOwner(after);
const baked = await bakeLampRoom(owner);
const site = await Site.start(owner, {
  entry: new URL('./lookup.page.ts', import.meta.url),
  files: { '/rooms.remora': baked },
});
const browser = await launchBrowser(owner);
const FILE = { file: '/rooms.remora', reflections: true, tableSlots: 1 << 16 };

async function load(t: TestContext): Promise<Entry> {
  return entryOf(await openPage(t, browser, site.url, { allowErrors: NETWORK_ERRORS }));
}

function open(entry: Entry, options: ClientOptions, spots: Spot[], views: View[] = []) {
  return entry.evaluate((x, given) => x.open(...given), [options, spots, views] as const);
}

async function measure(entry: Entry, spots: MeterSpot[]): Promise<Reading[][]> {
  await entry.evaluate((x) => x.settle());
  return entry.evaluate((x, spots) => x.measure(spots), spots);
}

/** It fails if it finds no light at a point. */
async function probe(source: string, points: Point[], ...flags: string[]): Promise<Rgb[]> {
  const path = join(temporaryFolder(owner), 'points.csv');
  const rows = points.map(({ position, normal, direction, roughness }) =>
    [...[position, normal, direction].flatMap(Object.values), roughness].join(),
  );
  writeFileSync(path, ['x,y,z,nx,ny,nz,dx,dy,dz,roughness', ...rows].join('\n'));
  const printed = await run('remora', [
    'probe',
    source,
    '--points',
    path,
    '--timeout=250',
    ...flags,
  ]);
  return printed
    .trim()
    .split('\n')
    .slice(1)
    .map((row) => {
      const [r, g, b] = row.split(',').slice(-3).map(Number);
      return { r, g, b };
    });
}

function compare(t: TestContext, what: string, readings: Reading[][], native: Rgb[], apis = APIS) {
  assert.ok(new Set(native.map(({ g }) => g)).size > native.length / 2, 'the light hardly varies');
  readings.forEach((read, api) => {
    assert.equal(read.filter(({ found }) => found).length, native.length);
    const errors = read.flatMap((r, i) => relativeErrors(r.reflection ?? r.irradiance, native[i]));
    assertWithin(t, `${what}, ${read.length} points on ${apis[api]}`, errors, BOUND);
  });
}

function meterSpots(points: Point[], footprint: number | undefined, reflect = false): MeterSpot[] {
  return points.map(({ position, normal, direction, roughness }) => ({
    ...{ position, normal, footprint },
    ...(reflect && { reflect: { direction, roughness } }),
  }));
}

test('a baked file reads as it does natively, also after the GPU is lost', async (t) => {
  const entry = await load(t);
  await open(entry, FILE, SPOTS);
  const lux = await probe(baked, POINTS);
  const nits = await probe(baked, POINTS, '--reflections');
  compare(t, 'irradiance', await measure(entry, meterSpots(POINTS, 0)), lux);
  compare(t, 'reflections', await measure(entry, meterSpots(POINTS, 0, true)), nits);
  const withProbes = nits.filter(({ g }, i) => Math.abs((Math.PI * g) / lux[i].g - 1) > 0.01);
  assert.ok(withProbes.length > POINTS.length / 2, 'the reflections are only the fall-back');

  for (const refusal of await entry.evaluate((x) => x.loseAndRestore())) {
    assert.match(refusal, /lost its GPU/);
  }
  compare(t, 'reflections after a loss', await measure(entry, meterSpots(POINTS, 0, true)), nits);
});

test("a view reads as it does natively, and WebGL's state is left as it was", async (t) => {
  const entry = await load(t);
  const changes = await entry.evaluateHandle((x) => x.disturbContext());
  // From this far, a view reads coarser cells, and blends two levels.
  await open(entry, FILE, [], [{ position: { x: 2, y: 2, z: 15 } }]);
  const native = await probe(baked, POINTS, '--eye=2,2,15');
  compare(t, 'a distant view', await measure(entry, meterSpots(POINTS, undefined)), native);
  assert.deepEqual(await changes.evaluate((read) => read()), [0]);
});

test('air reads as it does natively', async (t) => {
  // `remora probe` needs a normal, but over 1.5 m from all surfaces it too reads air cells alone.
  const points = airPoints(200, [1.55, 1.55, -0.45], [1.95, 2.4, 0.45]);
  const spots = points.map(({ position, normal }) => ({ position, shadingNormal: normal }));
  const entry = await load(t);
  await open(
    entry,
    FILE,
    points.map(({ position }) => ({ position })),
  );
  compare(t, 'air', await measure(entry, spots), await probe(baked, points));
});

test('the installed remora.wgsl reads as remora.glsl does', async (t) => {
  const wgsl = readFileSync(join(SHADER_FOLDER, 'remora.wgsl'), 'utf8');
  const entry = await load(t);
  await open(entry, FILE, SPOTS);
  await entry.evaluate((x) => x.settle());
  const given = [wgsl, FILE.tableSlots, meterSpots(POINTS, 0, true)] as const;
  const { readings, contents } = await entry.evaluate((x, given) => x.measureWith(...given), given);
  t.diagnostic(`the buffers hold ${JSON.stringify(contents)}`);
  for (const [kind, count] of Object.entries(contents)) assert.ok(count > 0, `no ${kind}`);
  const lux = readings.map((reading) => ({ ...reading, reflection: undefined }));
  compare(t, 'RemoraSample', [lux], await probe(baked, POINTS), ['WebGPU']);
  compare(t, 'RemoraReflect', [readings], await probe(baked, POINTS, '--reflections'), ['WebGPU']);
});

test('a table that is too small keeps light near the view, alike on both APIs', async (t) => {
  const entry = await load(t);
  const view = { position: { x: 0.4, y: 0.4, z: -1.6 } };
  const near = [{ position: { x: 0.4, y: 0, z: -1.6 }, normal: { x: 0, y: 1, z: 0 } }];
  await open(entry, { file: FILE.file, tableSlots: 1024 }, [], [view]);
  const [onWebGl, onWebGpu] = await measure(entry, [...near, ...SPOTS]);
  for (const { cells, mirror } of await entry.evaluate((x) => x.states())) {
    t.diagnostic(
      `${mirror.cells} of ${cells} cells have a slot, after ${mirror.evictions} evictions`,
    );
    assert.ok(mirror.evictions > 0 && mirror.cells === 1024);
  }
  assert.ok(onWebGl.every(({ found }) => found));
  assert.ok(onWebGl[0].level < 0.1, `the floor under the view has level ${onWebGl[0].level}`);
  assert.ok(
    onWebGl.some(({ level }) => level >= 1),
    'the table held all the finest cells',
  );
  const errors = onWebGl.flatMap((r, i) => relativeErrors(onWebGpu[i].irradiance, r.irradiance));
  assertWithin(t, 'WebGPU against WebGL 2', errors, BOUND);
});

test('a mirror whose feed has ended says why, and does not wait for it', async (t) => {
  const entry = await load(t);
  await open(entry, FILE, SPOTS);
  assert.deepEqual(await entry.evaluate((x) => x.flushWithoutFeed()), [
    'RemoraError: the client feeds a newer mirror',
    'RemoraError: the client was closed',
  ]);
});

test('a live server reads as it does natively, through cuts and a restart', async (t) => {
  const flags = ['--sky=0,0,0', '--web-origin', site.origin];
  const server = await Server.start(t, {
    scene: writeRooms(t, 'lamp'),
    flags: [...flags, '--cell-size=0.5'],
  });
  const proxy = await TcpProxy.start(t, server.webAddress);
  const entry = await load(t);
  const states = () => entry.evaluate((x) => x.states());
  const check = async (what: string, reflect = false) => {
    await entry.evaluate((x) => x.settle());
    const native = await probe(server.address, POINTS, ...(reflect ? ['--reflections'] : []));
    compare(t, what, await measure(entry, meterSpots(POINTS, 0, reflect)), native);
    for (const { mismatches } of await states()) assert.equal(mismatches, 0);
    return native;
  };
  const cutWhileLightFlows = async () => {
    const before = await states();
    await until('light flows', async () =>
      (await states()).every((now, i) => now.bytesReceived > before[i].bytesReceived),
    );
    proxy.cut();
    await until('both have connected again', async () =>
      (await states()).every((now, i) => now.connections > before[i].connections),
    );
  };

  await open(entry, { server: proxy.url, reflections: true, tableSlots: 1 << 16 }, SPOTS);
  await until('both have cells', async () => (await states()).every(({ cells }) => cells > 0));
  await cutWhileLightFlows();
  const first = await check('after a cut');
  await check('reflections after a cut', true);

  // The new server has another lattice, and the edit other light, so nothing old may be left.
  const [{ epoch }] = await states();
  await server.restart({ flags: [...flags, '--cell-size=0.8'] });
  await server.remora('edit', '--add-light=Bulb', '--intensity=40', '--position=1,2,1');
  await until('both follow the new server', async () =>
    (await states()).every((now) => now.epoch !== epoch && now.revision > 0),
  );
  proxy.cut();
  const second = await check('after a restart, an edit and a cut');
  assert.ok(second.filter(({ g }, i) => g > 1.05 * first[i].g).length > POINTS.length / 2);
});
