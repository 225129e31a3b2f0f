// The module that src/codec/zstd.ts loads: the WebAssembly of zstddec, without that package's own
// loader, which needs `data:` in a page's content security policy and checks no allocation.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

const path = 'node_modules/zstddec/dist/zstddec.mjs';

export function zstdModule(): string {
  const found = /\/\*(\*\s+\* BSD License.*?\*\/)\s*const wasm = "(.*?)"/s.exec(
    readFileSync(path, 'utf8'),
  );
  if (!found) throw new Error(`${path} has no WebAssembly under a licence`);
  const [, licence, plain] = found;
  // Base64 of compressed bytes compresses back to their size. That of plain bytes costs 40% more.
  const wasm = gzipSync(Buffer.from(plain, 'base64'), { level: 9 }).toString('base64');
  // Bundlers keep a comment that starts with "!".
  return `/*!${licence.slice(1)}\nexport const GZIPPED_WASM: string = '${wasm}';\n`;
}
