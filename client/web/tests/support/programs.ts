// Remora's native programs, and the scenes that they read.
import { spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const REPOSITORY = fileURLToPath(new URL('../../../../', import.meta.url));
const BIN = resolve(REPOSITORY, process.env.REMORA_BIN ?? 'build/bin');
/** Where the build puts the page, and the server finds it. */
export const PAGE_FOLDER = join(BIN, '../share/remora/web');
/** Where it puts the files that it installs beside remora.glsl. */
export const SHADER_FOLDER = join(BIN, '../share/remora/shaders');
const SCENES = resolve(REPOSITORY, process.env.REMORA_SCENES ?? '../shared/scenes');

export type Program = 'remora' | 'remora-server' | 'remora-bake';

// The last resort, for a test's process that crashes or is told to end.
const running = new Set<ChildProcess>();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

/** The path of a scene with known answers, such as "two_rooms". Without it, skip the test. */
export function scenePath(name: string): string | undefined {
  const path = join(SCENES, name, `${name}.gltf`);
  return existsSync(path) ? path : undefined;
}

export function start(
  program: Program,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
): ChildProcessWithoutNullStreams {
  const path = join(BIN, program);
  if (!existsSync(path)) throw new Error(`${path} is missing: build it, or set REMORA_BIN`);
  const child = spawn(path, args, { env: { ...process.env, ...env } });
  running.add(child);
  child.on('exit', () => running.delete(child));
  child.stdout.setEncoding('utf8');
  child.stderr.setEncoding('utf8');
  return child;
}

/** Gives what it printed to stdout. Rejects with its stderr unless it exits with 0. */
export async function run(
  program: Program,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
): Promise<string> {
  const child = start(program, args, env);
  let stdout = '';
  let stderr = '';
  child.stdout.on('data', (text: string) => (stdout += text));
  child.stderr.on('data', (text: string) => (stderr += text));
  await once(child, 'close');
  if (child.exitCode === 0) return stdout;
  throw new Error(`${program} ended with ${child.exitCode ?? child.signalCode}: ${stderr}`);
}
