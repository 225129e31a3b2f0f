// The driver's own traversal, through a Vulkan ray-tracing pipeline: the peer of ours.
#pragma once

#include <span>
#include <vector>

#include "kernels/scene/surface.h"

namespace remora::test {

struct VulkanCast {
  std::vector<float> distances;  // Negative for a miss.
  double ms = 0;                 // The median of several launches.
};

// Three corners make an opaque triangle. Throws where the driver has no such pipelines.
VulkanCast CastWithVulkan(std::span<const vec3> corners, std::span<const Ray> rays);

}  // namespace remora::test
