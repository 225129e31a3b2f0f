// shaders/remora.glsl as one text, for a host that loads its bytes through two functions.
import { execFileSync } from 'node:child_process';

export const SHADERS = '../../shaders';

/**
 * The look-ups, with no directive or comment. They call `uvec4 RemoraLoadRow(uint)` and
 * `uint RemoraLoadProbeWord(uint)`, which the host defines.
 */
export function preprocessed(): string {
  const input = `#version 450
    #define REMORA_LOAD_ROW(i) RemoraLoadRow(i)
    #define REMORA_LOAD_PROBE_WORD(i) RemoraLoadProbeWord(i)
    #include "remora.glsl"
`;
  const flags = ['-fshader-stage=comp', `-I${SHADERS}`, '-E', '-o', '-', '-'];
  const text = execFileSync(process.env.GLSLC ?? 'glslc', flags, {
    input,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  return text.toString().replace(/^#.*$/gm, '');
}

/** Drops the spaces that part no two tokens. Lines stay, so that a compiler's errors have a place. */
export function compact(code: string): string {
  return code
    .replace(/\s*\n\s*/g, '\n')
    .replace(/ +/g, ' ')
    .replace(/ ?([.,:;(){}[\]?]) ?/g, '$1');
}
