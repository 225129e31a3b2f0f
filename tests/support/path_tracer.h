// A plain path tracer, with no cache and no guides: the true irradiance at any point.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/world/world.h"

namespace remora::test {

// The normals need not be those of a surface. On BestBackend().
std::vector<vec3> TraceTruth(const Scene& scene, std::span<const Spot> spots, uint32_t paths);

}  // namespace remora::test
