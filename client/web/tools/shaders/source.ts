// shaders/remora.glsl as one text, for a host that loads its bytes through two functions.
import { execFileSync } from 'node:child_process';

const SHADERS = '../../shaders';

/** Runs glslc on the text of a compute shader. */
export function glslc(text: string, ...flags: string[]): Buffer {
  return execFileSync(
    process.env.GLSLC ?? 'glslc',
    ['-fshader-stage=comp', `-I${SHADERS}`, ...flags, '-o', '-', '-'],
    { input: `#version 450\n${text}\n`, stdio: ['pipe', 'pipe', 'inherit'] },
  );
}

/**
 * The look-ups, with no directive or comment. They call `uvec4 RemoraLoadRow(uint)` and
 * `uint RemoraLoadProbeWord(uint)`, which each language defines.
 */
export function preprocessed(): string {
  const text = glslc(
    `#define REMORA_LOAD_ROW(i) RemoraLoadRow(i)
     #define REMORA_LOAD_PROBE_WORD(i) RemoraLoadProbeWord(i)
     #include "remora.glsl"`,
    '-E',
  );
  return text.toString().replace(/^#.*$/gm, '');
}

/** Drops the spaces that part no two tokens. Lines stay, so that a compiler's errors have a place. */
export function compact(code: string): string {
  return code
    .replace(/\s*\n\s*/g, '\n')
    .replace(/ +/g, ' ')
    .replace(/ ?([.,:;(){}[\]?]) ?/g, '$1');
}
