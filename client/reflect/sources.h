// The bright parts of what a probe sees, as a few area lights. The tail of a GGX lobe picks up a
// patch of sunlight from far off its middle, where one ray says nothing of its place or of the
// horizon. So shaders add those parts one by one: see RemoraGatherSources.
#pragma once

#include <array>
#include <vector>

#include "client/reflect/buffer_maths.h"
#include "proto/codec/probe.h"

namespace remora {

struct Source {
  vec3 flux{0};             // Radiance times solid angle, at the probe.
  vec3 direction{0, 0, 1};  // Of its middle.
  float spread = 0;         // The root mean square of its angles from that.
  vec3 plane{0};            // Its nearness in a direction is the dot product with this.
};

struct BrightLight {
  std::vector<vec3> radiance_nits;  // The part of each texel that the sources stand for.
  std::array<Source, kRemoraProbeSources> sources{};
};

BrightLight FindSources(const ProbeMaps& maps);

}  // namespace remora
