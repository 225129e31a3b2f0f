// The look-ups in WGSL: remora.wgsl, without its comments.
import { execFileSync } from 'node:child_process';
import { compact, SHADERS } from './source.js';

export function wgsl(): string {
  const text = execFileSync(process.env.PYTHON ?? 'python3', ['-B', '-m', 'translate', 'wgsl'], {
    cwd: SHADERS,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  return compact(text.toString().replace(/\/\/.*/g, ''));
}
