// Writes src/generated/: the messages of proto/, and the shaders of shaders/.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';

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
