#include "client/stream/miss_rays.h"

namespace remora {
namespace {

// The step from one pixel to the next, when rays are picked. It is prime, so it visits all, and
// long, so that a frame's few rays are spread over the pictures.
constexpr size_t kMissStride = 601;

// At 60 frames a second, more rays or longer lives would pass the protocol's limit on live rays.
// Fewer rays fill a large miss slowly, and shorter lives end before their cells have been lit.
constexpr size_t kMissRaysPerFrame = 48;
constexpr float kMissRayLifetimeS = 5;
// Sooner sends rays for cells that are on their way. Later than a ray's life lets a cell lapse.
constexpr std::chrono::seconds kAskAgainAfter(3);
// A ray starts this far above the drawn surface, as the server's may lie elsewhere. Higher starts
// beyond a nearby surface, and lower starts under the one that is meant.
constexpr float kMissRayLiftCells = 0.5f;

}  // namespace

glm::dvec2 MissJitter(uint32_t picture) {
  // Steps by the plastic number's reciprocal powers fill a tile evenly.
  return fract(glm::dvec2(0.7548776662466927, 0.5698402909980532) * static_cast<double>(picture));
}

std::vector<RayRequest> MissRays::Pick(const Lattice& lattice, uint32_t picture, size_t pixels,
                                       absl::FunctionRef<std::optional<Miss>(size_t)> miss_at) {
  if (const auto now = std::chrono::steady_clock::now(); now - asked_since_ > kAskAgainAfter) {
    asked_.clear();
    asked_since_ = now;
  }
  std::vector<RayRequest> rays;
  for (size_t i = 0; i < pixels && rays.size() < kMissRaysPerFrame; ++i) {
    const std::optional<Miss> miss = miss_at((i + picture) * kMissStride % pixels);
    if (!miss) continue;
    const auto [position_m, normal, footprint_m] = *miss;
    const int level = static_cast<int>(RemoraLod(footprint_m, lattice.cells_per_m()));
    const ivec3 cell = RemoraCoarsen(lattice.Locate(position_m), level).cell;
    if (!asked_.insert(JoinKey(RemoraKey(cell, level, RemoraFacing(normal)))).second) continue;
    const float lift_m = kMissRayLiftCells * lattice.cell_size_m * static_cast<float>(1 << level);
    rays.push_back({position_m + dvec3(normal * lift_m), -normal, footprint_m, kMissRayLifetimeS});
  }
  return rays;
}

}  // namespace remora
