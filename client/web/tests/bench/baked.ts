// What the first view of a baked Sponza fetches, in a browser, until it has settled.
//
// REMORA_SPONZA_BAKE names a bake. Without it, one is made with remora-bake's defaults, in
// REMORA_BAKE_SECONDS.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cellCount, isTintBrick, regionOf, type Brick } from '../../src/codec/brick.js';
import { Demand } from '../../src/codec/demand.js';
import { readHeader } from '../../src/files/file_index.js';
import { readOptions } from '../../src/stream/settings.js';
import type { View } from '../../src/types.js';
import { allBricks, chooseBricks, indexOf } from '../support/baked.js';
import {
  entryOf,
  launchBrowser,
  openPage,
  run,
  scenePath,
  Site,
  temporaryFolder,
  withOwner,
  type Owner,
} from '../support/index.js';
import { judge } from './target.js';

const TARGET_SHARE = 0.1;
/** A quarter of the default, for comparison. It gives coarser light, and the target is not for it. */
const SMALL_TABLE_SLOTS = 2 ** 17;
const PATH = '/sponza.remora';

interface GltfNode {
  name: string;
  camera?: number;
  translation: number[];
  rotation: number[];
}

/** Sponza's cameras have no parents, and look along their own -z. */
function camerasOf(scene: string): [string, View][] {
  const { nodes } = JSON.parse(readFileSync(scene, 'utf8')) as { nodes: GltfNode[] };
  return nodes
    .filter(({ camera }) => camera !== undefined)
    .map(({ name, translation: [x, y, z], rotation: [i, j, k, w] }) => {
      const forward = {
        x: -2 * (i * k + w * j),
        y: 2 * (w * i - j * k),
        z: 2 * (i * i + j * j) - 1,
      };
      return [name, { position: { x, y, z }, forward }];
    });
}

async function bakeOf(owner: Owner, scene: string): Promise<string> {
  const { REMORA_SPONZA_BAKE, REMORA_BAKE_SECONDS = '60' } = process.env;
  if (REMORA_SPONZA_BAKE) return REMORA_SPONZA_BAKE;
  const path = join(temporaryFolder(owner), 'sponza.remora');
  const flags = ['--sky', '4000,5000,7000', '--seconds', REMORA_BAKE_SECONDS, '--out', path];
  console.log((await run('remora-bake', [scene, ...flags])).trim());
  return path;
}

/** The index, and the pages and tints that those bricks lie in. No reader can do with less. */
function leastBytes(file: Uint8Array, bricks: Brick[]): number {
  const { pages, attachments } = indexOf(file);
  const extents = bricks.map(({ id }) =>
    isTintBrick(id) ? attachments.get(`tints-${regionOf(id)}`) : pages.get(regionOf(id)),
  );
  let bytes = readHeader(PATH, file).end;
  for (const extent of new Set(extents)) bytes += extent ? extent.end - extent.start : 0;
  return bytes;
}

function describe(file: Uint8Array): string {
  const { pages, attachments } = indexOf(file);
  const kinds = new Map([['cells', 0]]);
  const named = [...attachments].map(
    ([name, extent]) => [name.replace(/[-/]\d+/, ''), extent] as const,
  );
  for (const [kind, { start, end }] of [
    ...Array.from(pages.values(), (page) => ['cells', page] as const),
    ...named,
  ]) {
    kinds.set(kind, (kinds.get(kind) ?? 0) + end - start);
  }
  return `${file.length} bytes: ${Array.from(kinds, ([kind, bytes]) => `${kind} ${bytes}`).join(', ')}`;
}

/** Returns the largest share of the file that a view fetched with the default table. */
async function measure(owner: Owner, scene: string): Promise<number> {
  const file = new Uint8Array(readFileSync(await bakeOf(owner, scene)));
  const site = await Site.start(owner, {
    entry: new URL('../browser/baked.page.ts', import.meta.url),
    files: { [PATH]: file },
  });
  const page = await openPage(owner, await launchBrowser(owner), site.url);
  const entry = await entryOf<typeof import('../browser/baked.page.js')>(page);
  const [all, { lattice }] = [allBricks(file), indexOf(file)];
  const percent = (bytes: number) => Number(((100 * bytes) / file.length).toFixed(1));

  const rows = [];
  for (const options of [{}, { reflections: true }, { tableSlots: SMALL_TABLE_SLOTS }]) {
    const { tableSlots, tableCells } = readOptions({ file: PATH, ...options }, site.url);
    for (const [camera, view] of camerasOf(scene)) {
      site.requests.length = 0;
      const given = [{ file: PATH, ...options }, view] as const;
      const { cells, probes } = await entry.evaluate((x, given) => x.firstView(...given), given);
      const bricks = chooseBricks(all, new Demand(lattice, [view], []), tableCells);
      const wanted = bricks.reduce((sum, brick) => sum + cellCount(brick), 0);
      if (cells !== wanted) throw new Error(`${camera} has ${cells} cells of ${wanted}`);
      const bytes = site.bytesSent(PATH);
      const requests = site.requests.filter(({ path }) => path === PATH).length;
      const shares = {
        '%': percent(bytes),
        'least % for its cells': percent(leastBytes(file, bricks)),
      };
      rows.push({
        camera,
        tableSlots,
        reflections: 'reflections' in options,
        cells,
        probes,
        requests,
        bytes,
        ...shares,
      });
    }
  }
  console.log(`The file has ${describe(file)}`);
  console.table(rows);
  const judged = rows.filter(({ tableSlots }) => tableSlots !== SMALL_TABLE_SLOTS);
  return Math.max(...judged.map(({ bytes }) => bytes)) / file.length;
}

const scene = scenePath('sponza');
if (scene) {
  const share = await withOwner((owner) => measure(owner, scene));
  const figure = `A first view fetches ${(100 * share).toFixed(1)}% at most`;
  judge(figure, `under ${100 * TARGET_SHARE}%`, share < TARGET_SHARE);
} else {
  console.log('Skipped: there is no Sponza. Set REMORA_SCENES.');
}
