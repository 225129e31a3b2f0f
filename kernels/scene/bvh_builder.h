// Builds trees over triangles: those that bvh.h walks, and those that Embree does.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/scene/bvh.h"

namespace remora {

struct Bvh {
  std::vector<BvhNode> nodes;       // The root is the first, and children follow parents.
  std::vector<Triangle> triangles;  // A long one may appear in several leaves.
};

absl::StatusOr<Bvh> BuildBvh(std::span<const Triangle> triangles);
// Each triangle is in one leaf, so that the boxes can be fitted to other corners.
absl::StatusOr<Bvh> BuildRefittableBvh(std::span<const Triangle> triangles);

// A scene for EmbreeTree. It asks the EmbreeQuery of a ray whether a hit counts.
absl::StatusOr<std::shared_ptr<void>> BuildEmbreeScene(std::span<const Triangle> triangles);

}  // namespace remora
