import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { temporaryFolder, until } from '../support/index.js';
import { Person, serve } from './page-driver.js';
import { roomGlb } from './page-scene.js';

test('two people edit one world', async (t) => {
  const server = await serve(t);
  const link = await server.share('--edit');
  const [ada, bob] = [await Person.open(t, link), await Person.open(t, link)];
  await ada.choose('Lights', 'Lamp');
  await bob.choose('Lights', 'Lamp');

  await t.test('each sees the other’s edit, and its undo and redo', async () => {
    await ada.enter('Intensity (cd)', '1 250,5');
    await bob.reads('Intensity (cd)', '1250.5');
    await ada.page.keyboard.press('Control+z');
    await bob.reads('Intensity (cd)', '100');
    await ada.button('Redo').click();
    await bob.reads('Intensity (cd)', '1250.5');
  });

  await t.test('what is being typed outlasts the other’s edit', async () => {
    await bob.field('Intensity (cd)').fill('77');
    await ada.enter('Intensity (cd)', '300');
    await ada.enter('Radius (m)', '0.2');
    await bob.reads('Radius (m)', '0.2');
    assert.equal(await bob.field('Intensity (cd)').inputValue(), '77');
    await bob.page.keyboard.press('Enter');
    await ada.reads('Intensity (cd)', '77');
  });

  await t.test('what is no number is refused, and not sent', async () => {
    await ada.enter('Intensity (cd)', '12 monkeys');
    await ada.sees('Type a number');
    await ada.page.keyboard.press('Escape');
    await ada.reads('Intensity (cd)', '77');
  });

  await t.test('a slider’s drag is one step', async () => {
    await ada.drag(await ada.middle(ada.page.getByRole('slider', { name: 'Intensity' })), 30, 0);
    const dragged = await ada.field('Intensity (cd)').inputValue();
    assert.ok(Number(dragged) > 1000, dragged);
    await bob.reads('Intensity (cd)', dragged);
    await ada.button('Undo').click();
    await bob.reads('Intensity (cd)', '77');
  });

  await t.test('a light is added, changed and removed, and a refused undo says why', async () => {
    await ada.button('Add a spot light').click();
    await bob.option('Spot 1').click();
    await ada.enter('Cone (°)', '180');
    await bob.reads('Cone (°)', '180');
    await ada.enter('Temperature (K)', '2700');
    await bob.reads('Temperature (K)', '2700');
    await ada.radio('Panel').click();
    await bob.field('Width (m)').waitFor();
    await ada.page.getByRole('switch', { name: 'Muted' }).click();
    await bob.option('Spot 1').getByText('muted').waitFor();
    await bob.button('Remove this light').click();
    await ada.option('Spot 1').waitFor({ state: 'detached' });
    await ada.button('Undo').click();
    await ada.sees(/Undo of “Spot 1: Muted” failed/);
    await ada.sees(/No light (is named|has the id)/);
    await ada.button('Dismiss').click();
  });

  await t.test('a click selects, and a drag of the gizmo is one step', async () => {
    await bob.choose('Objects', 'Crate');
    const middle = await ada.middle();
    await ada.page.mouse.click(middle.x, middle.y);
    await ada.page.getByRole('heading', { name: 'Crate' }).waitFor();
    await ada.page.keyboard.press('f');
    const camera = await ada.camera(([, y]) => y === 0.5);
    await ada.drag({ x: middle.x, y: middle.y - 40 }, 0, -50);
    const height = await ada.field('Position Y').inputValue();
    assert.ok(Number(height) > 0.6, height);
    await bob.reads('Position Y', height);
    assert.equal(await bob.field('Position X').inputValue(), '0');
    await ada.page.keyboard.press('Control+z');
    await bob.reads('Position Y', '0.5');

    await ada.button('Scale').click();
    await ada.drag({ x: middle.x, y: middle.y - 40 }, 0, -40);
    await until('it is taller', async () => Number(await bob.field('Scale Y').inputValue()) > 1.5);
    assert.deepEqual(await ada.camera(), camera, 'the camera stays');
  });

  await t.test('a refused edit says why, and its field goes back', async () => {
    await ada.enter('Position X', '1e30');
    await ada.sees(/“Crate: Position” was not applied/);
    await ada.reads('Position X', '0');
    await ada.button('Dismiss').click();
  });

  await t.test('objects, materials and the sky change', async () => {
    await ada.enter('Rotation Y', '135');
    await bob.reads('Rotation Y', '135');
    await ada.page.getByRole('switch', { name: 'Hidden' }).click();
    await bob.option('Crate').getByText('hidden').waitFor();
    await ada.button('Copy this object').click();
    await bob.sees(/^Crate.+\d/);
    await ada.button('Paint').click();
    await ada.enter('Roughness', '0,25');
    await bob.choose('Materials', 'Paint');
    await bob.reads('Roughness', '0.25');
    await ada.page.getByLabel('Colour').fill('#2060c0');
    await until(
      'it is blue',
      async () => (await bob.page.getByLabel('Colour').inputValue()) === '#2060c0',
    );
    await ada.choose('Sky');
    await bob.choose('Sky');
    await ada.enter('Brightness (cd/m²)', '800');
    await bob.reads('Brightness (cd/m²)', '800');
    await ada.radio('Physical').click();
    await bob.reads('Haze', '1');
  });

  await t.test('a camera is saved for both, and removed', async () => {
    await ada.choose('View');
    await ada.enter('Name for this view', 'Close-up');
    await bob.choose('View', 'Close-up');
    await bob.camera(([, y]) => y === 0.5);
    await bob.button('Remove this camera').click();
    await ada.option('Close-up').waitFor({ state: 'detached' });
  });
});

test('handles work under a parent that is turned, scaled and mirrored', async (t) => {
  // The crate and the lamp stay where they are in the world.
  const glb = roomGlb({
    change: ({ nodes }) => {
      const rotation = [0, Math.SQRT1_2, 0, Math.SQRT1_2];
      nodes.push({ name: 'Rig', children: [2, 3], rotation, scale: [-2, 2, 2] });
      Object.assign(nodes[2], { translation: [0, 0.25, 0], scale: [0.5, 0.5, 0.5] });
      nodes[3].translation = [0.5, 1, -0.5];
    },
  });
  const server = await serve(t, { glb });
  const ada = await Person.open(t, await server.share('--edit'));
  const { x, y } = await ada.middle();
  const valueOf = async (field: string) => Number(await ada.field(field).inputValue());

  await t.test('a light is chosen by its icon, and moves along the world’s axes', async () => {
    await ada.choose('Lights');
    await ada.page.getByTitle('Lamp', { exact: true }).click();
    await ada.page.keyboard.press('f');
    await ada.camera(([x]) => x === -1);
    await ada.drag({ x: x - 40, y: y + 3 }, 40, 0);
    await until('it has moved right', async () => (await valueOf('Position X')) > -0.9);
    assert.deepEqual([await valueOf('Position Y'), await valueOf('Position Z')], [2, 1]);
    await ada.page.keyboard.press('Control+z');
    await ada.reads('Position X', '-1');
  });

  await t.test('an object turns the way that it is dragged', async () => {
    await ada.choose('Objects', 'Crate');
    await ada.page.keyboard.type('fr');
    await ada.camera(([x]) => x === 0);
    await ada.drag({ x: x - 40, y: y + 3 }, 15, 0);
    await until('it has turned', async () => (await valueOf('Rotation Y')) !== 0);
    // To the right is counter-clockwise from above, which its parent mirrors.
    assert.ok((await valueOf('Rotation Y')) < -5);
    assert.deepEqual([await valueOf('Rotation X'), await valueOf('Position Y')], [0, 0.25]);
    await ada.page.keyboard.press('Control+z');
    await ada.reads('Rotation Y', '0');
  });

  await t.test('a new scene ends the selection, and takes no half-typed number', async () => {
    const file = join(temporaryFolder(t), 'next.glb');
    writeFileSync(file, roomGlb({ change: ({ nodes }) => (nodes[2].name = 'Barrel') }));
    await ada.field('Position X').fill('7');
    await server.remora('push', file);
    await ada.sees('Choose an object');
    await ada.option('Barrel').click();
    await ada.reads('Position X', '0');
    assert.ok(await ada.button('Undo').isDisabled());
  });
});

test('a dropped file replaces the scene, or is refused', async (t) => {
  // Without --sky, the server would give daylight to a scene that has no light.
  const server = await serve(t, { flags: ['--max-upload', '1', '--sky', '0,0,0'] });
  const ada = await Person.open(t, await server.share('--edit'));
  await ada.choose('Objects');
  const unlit = roomGlb({
    change: (gltf) => {
      gltf.nodes = gltf.nodes.filter(({ name }) => name !== 'Lamp');
      gltf.nodes[2].name = 'Barrel';
      gltf.textures = [{ name: 'Imageless' }];
      gltf.materials[0].normalTexture = { index: 0 };
    },
  });

  const refusals: [string, Buffer, RegExp, 'asks'?][] = [
    ['notes.glb', Buffer.from('These are only some notes.'), /not a \.glb/],
    ['empty.glb', Buffer.alloc(0), /not a \.glb/],
    ['short.glb', unlit.subarray(0, 200), /cut short/],
    ['broken.glb', Buffer.from(unlit).fill('?', 30, 90), /JSON/i, 'asks'],
    ['large.glb', roomGlb({ ballast: 1_100_000 }), /MiB/, 'asks'],
  ];
  for (const [name, bytes, reason, asks] of refusals) {
    await t.test(`${name} is refused, and the old scene stays`, async () => {
      await ada.drop(name, bytes);
      if (asks) await ada.button('Replace the scene').click();
      await ada.sees(`${name} was refused`);
      assert.match(await ada.page.getByRole('log').innerText(), reason);
      await ada.button('Dismiss').click();
      assert.ok(await ada.option('Crate').isVisible());
    });
  }

  await t.test('nothing is sent before the user agrees', async () => {
    await ada.drop('unlit.glb', unlit);
    await ada.button('Cancel').click();
    assert.match(await server.remora('worlds'), /room\.glb/);
    await ada.seesTheRedCrate();
  });

  await t.test('a picked scene without light gets a sky in one click', async () => {
    await ada.choose('View');
    const [chooser] = await Promise.all([
      ada.page.waitForEvent('filechooser'),
      ada.button('Open a .glb').click(),
    ]);
    await chooser.setFiles({ name: 'unlit.glb', mimeType: 'model/gltf-binary', buffer: unlit });
    await ada.button('Replace the scene').click();
    await ada.sees(/has no image, and is left out/);
    await ada.button('Dismiss').click();
    await ada.choose('Objects');
    await ada.option('Barrel').waitFor();
    await until('it is black', async () => (await ada.color())[0] < 10);
    await ada.button('Add a sky').click();
    await ada.page.getByText('Nothing lights this scene').waitFor({ state: 'detached' });
    await ada.seesTheRedCrate();
  });
});

test('names stay text, and a list of thousands stays short', async (t) => {
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  const glb = roomGlb({
    change: ({ nodes, materials, extensions }) => {
      for (const thing of [
        nodes[2],
        nodes[3],
        nodes[4],
        materials[1],
        ...extensions.KHR_lights_punctual.lights,
      ]) {
        thing.name = markup;
      }
      for (let i = 0; i < 5000; i++) nodes.push({ name: `Marker ${i}` });
    },
  });
  const ada = await Person.open(t, (await serve(t, { glb, tokens: undefined })).url);
  for (const tab of ['View', 'Lights', 'Materials', 'Objects']) {
    await ada.choose(tab);
    await ada.option(markup).first().click();
    assert.equal(await ada.page.locator('b, img[src=x]').count(), 0, tab);
  }
  await ada.button('Remove this object').click();
  await ada.button('Undo').click();
  await ada.sees(`Undo: Remove ${markup}`);
  assert.equal(await ada.page.locator('b, img[src=x]').count(), 0);
  assert.equal(await ada.page.title(), 'default · Remora');

  assert.ok((await ada.page.getByRole('option').count()) < 30);
  await ada.page.getByRole('searchbox').fill('marker 4321');
  await ada.page.keyboard.press('Enter');
  await ada.page.getByRole('heading', { name: 'Marker 4321' }).waitFor();
  await ada.page.getByRole('searchbox').fill('');
  await ada.option('Marker 4320').waitFor();
});
