// Writes src/generated/: the messages of proto/, the shaders of shaders/, and zstd.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { zstdModule } from './embed_zstd.js';
import { toGlslEs } from './shaders/glsl_es.js';
import { preprocessed } from './shaders/source.js';
import { wgsl } from './shaders/wgsl.js';

const protos = '../../proto';
const out = 'src/generated';

mkdirSync(out, { recursive: true });
execFileSync(
  process.env.PROTOC ?? 'protoc',
  [
    `-I${protos}`,
    '--plugin=node_modules/.bin/protoc-gen-es',
    `--es_out=${out}`,
    '--es_opt=target=ts,import_extension=js',
    ...readdirSync(`${protos}/remora/v1`).map((name) => `remora/v1/${name}`),
  ],
  { stdio: 'inherit' },
);
writeFileSync(`${out}/zstd.ts`, zstdModule());

// A module for each language, so that a page loads only the one that it uses.
for (const [language, text] of [
  ['glsl', toGlslEs(preprocessed())],
  ['wgsl', wgsl()],
]) {
  const code = `export const LOOKUPS: string = ${JSON.stringify(text)};\n`;
  writeFileSync(`${out}/${language}.ts`, code);
}
