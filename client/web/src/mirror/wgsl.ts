import { LOOKUPS } from '../generated/wgsl.js';
import { HEADER_ROWS, WIDTH, WIDTH_BITS } from './layout.js';

/**
 * remora.glsl in WGSL, for any stage. Paste it into a module that binds the mirror's texture as
 * `var remoraRows: texture_2d<u32>`.
 */
export const REMORA_WGSL = `
fn RemoraLoadRow(row: u32) -> vec4u {
  return textureLoad(remoraRows, vec2u(row & ${WIDTH - 1}u, row >> ${WIDTH_BITS}u), 0);
}
fn RemoraLoadProbeWord(word: u32) -> u32 {
  let row = RemoraLoadRow(${HEADER_ROWS}u + (RemoraLoadRow(0u).w >> 2u) * 9u + (word >> 2u));
  let pair = select(row.zw, row.xy, (word & 2u) == 0u);
  return select(pair.y, pair.x, (word & 1u) == 0u);
}
${LOOKUPS}
`;
