import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import type { Locator } from 'playwright-core';
import { REPOSITORY, until } from '../support/index.js';
import { Person, PHONE, serve } from './page-driver.js';
import { LUX_UNDER_LAMP, roomGlb } from './page-scene.js';

const OUT = join(REPOSITORY, 'out');

test('the mouse orbits, looks around and approaches', async (t) => {
  const ada = await Person.open(t, await (await serve(t)).share());
  const middle = await ada.middle();
  assert.deepEqual((await ada.camera()).slice(0, 6), [0, 0.8, 6, 0, 0, -1]);
  await ada.drag(middle, -80, 0);
  const [x, , z] = await ada.camera(([x]) => x > 2);
  assert.ok(Math.abs(Math.hypot(x, z - 0.5) - 5.5) < 0.01, 'it keeps its distance to the crate');

  await ada.option('Front').click();
  await ada.page.mouse.move(middle.x, middle.y);
  await ada.page.mouse.wheel(0, -200);
  const before = await ada.camera(([x, , z]) => Math.abs(x) < 0.1 && z < 5.8);
  await ada.button('Walk').click();
  await ada.drag(middle, -80, 0);
  const after = await ada.camera((numbers) => numbers[3] > 0.1);
  assert.ok(Math.hypot(after[0] - before[0], after[2] - before[2]) < 0.01, 'it turns on the spot');
});

test('a view straight down has the light from behind it, and keeps its heading', async (t) => {
  const link = await (await serve(t)).share();
  const ada = await Person.open(t, `${link}&camera=-1,1.5,1,0,-1,0,1,0,0,45&mode=lux`);
  // The scale ends at the next power of ten. The floor's indirect light alone is under 10 lx.
  const top = 10 ** Math.ceil(Math.log10(LUX_UNDER_LAMP));
  const label = ada.page.getByRole('figure').locator('span').last();
  await until(`the scale ends at ${top} lx`, async () => (await label.innerText()) === `${top}`);

  const middle = await ada.middle();
  await ada.page.mouse.move(middle.x, middle.y);
  await ada.page.mouse.wheel(0, -200);
  const camera = await ada.camera(([, y]) => y < 1.45);
  assert.ok(camera[6] > 0.999, `the top of the picture is still +X: ${camera.join()}`);
});

test('the keyboard alone does the main jobs', async (t) => {
  const ada = await Person.open(t, await (await serve(t)).share('--edit'));
  const { keyboard } = ada.page;
  const hasFocus = (control: Locator) => control.evaluate((one) => one.matches(':focus-visible'));
  const tabTo = async (control: Locator) => {
    for (let presses = 0; !(await hasFocus(control)); presses++) {
      assert.ok(presses < 60, `Tab does not reach ${control.toString()}`);
      await keyboard.press('Tab');
    }
  };
  const hold = async (key: string) => {
    await keyboard.down(key);
    await ada.page.evaluate(
      'new Promise((r) => requestAnimationFrame(() => requestAnimationFrame(r)))',
    );
    await keyboard.up(key);
  };

  await t.test('moving', async () => {
    await tabTo(ada.page.locator('canvas'));
    await hold('w');
    await ada.camera(([, , z]) => z < 6);
    await hold('ArrowLeft');
    await ada.camera(([x]) => x < 0);
    await keyboard.type('cc');
    await ada.camera(([, y]) => y === 1.5);
  });

  await t.test('the light meter reads what the lamp gives', async () => {
    await keyboard.press('m');
    await keyboard.press('Enter');
    await ada.sees(new RegExp(`^${LUX_UNDER_LAMP} direct, (?!0 )[\\d.]+ indirect`));
    await keyboard.press('Escape');
  });

  await t.test('modes, and a saved picture', async () => {
    await keyboard.press('5');
    await ada.page.getByRole('figure', { name: 'Illuminance in lux' }).waitFor();
    const [download] = await Promise.all([ada.page.waitForEvent('download'), keyboard.press('p')]);
    assert.equal(download.suggestedFilename(), 'default-lux.png');
    const png = readFileSync(await download.path());
    assert.equal(png.toString('latin1', 1, 4), 'PNG');
    assert.equal(
      png.readUInt32BE(16),
      await ada.page.evaluate('document.querySelector("canvas").width'),
    );
    await download.saveAs(join(OUT, 'page-lux.png'));
    await keyboard.press('1');
  });

  await t.test('the help card hands the focus back', async () => {
    await keyboard.press('?');
    await ada.page.getByRole('dialog').getByText('Lock the exposure').waitFor();
    await keyboard.press('Escape');
    await until('the picture has the focus', () => hasFocus(ada.page.locator('canvas')));
  });

  await t.test('editing, where letters that are typed are no shortcuts', async () => {
    await tabTo(ada.field('Name for this view'));
    await keyboard.type('5 more');
    assert.ok(await ada.radio('Lit').isChecked());
    await tabTo(ada.page.getByRole('tab', { name: 'View' }));
    await keyboard.press('ArrowRight');
    await tabTo(ada.page.getByRole('listbox', { name: 'Lights' }));
    await keyboard.press('ArrowDown');
    await tabTo(ada.page.getByRole('slider', { name: 'Intensity' }));
    await keyboard.press('Home');
    await ada.sees('Nothing lights this scene');
    await keyboard.press('Tab');
    await keyboard.type('40\n');
    await keyboard.press('Control+z');
    await keyboard.press('Control+z');
    await ada.reads('Intensity (cd)', '100');
  });

  await t.test('every control has a name', async () => {
    for (const tab of [
      ['View'],
      ['Lights', 'Lamp'],
      ['Objects', 'Crate'],
      ['Materials', 'Paint'],
      ['Sky'],
    ]) {
      await ada.choose(tab[0], tab[1]);
      const tree = await ada.page.locator('body').ariaSnapshot();
      assert.match(tree, /- textbox "/);
      assert.doesNotMatch(
        tree,
        /- (button|textbox|slider|switch|radio|listbox|combobox)(:| \[|$)/m,
      );
    }
  });
});

test('a phone works by touch, and nothing overflows it', async (t) => {
  const name = 'Crate_with_a_very_long_name_'.repeat(8);
  const glb = roomGlb({
    change: ({ nodes, materials }) => (nodes[2].name = materials[1].name = name),
  });
  const ada = await Person.open(t, await (await serve(t, { glb })).share('--edit'), PHONE);
  const screen = await ada.page.context().newCDPSession(ada.page);
  type Point = { x: number; y: number };
  const touch = (type: 'touchStart' | 'touchMove' | 'touchEnd', ...touchPoints: Point[]) =>
    screen.send('Input.dispatchTouchEvent', { type, touchPoints });
  const swipe = async (from: Point[], to: Point[]) => {
    await touch('touchStart', ...from);
    await touch('touchMove', ...to);
    await touch('touchEnd');
  };
  const assertFits = async () => {
    const outside = await ada.page.evaluate((width) => {
      const isOutside = ({ left, right }: DOMRect) => left < -0.5 || right > width + 0.5;
      const all = [...document.querySelectorAll('body *:not(h1 *, .share *)')];
      return all
        .filter((one) => isOutside(one.getBoundingClientRect()))
        .map((one) => one.outerHTML.slice(0, 80));
    }, PHONE.viewport.width);
    assert.deepEqual(outside, []);
  };
  const { x, y } = await ada.middle();

  await t.test('a tap selects, and each tab and dialog fits', async () => {
    await ada.page.touchscreen.tap(x, y);
    await ada.button('Open the panel').tap();
    await ada.page.getByRole('heading', { name }).waitFor();
    await ada.radio('Lux').tap();
    for (const tab of ['Materials', 'Sky', 'Lights', 'View', 'Objects']) {
      await ada.page.getByRole('tab', { name: tab }).tap();
      if (tab === 'Lights') await ada.option('Lamp').tap();
      await assertFits();
    }
    for (const dialog of ['Help', 'Share']) {
      await ada.button(dialog).tap();
      await assertFits();
      await ada.button('Close').tap();
    }
    await ada.page.getByRole('tab', { name: 'View' }).tap();
    await ada.button('Fold the panel away').tap();
    await ada.radio('Lit').tap();
  });

  await t.test('fingers pinch, orbit and walk', async () => {
    const apart = (by: number) => [
      { x: x - by, y },
      { x: x + by, y },
    ];
    await swipe(apart(20), apart(40));
    await ada.camera(([, , z]) => z < 5);
    await swipe([{ x, y }], [{ x: x - 80, y }]);
    const before = await ada.camera(([x]) => x > 0.5);

    await ada.button('Walk').tap();
    const stick = await ada.middle(ada.page.getByRole('img', { name: 'Thumb stick' }));
    await touch('touchStart', { x: stick.x, y: stick.y + 40 });
    await ada.page.evaluate(
      'new Promise((r) => requestAnimationFrame(() => requestAnimationFrame(r)))',
    );
    await touch('touchEnd');
    const after = await ada.camera(([, , z]) => z > before[2]);
    assert.equal(after[1], before[1], 'a walker keeps its height');
  });
});

test('screenshots at a desktop’s and a phone’s size', async (t) => {
  const link = await (await serve(t, { flags: ['--sky', '2,2.5,3.5'] })).share('--edit');
  const sizes = {
    desktop: { viewport: { width: 1120, height: 630 }, deviceScaleFactor: 1 },
    phone: { ...PHONE, viewport: { width: 390, height: 780 }, deviceScaleFactor: 1 },
  };
  for (const [name, options] of Object.entries(sizes)) {
    await t.test(name, async (t) => {
      const ada = await Person.open(t, link, options);
      await ada.choose('Lights', 'Lamp');
      await ada.status(/Settled/);
      await ada.seesTheRedCrate();
      await ada.page.screenshot({ path: join(OUT, `page-${name}.png`) });
    });
  }
});
