// A plain path tracer, with no cache and no guides: the true irradiance at any point.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/world/world.h"

namespace remora::test {

// The normals need not be those of a surface. On BestBackend().
std::vector<vec3> TraceTruth(const Scene& scene, std::span<const Spot> spots, uint32_t paths);

struct Reflection {
  Spot spot;  // With a zero normal, no horizon cuts the lobe.
  vec3 direction;
  float roughness;
};

// What RemoraReflect should give, in cd/m². It throws for a scene that has emitters, a panorama or
// baked lights.
std::vector<vec3> TraceReflections(const Scene& scene, std::span<const Reflection> reflections,
                                   uint32_t paths);

}  // namespace remora::test
