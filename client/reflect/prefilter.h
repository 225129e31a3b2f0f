// Filters a probe's radiance for rough surfaces.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "client/reflect/buffer_maths.h"

namespace remora {

// The maps of remora_probe_buffer.glsl, by rows and without borders, from the sharpest of them.
// Each direction has the mean over a GGX lobe whose normal and view are that direction. The lobe's
// tail leaves out the `bright` part of the radiance.
std::array<std::vector<vec3>, kRemoraProbeMaps> PrefilterProbe(std::span<const vec3> radiance,
                                                               std::span<const vec3> bright);

}  // namespace remora
