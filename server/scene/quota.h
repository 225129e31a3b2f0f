// What things count for against a player's quota.
#pragma once

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "server/scene/indexed_scene.h"

namespace remora {

struct Holdings {
  Usage usage;
  uint64_t shown_triangles = 0;
  double brightness = 0;
  uint64_t suns = 0;
};

// Things that the scene lacks count for nothing.
Holdings HoldingsOf(const IndexedScene& scene, std::span<const Thing> things);

uint64_t PoseBytes(const Node& node);

// What is over the quota may stay so, but not grow.
absl::Status CheckHoldings(const Holdings& after, const Holdings& before, const Quota& quota);

}  // namespace remora
