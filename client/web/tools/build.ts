// Writes the library to dist/, and the page to the folder that is named, or to dist/page/.
import { build, type BuildOptions } from 'esbuild';
import { rmSync } from 'node:fs';

const common: BuildOptions = {
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  logLevel: 'warning',
};

const page = process.argv[2] ?? 'dist/page';
rmSync(page, { recursive: true, force: true });
await build({
  ...common,
  entryPoints: {
    index: 'page/index.html',
    icon: 'page/icon.svg',
    page: 'page/main.tsx',
    worker: 'src/worker.ts',
  },
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: page,
});
