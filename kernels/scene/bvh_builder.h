// Builds the tree that bvh.h walks.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/scene/bvh.h"

namespace remora {

struct Bvh {
  BvhNode root{};
  std::vector<BvhNode> nodes;
  std::vector<Triangle> triangles;  // A long one may appear in several leaves.
};

// The tree's links assume that its arrays will be placed at the given indices of larger ones.
absl::StatusOr<Bvh> BuildBvh(std::span<const Triangle> triangles, uint32_t first_node,
                             uint32_t first_triangle);

}  // namespace remora
