// The packed library, in an empty project, as its user gets it. Build first.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { bake } from '../support/baked.js';
import {
  fileOwner,
  launchBrowser,
  openPage,
  REPOSITORY,
  Server,
  Site,
  temporaryFolder,
} from '../support/index.js';

const PACKAGE = join(REPOSITORY, 'client/web');
const owner = fileOwner(after);
const project = temporaryFolder(owner);

const runIn = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, encoding: 'utf8' }).trim();

const { devDependencies } = JSON.parse(readFileSync(join(PACKAGE, 'package.json'), 'utf8'));
const archive = runIn(PACKAGE, 'npm', 'pack', '--silent', `--pack-destination=${project}`);
const others = ['three', '@types/three'].map((name) => `${name}@${devDependencies[name]}`);
writeFileSync(join(project, 'package.json'), '{"type": "module"}');
runIn(project, 'npm', 'install', '--prefer-offline', '--no-audit', `./${archive}`, ...others);
cpSync(join(project, 'node_modules/remora-gi/example'), project, { recursive: true });

for (const source of ['server', 'file']) {
  test(`the example lights its ball from a ${source}`, async (t) => {
    const files = source === 'file' ? { '/room.remora': (await bake(t)).bytes } : undefined;
    const site = await Site.start(t, { folder: project, files });
    const flags = ['--cell-size=2', '--web-origin', site.origin];
    const from = files ? 'room.remora' : (await Server.start(t, { flags })).url;
    const query = new URLSearchParams({ [source]: from });
    const page = await openPage(t, await launchBrowser(t), `${site.url}?${query}`);
    await page.getByText(/^Settled: [1-9]/).waitFor();

    // The example has no light but Remora's. Its canvas can be read in the frame that drew it.
    await page.waitForFunction(() => {
      const canvas = document.querySelector('canvas') as HTMLCanvasElement;
      const copy = new OffscreenCanvas(1, 1).getContext('2d') as OffscreenCanvasRenderingContext2D;
      copy.drawImage(canvas, -canvas.width >> 1, -canvas.height >> 1);
      const [, green] = copy.getImageData(0, 0, 1, 1).data;
      return green > 128 && green < 240;
    });
  });
}

test('a strict TypeScript project can use every entry point', () => {
  writeFileSync(
    join(project, 'user.ts'),
    `import { Client, type ClientState } from 'remora-gi';
    import { RemoraLighting } from 'remora-gi/three';
    import { RemoraLighting as NodeLighting } from 'remora-gi/three/webgpu';
    import { WebGL2Mirror } from 'remora-gi/webgl2';
    import { WebGPUMirror } from 'remora-gi/webgpu';
    import { WebGLRenderer } from 'three';
    import { WebGPURenderer } from 'three/webgpu';

    declare const gl: WebGL2RenderingContext;
    const client = new Client({ file: 'hall.remora' });
    export const state: ClientState = client.state;
    export const all = [
      new RemoraLighting(client, new WebGLRenderer()),
      new NodeLighting(client, new WebGPURenderer()),
      new WebGL2Mirror(client, gl),
      WebGPUMirror,
    ];
    // @ts-expect-error An edit's fields are checked.
    await client.edit([{ change: { case: 'setSky', value: { rotationRad: 'north' } } }]);
    // @ts-expect-error So is a mirror's client.
    new WebGL2Mirror({}, gl);`,
  );
  const flags = '--strict --noEmit --skipLibCheck --target es2022 --module nodenext'.split(' ');
  assert.equal(runIn(project, join(PACKAGE, 'node_modules/.bin/tsc'), ...flags, 'user.ts'), '');
});
