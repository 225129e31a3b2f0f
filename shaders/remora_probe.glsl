// Reflection probes: where they lie. Written in the subset that GLSL, C++ and CUDA all compile.
//
// A probe holds the radiance and the distance in every direction from one point, as octahedral
// maps. It has the key of the air cell that the point lies in.
#ifndef REMORA_PROBE_GLSL
#define REMORA_PROBE_GLSL

#include "remora_cell.glsl"

REMORA_CONST int kRemoraProbeSize = 64;  // Texels on a side of the sharpest map of radiance.
REMORA_CONST int kRemoraProbeDepthSize = 32;

// Probes are about a metre apart at the least: just under, so that rounding can't add a level.
REMORA_CONST float kRemoraMinProbeSpacingM = 0.999f;

REMORA_FN int RemoraFinestProbeLevel(float cells_per_m) {
  return int(clamp(ceil(log2(kRemoraMinProbeSpacingM * cells_per_m)), 0.0f,
                   float(kRemoraLevels - 1)));
}

// The place of a probe in its cell, from 0 to 1.
REMORA_FN vec3 RemoraProbePlace(uint bytes) {
  return (vec3(uvec3(bytes, bytes >> 8, bytes >> 16) & 255u) + 0.5f) / 256.0f;
}

// The direction of a point of a map, whose sides run from 0 to 1.
REMORA_FN vec3 RemoraProbeDirection(vec2 at) { return RemoraFromOctahedron(2.0f * at - 1.0f); }

#endif
