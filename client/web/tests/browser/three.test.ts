// Pictures on each of three.js's renderers, against a closed form and against the light meter.
import { after, test, type TestContext } from 'node:test';
import type { ClientOptions, Rgb } from '../../src/types.js';
import { entryOf, fileOwner, launchBrowser, openPage, Site } from '../support/index.js';
import { assertWithin, relativeErrors } from './light_errors.js';
import { bakeGlowingRoom, bakeLampRoom, GLOWING_ROOM_NITS } from './light_rooms.js';
import { MATERIALS, MESHES } from './three_meshes.page.js';
import type { Kind } from './three.page.js';

/** For the bake's noise and its quantisation. */
const CLOSED_FORM_BOUND = 0.03;
const METER_BOUND = 0.005;
const KINDS: Kind[] = ['WebGLRenderer', 'WebGPURenderer', 'WebGPURenderer on WebGL 2'];

const owner = fileOwner(after);
const site = await Site.start(owner, {
  entry: new URL('./three.page.ts', import.meta.url),
  files: {
    '/glowing.remora': await bakeGlowingRoom(owner),
    '/lamp.remora': await bakeLampRoom(owner),
  },
});
const browser = await launchBrowser(owner);

async function open(t: TestContext, kind: Kind, options: ClientOptions, x: number) {
  const page = await openPage(t, browser, site.url);
  const entry = await entryOf<typeof import('./three.page.js')>(page);
  const small = { ...options, tableSlots: 1 << 16 };
  await entry.evaluate((e, given) => e.open(...given), [kind, small, x] as const);
  return entry;
}

for (const kind of KINDS) {
  test(`${kind}: white materials vanish in a glowing room`, async (t) => {
    const entry = await open(t, kind, { file: '/glowing.remora' }, -2);
    const check = (what: string, picture: Rgb[], nits: number) => {
      const errors = picture.flatMap((pixel) =>
        relativeErrors(pixel, { r: nits, g: nits, b: nits }),
      );
      assertWithin(t, what, errors, CLOSED_FORM_BOUND);
    };
    await entry.evaluate((e) => e.show('Lambert'));
    check('ambient light, with no cells', await entry.evaluate((e) => e.drawUnlit()), 1);
    await entry.evaluate((e) => e.settle());
    check('half intensity', await entry.evaluate((e) => e.draw(0.5)), GLOWING_ROOM_NITS / 2);
    for (const name of Object.keys(MATERIALS)) {
      await entry.evaluate((e, name) => e.show(name), name);
      check(name, await entry.evaluate((e) => e.draw()), GLOWING_ROOM_NITS);
    }

    await entry.evaluate((e) => e.loseAndRestore().then(e.settle));
    check('after a lost GPU', await entry.evaluate((e) => e.draw()), GLOWING_ROOM_NITS);
    if (kind === 'WebGLRenderer') {
      const picture = await entry.evaluate((e) => e.drawWithOwnShader());
      check("with a material's own shader", picture, 2 * GLOWING_ROOM_NITS);
    }
    await entry.evaluate((e) => e.show('Lambert'));
    await entry.evaluate((e) => e.draw());
    check('ambient light, after dispose', await entry.evaluate((e) => e.drawDisposed()), 1);
  });

  test(`${kind}: each kind of mesh shows what the meter reads`, async (t) => {
    const entry = await open(t, kind, { file: '/lamp.remora', reflections: true }, 2);
    const check = async (what: string, picture: Rgb[]) => {
      const truth = await entry.evaluate((e) => e.expected());
      const errors = picture.flatMap((pixel, i) => relativeErrors(pixel, truth[i]));
      assertWithin(t, what, errors, METER_BOUND);
    };
    await entry.evaluate((e) => e.settle());
    for (const name of Object.keys(MESHES)) {
      await entry.evaluate((e, name) => e.show(name), name);
      await check(name, await entry.evaluate((e) => e.draw()));
    }
    await check('another camera', await entry.evaluate((e) => e.drawAfterStep()));
  });
}
