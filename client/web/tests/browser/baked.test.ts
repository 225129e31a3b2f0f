// What only a browser shows of baked files: its rules for other origins and for compressed ranges,
// and the light that reaches shaders. tests/unit/file_session.test.ts has the rest.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import type { ClientOptions, View } from '../../src/types.js';
import { bake, indexOf, withByte } from '../support/baked.js';
import {
  entryOf,
  fileOwner,
  launchBrowser,
  NETWORK_ERRORS,
  openPage,
  PATIENCE_MS,
  run,
  Site,
} from '../support/index.js';

const BOUNDED = { timeout: 2 * PATIENCE_MS };
const PATH = '/room.remora';
const view: View = { position: { x: 0, y: 1.5, z: 0 } };

const shared = fileOwner(after);
const { path, bytes } = await bake(shared);
const site = await Site.start(shared, {
  entry: new URL('./baked.page.ts', import.meta.url),
  files: { [PATH]: bytes },
});
const allowErrors = new RegExp(`${NETWORK_ERRORS.source}|blocked by CORS policy`);
const page = await openPage(shared, await launchBrowser(shared), site.url, { allowErrors });
const entry = await entryOf<typeof import('./baked.page.js')>(page);

function attempt(method: 'firstView' | 'failure' | 'firstError', options: ClientOptions) {
  const call = JSON.stringify({ options, view });
  return entry.evaluate(
    (x, [method, call]): Promise<unknown> =>
      x[method](JSON.parse(call).options, JSON.parse(call).view),
    [method, call] as const,
  );
}

test(
  'shaders read the light and the reflections that the native client does',
  BOUNDED,
  async () => {
    const spots = Array.from({ length: 100 }, (_, i) => {
      const [a, b, c, d] = [2, 3, 5, 7].map((prime) => ((i + 1) * Math.sqrt(prime)) % 1);
      const reflect = { direction: { x: c - 0.5, y: 0.3, z: d - 0.5 }, roughness: i / 99 };
      return {
        position: { x: 6 * a - 3, y: 0, z: 6 * b - 3 },
        normal: { x: 0, y: 1, z: 0 },
        reflect,
      };
    });
    const rows = spots.map(({ position, normal, reflect }) =>
      [...[position, normal, reflect.direction].flatMap(Object.values), reflect.roughness].join(),
    );
    writeFileSync(`${path}.csv`, ['x,y,z,nx,ny,nz,dx,dy,dz,roughness', ...rows].join('\n'));
    const readings = await entry.evaluate((x, all) => x.measure(...all), [
      PATH,
      view,
      spots,
    ] as const);

    const eye = Object.values(view.position).join();
    for (const kind of ['irradiance', 'reflection'] as const) {
      const flags = ['--points', `${path}.csv`, '--eye', eye, '--timeout', `${PATIENCE_MS / 1000}`];
      if (kind === 'reflection') flags.push('--reflections');
      const lines = (await run('remora', ['probe', path, ...flags])).trim().split('\n').slice(1);
      assert.equal(lines.length, spots.length);
      lines.forEach((line, i) => {
        const { r = NaN, g = NaN, b = NaN } = readings[i][kind] ?? {};
        const native = line.split(',').slice(-3).map(Number);
        const error =
          Math.hypot(r - native[0], g - native[1], b - native[2]) / Math.hypot(...native);
        assert.ok(error < 0.005, `the ${kind} at spot ${i} is off by ${error}`);
      });
    }
  },
);

test('another origin needs one header, and no preflight', BOUNDED, async (t) => {
  const other = await Site.start(t, { files: { [PATH]: bytes } });
  const file = `${other.origin}${PATH}`;
  assert.match(String(await attempt('firstError', { file })), /CORS/);

  other.requests.length = 0;
  other.intercept = (_, response) => !response.setHeader('access-control-allow-origin', '*');
  assert.deepEqual(
    await attempt('firstView', { file }),
    await attempt('firstView', { file: PATH }),
  );
  assert.ok(other.requests.every(({ method, status }) => method === 'GET' && status === 206));
});

test('a host that stores the file compressed is read whole', BOUNDED, async (t) => {
  const expected = await attempt('firstView', { file: PATH });
  for (const ranges of [true, false]) {
    const other = await Site.start(t, { files: { [PATH]: gzipSync(bytes) } });
    other.ranges = ranges;
    other.intercept = (_, response) =>
      !response.setHeader('access-control-allow-origin', '*').setHeader('content-encoding', 'gzip');
    assert.deepEqual(await attempt('firstView', { file: `${other.origin}${PATH}` }), expected);
  }
});

test('a picked file gives its scene and its meshes', BOUNDED, async () => {
  const kinds = await entry.evaluate((x, all) => x.pickAndLoad(...all), [PATH, view] as const);
  assert.ok(kinds.includes('geometry'));
});

test('settled rejects with what is wrong with a file', BOUNDED, async () => {
  const [firstPage] = indexOf(bytes).pages.values();
  site.files.set('/cut', bytes.slice(0, -1)).set('/later', withByte(bytes, 12, 2));
  site.files.set('/damaged', withByte(bytes, firstPage.start));
  const failures = {
    '/missing': /^not-found: can't fetch missing: the host answered 404$/,
    '/index.html': /^invalid-argument: index.html is not a Remora cache file: it is a web page/,
    '/cut': /^data-loss: cut is damaged: it is cut short$/,
    '/later': /^unimplemented: later has format version 2/,
    '/damaged': /^data-loss: damaged is damaged: the bytes from \d+ on fail their checksum$/,
  };
  for (const [file, message] of Object.entries(failures)) {
    assert.match(String(await attempt('failure', { file })), message);
  }
});
