import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PAGE_FOLDER, NETWORK_ERRORS, Site, until } from '../support/index.js';
import { EDITOR_SECRET, fragmentOf, Person, serve } from './page-driver.js';
import { roomGlb } from './page-scene.js';

test('a link’s token stays private, and a shared view is a viewer’s', async (t) => {
  const server = await serve(t, { flags: ['--log-level', 'debug'] });
  const link = await server.share('--edit');
  const token = fragmentOf(link).get('token') ?? assert.fail('the link has no token');
  const ada = await Person.arrive(t, 'about:blank');
  const requests: Promise<{ url: string; headers: Record<string, string> }>[] = [];
  ada.page.context().on('request', (request) => {
    requests.push(request.allHeaders().then((headers) => ({ url: request.url(), headers })));
  });
  ada.page.on('websocket', (socket) =>
    requests.push(Promise.resolve({ url: socket.url(), headers: {} })),
  );
  // As on plain HTTP beyond loopback.
  await ada.page.addInitScript('delete Navigator.prototype.clipboard');
  await ada.page.goto(link);

  await t.test('the address bar loses it at once, and a reload keeps the view', async () => {
    assert.equal(await ada.page.evaluate('location.hash.includes("token")'), false);
    await ada.option('Under the lamp').click();
    await ada.radio('Indirect').click();
    await ada.enter('Brighten (stops)', '−1,5');
    await until('the address has the view', () => ada.page.url().includes('stops=-1.5'));
    await ada.page.reload();
    await ada.button('Undo').waitFor();
    await ada.page.getByRole('option', { name: 'Under the lamp', selected: true }).waitFor();
    assert.ok(!(await ada.page.content()).includes(token));
  });

  await t.test('the copied link has the view, and no control that a viewer can’t use', async () => {
    await ada.page.getByRole('switch', { name: 'Automatic' }).click();
    await until('the exposure is locked', () => ada.page.url().includes('ev='));
    await ada.button('Share').click();
    const shown = await ada.sharedLink();
    await ada.button('Copy link').click();
    await ada.sees('Copied.');
    await ada.page.keyboard.press('Escape');
    await ada.field('Name for this view').press('Control+v');
    assert.equal(await ada.field('Name for this view').inputValue(), shown);
    assert.ok(!shown.includes(token));

    const bob = await Person.open(t, shown);
    await bob.sees('View only');
    assert.deepEqual(await bob.camera(), await ada.camera());
    assert.ok(await bob.radio('Indirect').isChecked());
    await bob.reads('Brighten (stops)', '-1.5');
    assert.equal(await bob.page.getByRole('switch', { name: 'Automatic' }).isChecked(), false);
    assert.equal(fragmentOf(bob.page.url()).get('ev'), fragmentOf(shown).get('ev') ?? 'locked');
    await bob.page.locator('canvas').click();
    const buttons = await bob.page
      .locator('button')
      .evaluateAll((all) => all.map((one) => one.ariaLabel ?? one.textContent));
    const usable = [
      'Save a picture',
      'Help',
      'Share',
      'Orbit',
      'Walk',
      'Light meter',
      'View',
      'Fold the panel away',
    ];
    assert.deepEqual(buttons, usable);
    await bob.drop('room.glb', roomGlb());
    await bob.sees('This link lets you look, but not change the scene');
    await bob.button('Share').click();
    await bob.sharedLink();
    assert.equal(await bob.radio('Can edit').count(), 0);

    await ada.button('Share').click();
    await ada.radio('Can edit').click();
    await ada.sees('can change or replace the scene');
    await bob.page.goto(await ada.sharedLink());
    await bob.page.getByRole('tab', { name: 'Lights' }).waitFor();
    assert.ok(!bob.page.url().includes('token'));
  });

  await t.test('no request, referrer or log has it, and no other host is asked', async () => {
    const all = await Promise.all(requests);
    assert.ok(all.some(({ url }) => url.endsWith('/page.js')));
    assert.ok(all.some(({ url }) => url.startsWith('ws:')));
    for (const request of all) {
      assert.equal(new URL(request.url).host, server.webAddress);
      assert.ok(!request.headers.referer, request.url);
      assert.ok(!JSON.stringify(request).includes(token), request.url);
    }
    assert.match(server.log, /\S/);
    assert.ok(!server.log.includes(token) && !server.log.includes(EDITOR_SECRET));
  });
});

test('the page says what is wrong, and recovers', async (t) => {
  const server = await serve(t);
  const ada = await Person.arrive(t, server.url, { allowErrors: NETWORK_ERRORS });
  const paste = (link: string) => ada.enter('New link', link);

  await t.test('without a link, or with a mangled one', async () => {
    await ada.sees('You need a link');
    await paste(server.url);
    await ada.sees('not a whole link');
    await paste((await server.share()).replace('127.0.0.1', 'localhost'));
    await ada.sees('has another address');
    await paste((await server.share()) + 'x'.repeat(9000));
    await ada.sees('does not accept this link');
  });

  await t.test('when the link expires', async () => {
    await paste(await server.share('--seconds', '4'));
    await ada.sees('This link has expired');
    await paste(await server.share('--edit'));
    await ada.loaded();
  });

  await t.test('when the fragment is malformed', async () => {
    const before = await ada.camera();
    await ada.page.goto(
      `${server.url}#world=%E0%A4%A&camera=1,NaN,,&mode=__proto__&stops=1e999&&=`,
    );
    await ada.seesTheRedCrate();
    assert.deepEqual(await ada.camera(), before);
  });

  await t.test('when the server goes and comes back', async () => {
    await ada.choose('Lights', 'Lamp');
    await ada.enter('Intensity (cd)', '150');
    await ada.page.getByRole('button', { name: 'Undo', disabled: false }).waitFor();
    await server.stop('SIGKILL');
    await ada.sees('The server is gone');
    await ada.seesTheRedCrate();
    assert.ok(await ada.field('Intensity (cd)').isDisabled());
    await server.restart();
    await ada.loaded();
    assert.equal(await ada.page.getByText('The server is gone').count(), 0);
    await ada.reads('Intensity (cd)', '100');
    assert.ok(await ada.button('Undo').isDisabled());
  });

  await t.test('when the chosen world is removed', async () => {
    await server.remora('worlds', '--create', 'annex');
    await ada.page.goto(`${server.url}#world=annex&token=${EDITOR_SECRET}`);
    const choice = ada.page.getByRole('combobox', { name: 'World' });
    await choice.selectOption('default');
    await ada.option('Under the lamp').waitFor();
    await server.remora('worlds', '--remove', 'default');
    await ada.sees('This world was removed');
    await ada.button('Open annex').click();
    await ada.loaded();
    assert.equal(fragmentOf(ada.page.url()).get('world'), 'annex');
  });

  await t.test('when the link names no world, and there is no default one', async () => {
    await ada.page.goto(server.url);
    await ada.loaded();
    assert.equal(await ada.page.title(), 'annex · Remora');
  });
});

test('a browser without WebGL 2 is told so', async (t) => {
  const link = await (await serve(t)).share();
  const ada = await Person.arrive(t, 'about:blank', { allowErrors: /WebGL/ });
  await ada.page.addInitScript('HTMLCanvasElement.prototype.getContext = () => null');
  await ada.page.goto(link);
  await ada.sees('The page needs WebGL 2');
  assert.ok(!ada.page.url().includes('token'));
});

test('under a path prefix, the page asks for nothing outside it', async (t) => {
  const site = await Site.start(t, { folder: PAGE_FOLDER });
  const asked: string[] = [];
  site.intercept = (request) => {
    asked.push(request.url ?? '');
    request.url = request.url?.replace('/team/light/', '/');
    return false;
  };
  const ada = await Person.arrive(t, `${site.url}team/light/`, { allowErrors: NETWORK_ERRORS });
  await ada.sees('The server does not answer');
  assert.ok(asked.includes('/team/light/ws'), asked.join());
  assert.deepEqual(
    asked.filter((path) => !path.startsWith('/team/light/')),
    [],
  );
});
