// The module that src/codec/zstd.ts loads: zstd's WebAssembly, and the names of its functions.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

const folder = 'node_modules/@bokuweb/zstd-wasm/dist/web';

/** The names are minified, so they are looked up in the package's own loader. */
const NAME_PATTERNS = {
  grow: /(\w+): _emscripten_resize_heap/,
  memory: /wasmMemory = wasmExports\['(\w+)'/,
  start: /___wasm_call_ctors = wasmExports\['(\w+)'/,
  malloc: /'_malloc'\] = wasmExports\['(\w+)'/,
  free: /'_free'\] = wasmExports\['(\w+)'/,
  createContext: /'_ZSTD_createDCtx'\] = wasmExports\['(\w+)'/,
  decompress: /'_ZSTD_decompress_usingDict'\] = wasmExports\['(\w+)'/,
};

export function zstdModule(): string {
  const loader = readFileSync(`${folder}/zstd.js`, 'utf8');
  const names = Object.entries(NAME_PATTERNS).map(([purpose, pattern]) => {
    const name = pattern.exec(loader)?.[1];
    if (!name) throw new Error(`${folder}/zstd.js has nothing like ${pattern.source}`);
    return [purpose, name] as const;
  });
  // Base64 of compressed bytes compresses back to their size. That of plain bytes costs 45% more.
  const wasm = gzipSync(readFileSync(`${folder}/zstd.wasm`), { level: 9 }).toString('base64');
  return (
    `export const NAMES = ${JSON.stringify(Object.fromEntries(names))};\n` +
    `export const GZIPPED_WASM: string = '${wasm}';\n`
  );
}
