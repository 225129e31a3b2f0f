// The glossy layer for C++ and CUDA, and its albedo.
#pragma once

#include <cmath>

#include "shaders/maths.h"

namespace remora {

using std::sqrt;  // NOLINT: GLSL's own name.

#include "shaders/ggx.glsl"

// A facet's normal about z, in proportion to how much of it the eye sees (Dupuy and Benyoub 2023).
REMORA_FN vec3 SampleVisibleFacet(vec3 to_eye, float alpha, vec2 u) {
  const vec3 stretch(alpha, alpha, 1);
  const vec3 eye = normalize(to_eye * stretch);
  const float z = 1 - u.y * (1 + eye.z);
  const float across = sqrtf(fmaxf(1 - z * z, 0));
  const float angle = 6.2831853f * (u.x - 0.5f);
  return normalize((vec3(across * cosf(angle), across * sinf(angle), z) + eye) * stretch);
}

// The first scattering reflects this of even light: x times the reflectance head on, plus y times
// that at a grazing angle. It is a mean over `facets` facets.
REMORA_FN vec2 GgxAlbedo(float alpha, float cos_eye, int facets) {
  const vec3 to_eye(sqrtf(fmaxf(1 - cos_eye * cos_eye, 0)), 0, cos_eye);
  const float count = static_cast<float>(facets);
  vec2 sum(0);
  for (int i = 0; i < facets; ++i) {
    // A golden spiral, over the half that mirrors the other.
    const float place = static_cast<float>(i) + 0.5f;
    const vec3 facet =
        SampleVisibleFacet(to_eye, alpha, vec2(fract(place * 0.618034f) / 2, place / count));
    const float cos_half = dot(to_eye, facet);
    const float cos_light = 2 * cos_half * facet.z - cos_eye;
    if (cos_light <= 0) continue;
    // The share of what the eye sees that the light sees too.
    const float weight = 2 * cos_light * SmithVisibility(alpha, cos_eye, cos_light) *
                         (cos_eye + SmithRoot(alpha, cos_eye));
    sum += weight * vec2(1 - SchlickShare(cos_half), SchlickShare(cos_half));
  }
  return sum / count;
}

}  // namespace remora
