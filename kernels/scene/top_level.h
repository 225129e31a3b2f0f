// Builds a top level: a tree over instances, fast enough to be built again for every edit.
#pragma once

#include <span>
#include <vector>

#include "kernels/scene/bvh_node.h"

namespace remora {

struct TopLevelItem {
  Aabb box;
  uint32_t instance;  // The caller's number for it.
};

uint32_t TopLevelNodeCount(uint32_t items);

// Puts the items in the order in which the tree links to their instances. Its links assume that the
// nodes, root first, and the instances will be placed at the given indices of larger arrays.
// Requires at least one item.
std::vector<BvhNode> BuildTopLevel(std::span<TopLevelItem> items, uint32_t first_node,
                                   uint32_t first_instance);

}  // namespace remora
