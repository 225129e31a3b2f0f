// The library's work on the main thread in each frame of a walk, on both APIs, with reflections.
//
// It walks through Sponza if REMORA_SCENES has it, and else through the built-in scene: live, and
// from the bake that REMORA_SPONZA_BAKE names. Each walk takes REMORA_WALK_SECONDS, and starts with
// an empty table.
import type { Browser } from 'playwright-core';
import type { ClientOptions } from '../../src/types.js';
import {
  entryOf,
  launchBrowser,
  openPage,
  scenePath,
  Server,
  Site,
  withOwner,
} from '../support/index.js';
import type { Api, Walk } from './frame.page.js';
import { judge } from './target.js';

const TARGET_MS = 1;
const { REMORA_SPONZA_BAKE: bake, REMORA_WALK_SECONDS = '20' } = process.env;
const seconds = Number(REMORA_WALK_SECONDS);
const SPONZA: Walk = { from: [-12, 5.7, 0.45], speed: 1.5, lengthM: 24, seconds };
const BUILT_IN: Walk = { from: [-1.5, 1.2, 0], speed: 1.5, lengthM: 3, seconds };

function percentile(times: number[], share: number): number {
  return [...times].sort((a, b) => a - b)[Math.floor(share * (times.length - 1))];
}

function describe(times: number[]): string {
  const [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1].map((at) => percentile(times, at).toFixed(3));
  return `p50 ${p50}, p90 ${p90}, p99 ${p99}, max ${max} ms in ${times.length} frames`;
}

async function measure(
  browser: Browser,
  site: Site,
  what: string,
  from: ClientOptions,
  path: Walk,
) {
  for (const api of ['WebGL 2', 'WebGPU'] satisfies Api[]) {
    const { walking, idle, cells, probes, uploadedBytes } = await withOwner(async (owner) => {
      const page = await openPage(owner, browser, site.url);
      const entry = await entryOf<typeof import('./frame.page.js')>(page);
      const options = { ...from, reflections: true };
      return entry.evaluate((x, given) => x.walk(...given), [api, options, path] as const);
    });
    if (cells === 0) throw new Error(`${what} on ${api}: no light came`);
    const megabytes = (uploadedBytes / 1e6).toFixed(1);
    console.log(`${what} on ${api}: ${cells} cells, ${probes} probes, ${megabytes} MB uploaded`);
    console.log(`  idle     ${describe(idle)}`);
    const met = percentile(walking, 0.99) <= TARGET_MS;
    judge(`  walking  ${describe(walking)}`, `a p99 of ${TARGET_MS} ms`, met);
  }
}

await withOwner(async (owner) => {
  const site = await Site.start(owner, {
    entry: new URL('./frame.page.ts', import.meta.url),
    files: bake ? { '/sponza.remora': bake } : {},
  });
  site.intercept = (_, response) => {
    response.setHeader('cross-origin-opener-policy', 'same-origin');
    response.setHeader('cross-origin-embedder-policy', 'require-corp');
    return false;
  };
  const browser = await launchBrowser(owner);
  if (bake) await measure(browser, site, 'Sponza, baked,', { file: '/sponza.remora' }, SPONZA);
  else console.log('No walk through a bake, as REMORA_SPONZA_BAKE is not set');

  const scene = scenePath('sponza');
  const defaults = ['--cell-size=0.0625', '--cells=4194304'];
  const flags = [
    ...defaults,
    '--web-origin',
    site.origin,
    ...(scene ? ['--sky=4000,5000,7000'] : []),
  ];
  const { url } = await Server.start(owner, { scene, flags });
  const what = `${scene ? 'Sponza' : 'The built-in scene'}, live,`;
  await measure(browser, site, what, { server: url }, scene ? SPONZA : BUILT_IN);
});
