// What a user's page downloads of the library: every entry point, the worker and all dependencies
// but three.js. It reads dist/, so build first.
import { readdirSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { judge } from './target.js';

const TARGET_BYTES = 150_000;

const gzipped = (path: string) => gzipSync(readFileSync(path)).length;
const rows = readdirSync('dist')
  .filter((file) => file.endsWith('.js'))
  .map((file) => ({ file, gzipped: gzipped(`dist/${file}`) }));
const total = rows.reduce((sum, row) => sum + row.gzipped, 0);
const three = ['core', 'module'].map((part) =>
  gzipped(`node_modules/three/build/three.${part}.js`),
);

console.table(rows);
console.log(`three.js, as its package has it, takes ${three[0] + three[1]} bytes.`);
judge(`The library takes ${total} bytes`, TARGET_BYTES + ' at most', total <= TARGET_BYTES);
