// Writes the library to dist/, and the page to the folder that is named, or to dist/page/.
import { build, type BuildOptions } from 'esbuild';
import { rmSync, writeFileSync } from 'node:fs';
import { licensesOf } from './licenses.js';

const common = {
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;

// The worker shares no chunk with the rest, so that a user's bundler can take it as it is.
async function buildWithWorker(outdir: string, options: BuildOptions): Promise<void> {
  rmSync(outdir, { recursive: true, force: true });
  const results = await Promise.all([
    build({ ...options, ...common, outdir }),
    build({ ...common, outdir, entryPoints: ['src/worker.ts'] }),
  ]);
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  writeFileSync(`${outdir}/licenses.txt`, licensesOf(inputs));
}

await buildWithWorker('dist', {
  entryPoints: {
    index: 'src/index.ts',
    webgl2: 'src/mirror/webgl2.ts',
    webgpu: 'src/mirror/webgpu.ts',
    three: 'src/three/webgl.ts',
    'three-webgpu': 'src/three/webgpu.ts',
  },
  splitting: true,
  external: ['three'],
});
await buildWithWorker(process.argv[2] ?? 'dist/page', {
  entryPoints: {
    index: 'page/index.html',
    icon: 'page/icon.svg',
    page: 'page/main.tsx',
  },
  loader: { '.html': 'copy', '.svg': 'copy' },
});
