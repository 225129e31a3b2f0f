// Builds trees over triangles: those that bvh.h walks, and those that Embree does.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/scene/bvh.h"

namespace remora {

struct Bvh {
  std::vector<BvhNode> nodes;       // The root is the first.
  std::vector<Triangle> triangles;  // A long one may appear in several leaves.

  // Makes the links right for arrays that are placed at these indices of larger ones.
  void Shift(uint32_t first_node, uint32_t first_triangle);
};

absl::StatusOr<Bvh> BuildBvh(std::span<const Triangle> triangles);

// A scene for EmbreeTree. It asks the EmbreeQuery of a ray whether a hit counts.
absl::StatusOr<std::shared_ptr<void>> BuildEmbreeScene(std::span<const Triangle> triangles);

}  // namespace remora
