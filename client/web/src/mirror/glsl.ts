import { LOOKUPS } from '../generated/glsl.js';
import { HEADER_ROWS, WIDTH, WIDTH_BITS } from './layout.js';

/** The look-ups, for a shader that has declared `remoraRows` and high precision. */
export const GLSL_FUNCTIONS = `
uvec4 RemoraLoadRow(uint row) {
  return texelFetch(remoraRows, ivec2(row & ${WIDTH - 1}u, row >> ${WIDTH_BITS}), 0);
}
uint RemoraLoadProbeWord(uint word) {
  uvec4 row = RemoraLoadRow(${HEADER_ROWS}u + (RemoraLoadRow(0u).w >> 2) * 9u + (word >> 2));
  uvec2 pair = (word & 2u) == 0u ? row.xy : row.zw;
  return (word & 1u) == 0u ? pair.x : pair.y;
}
${LOOKUPS}
`;

/**
 * remora.glsl for GLSL ES 3.00, in either stage. Paste it after `#version`, and bind the mirror's
 * texture to the sampler `remoraRows`. It makes high precision the default.
 */
export const REMORA_GLSL = `
precision highp float;
precision highp int;
uniform highp usampler2D remoraRows;
${GLSL_FUNCTIONS}`;
