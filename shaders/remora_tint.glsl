// How the colour of an air cell changes with the normal. Written in the subset that GLSL, C++ and
// CUDA all compile.
//
// That is its tint: a cell of its own, under the air cell's key with the facing kRemoraTint. An air
// cell whose light has one hue from all sides needs none. The first word of a tint's `light` is for
// Co and the second for Cg. Each holds the x, y and z of a slope, from the lowest bit on, as signed
// numbers of ten bits. The slope is over the air cell's Y, and adds to what that cell gives.
#ifndef REMORA_TINT_GLSL
#define REMORA_TINT_GLSL

#include "remora_cell.glsl"

REMORA_CONST int kRemoraTint = 7;
// The steps to a slope as large as Y. More cost bytes, and fewer show as patches of colour. It is
// part of the brick format.
REMORA_CONST float kRemoraTintSteps = 32.0f;

REMORA_FN uint RemoraPackTintSlope(ivec3 steps) {
  uvec3 bits = uvec3(steps) & 1023u;
  return bits.x | (bits.y << 10) | (bits.z << 20);
}

REMORA_FN ivec3 RemoraTintSlope(uint word) {
  return ivec3(uvec3(word << 22, word << 12, word << 2)) >> 22;
}

// Irradiance in lux at a unit normal, from an air cell's light and that of its tint, or zero.
REMORA_FN vec3 RemoraShadeAir(uvec3 light, uvec3 tint, vec3 normal) {
  vec3 color = RemoraLightColor(light);
  float y = RemoraLuminance(color);
  float co = dot(vec3(RemoraTintSlope(tint.x)), normal);
  float cg = dot(vec3(RemoraTintSlope(tint.y)), normal);
  return max(color * ((y + dot(RemoraLightSlope(light), normal)) / max(y, 1.0e-12f)) +
                 vec3(co - cg, cg, -co - cg) * (y / kRemoraTintSteps),
             0.0f);
}

#endif
