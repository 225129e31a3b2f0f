// The shaders' layout of a buffer of probes, for C++.
#pragma once

#include "shaders/probe_maths.h"

namespace remora {

using glm::exp2, glm::log, glm::sqrt;  // NOLINT(misc-unused-using-decls): GLSL's own names.

#define unpackHalf2x16 UnpackHalves
#include "shaders/remora_probe_buffer.glsl"
#undef unpackHalf2x16

// Of the middle of a texel, in a map of that size.
inline vec3 ProbeTexelDirection(int texel, int size) {
  return RemoraProbeDirection((vec2(ivec2(texel % size, texel / size)) + 0.5f) /
                              static_cast<float>(size));
}

}  // namespace remora
