// The licences of the code in a bundle.
import { readdirSync, readFileSync } from 'node:fs';

interface Manifest {
  name: string;
  version: string;
  license: string;
}

function describe(folder: string): string {
  const manifest = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8')) as Manifest;
  const texts = readdirSync(folder)
    .filter((file) => /^licen[cs]e/i.test(file))
    .map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim());
  return [`${manifest.name} ${manifest.version}: ${manifest.license}`, ...texts].join('\n\n');
}

/** Remora's own, and that of each package which one of the `inputs` lies in. */
export function licensesOf(inputs: readonly string[]): string {
  const folders = inputs.flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const own = readFileSync('../../LICENSE', 'utf8').trim();
  return [own, ...[...new Set(folders)].sort().map(describe)].join('\n\n----\n\n') + '\n';
}
