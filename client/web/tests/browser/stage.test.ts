// The page's stage, beside `remora render` of the same server and camera.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test, type TestContext } from 'node:test';
import type { Mode } from '../../page/stage/stage.js';
import {
  entryOf,
  fileOwner,
  launchBrowser,
  openPage,
  Server,
  Site,
  temporaryFolder,
  until,
} from '../support/index.js';
import type { Difference } from './stage.page.js';
import { IMAGES, panorama, PEBBLES, yard } from './stage.scene.js';

const [width, height] = [128, 96];
// In steps of 8-bit sRGB. Each side finds its own exposure, and a step is 1/50 of a stop at grey.
const BOUNDS: Difference = { median: 1.5, p90: 3, p99: 10, bias: 1.2 };

const NATIVE_FLAGS: Record<Mode, string[]> = {
  lit: [],
  direct: ['--no-indirect'],
  indirect: ['--view', 'irradiance'],
  cells: ['--view', 'cells'],
  lux: ['--view', 'lux'],
};

const shared = fileOwner(after);
const folder = temporaryFolder(shared);
const site = await Site.start(shared, { entry: new URL('./stage.page.ts', import.meta.url) });
const page = await openPage(shared, await launchBrowser(shared), site.url, {
  viewport: { width, height },
});
const entry = await entryOf<typeof import('./stage.page.js')>(page);
const scene = join(folder, 'yard.gltf');
writeFileSync(scene, yard(await entry.evaluate((x, images) => images.map(x.image), IMAGES)));
const server = await Server.start(shared, {
  scene,
  flags: ['--sky', '80,110,160', '--cell-size', '1', '--web-origin', site.origin],
});
await entry.evaluate((x, url) => x.open({ server: url }), server.url);

function picture(mode?: Mode): Promise<number[]> {
  return entry.evaluate((x, chosen) => x.picture(chosen), mode);
}

function compare(ours: number[], theirs: number[], share = 1): Promise<Difference> {
  return entry.evaluate((x, all) => x.compare(...all), [ours, theirs, share] as const);
}

async function assertLikeNative(t: TestContext, ...modes: Mode[]): Promise<void> {
  // The light is there once the page has settled. Each new viewer makes the server refine it for a
  // long time, so the native ones come at once, don't wait for that, and are followed by the page.
  await entry.evaluate(({ stage }) => stage.settled());
  const natives = await Promise.all(
    modes.map(async (mode) => {
      const out = join(folder, `${mode}.png`);
      const flags = `--size ${width}x${height} --timeout 15`.split(' ');
      await server.remora('render', '--out', out, ...flags, ...NATIVE_FLAGS[mode]);
      return [...readFileSync(out)];
    }),
  );
  for (const [i, mode] of modes.entries()) {
    // The native false colours have a legend at the bottom.
    const difference = await compare(await picture(mode), natives[i], mode === 'lux' ? 0.5 : 1);
    const figures = `${mode}: ${JSON.stringify(difference)}`;
    t.diagnostic(figures);
    for (const key of ['median', 'p90', 'p99', 'bias'] as const) {
      assert.ok(Math.abs(difference[key]) <= BOUNDS[key], figures);
    }
  }
}

test('each mode looks as in the native preview', async (t) => {
  await assertLikeNative(t, 'lit', 'direct', 'indirect', 'cells', 'lux');
});

test('a pick sees through glass and holes, and the meter reads both kinds of light', async () => {
  const found = await entry.evaluate(async ({ stage, client, idOf }) => {
    await stage.settled();
    const towards = (x: number, y: number, z: number) => {
      const point = stage.camera.position.clone().set(x, y, z).project(stage.camera);
      return stage.pick(point.x, point.y);
    };
    const nameAt = (x: number, y: number, z: number) =>
      client.scene?.nodes.find(({ id }) => id === towards(x, y, z)?.nodeId)?.name;
    const floor = towards(-1.5, 0, 1.5);
    const box = stage.boxOf(idOf('nodes', 'Mirrored wall'));
    return {
      names: [
        nameAt(0.3, 0.7, 1),
        nameAt(-1.65, 0.35, 0.5),
        nameAt(-1.15, 0.35, 0.5),
        nameAt(0, 9, 0),
      ],
      numbers: [...(floor?.position ?? []), ...(floor?.normal ?? []), ...box.min, ...box.max],
      lux: floor && (await stage.meter(floor)),
    };
  });
  assert.deepEqual(found.names, ['Ball', 'Leaves', 'Floor', undefined]);
  assert.deepEqual(
    found.numbers.map((number) => Math.round(1000 * number) / 1000 + 0),
    [-1.5, 0, 1.5, 0, 1, 0, 0.2, 0, -2.1, 2.6, 1.4, -1.9],
  );
  // The open sky gives pi times its radiance, and the sun 2,000 lux times its sine of 0.86.
  assert.ok(
    Math.abs((found.lux?.indirect.b ?? 0) / (160 * Math.PI) - 1) < 0.15,
    JSON.stringify(found),
  );
  assert.ok(Math.abs((found.lux?.direct?.r ?? 0) / 1720 - 1) < 0.1, JSON.stringify(found));
});

test('a drag shows at once, compiles nothing, and draws copies together', async () => {
  const before = await picture('direct');
  const calls = () => entry.evaluate((x) => x.calls);
  const { linkProgram, drawElementsInstanced } = await calls();
  await entry.evaluate(({ stage, idOf }) => {
    const [node, light] = [{ id: idOf('nodes', 'Ball') }, { id: idOf('lights', 'Spot') }];
    const material = { id: idOf('materials', 'Floor') };
    stage.anticipate([
      { change: { case: 'setNode', value: { node, values: { translationM: { x: -1, y: 1 } } } } },
      { change: { case: 'setLight', value: { light, values: { kind: 3, intensity: 500 } } } },
      { change: { case: 'setMaterial', value: { material, baseColor: { g: 1 }, metallic: 0.5 } } },
    ]);
  });
  assert.ok((await compare(await picture('direct'), before)).p90 > 30);
  assert.equal((await calls()).linkProgram, linkProgram);
  assert.ok((await calls()).drawElementsInstanced - drawElementsInstanced < 4 * PEBBLES);
  await entry.evaluate(({ stage }) => stage.anticipate([]));
  assert.ok((await compare(await picture('direct'), before)).p90 <= 2, 'no old shadow stays');
});

test('the picture comes back after a lost context', async () => {
  const before = await picture();
  const error = await entry.evaluate(async ({ stage, canvas, once }) => {
    const extension = canvas.getContext('webgl2')?.getExtension('WEBGL_lose_context');
    const lost = once(canvas, 'webglcontextlost');
    extension?.loseContext();
    await lost;
    setTimeout(() => extension?.restoreContext());
    return stage.error;
  });
  assert.match(error ?? '', /GPU/);
  assert.ok((await compare(await picture(), before)).p90 <= 2);
  assert.equal(await entry.evaluate(({ stage }) => stage.error), undefined);
});

/** Each is the flags of one `remora edit`. Resolves once the page has the scene after them. */
async function edit(...edits: string[]): Promise<void> {
  const revision = () => entry.evaluate(({ client }) => client.scene?.revision ?? 0n);
  for (const flags of edits) {
    const before = await revision();
    await server.remora('edit', ...flags.split(' '));
    await until('the page has the edit', async () => (await revision()) > before);
  }
}

test('a physical sky, soft shadows and a panel look as in the native preview', async (t) => {
  await edit(
    '--physical-sky on --light Sun --direction 0.5,-0.25,0.8 --angular-diameter 3',
    '--light Spot --kind rectangle --width 1 --height 0.5 --intensity 2000',
    '--light Lamp --radius 0.1 --intensity 300',
    '--node Crate --shadow off',
    '--node Leaves --hide',
  );
  await assertLikeNative(t, 'lit');
});

test('so do a turned panorama and a posed mesh', async (t) => {
  const file = join(folder, 'sky.hdr');
  writeFileSync(file, panorama());
  await server.remora('edit', '--reset', '--panorama-file', file);
  await edit('--sky-turn 50 --node Crate --morph-weights 1');
  await assertLikeNative(t, 'direct');
});

test('more lights than the page has room for still shine', async () => {
  await entry.evaluate(({ stage }) => (stage.look = { ...stage.look, autoExposure: false }));
  const before = await picture('direct');
  const after = await entry.evaluate(async ({ client, once, snapshot }) => {
    const lamps = Array.from({ length: 200 }, (_, i) => ({
      values: { intensity: 100, rangeM: 2, positionM: { x: (i % 20) / 4 - 2, y: 1, z: i / 100 } },
    }));
    await client.edit(lamps.map((value) => ({ change: { case: 'addLight', value } })));
    while ((client.scene?.lights.length ?? 0) < lamps.length) await once(client, 'scene');
    return snapshot();
  });
  assert.ok((await compare(after, before)).bias > 10);
});
