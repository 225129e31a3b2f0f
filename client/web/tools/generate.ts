// Writes src/generated/: the messages of proto/, the shaders of shaders/, and zstd.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { zstdModule } from './embed_zstd.js';
import { shaderModule } from './shaders/index.js';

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
writeFileSync(`${out}/shaders.ts`, await shaderModule());
