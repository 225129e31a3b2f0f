// A set of boxes that says quickly whether any of them meets another box.
#pragma once

#include "kernels/scene/aabb.h"

namespace remora {

// A binary tree, depth first.
struct RegionNode {
  Aabb box;
  uint32_t end;  // The first node after its subtree.
};

struct Regions {
  Array<const RegionNode> nodes;

  [[nodiscard]] REMORA_FN bool ComeWithin(vec3 point, float distance) const {
    for (uint32_t i = 0; i < nodes.size;) {
      const RegionNode& node = nodes[i];
      const bool is_near =
          MaxComponent(max(node.box.low - point, point - node.box.high)) < distance;
      if (is_near && node.end == i + 1) return true;
      i = is_near ? i + 1 : node.end;
    }
    return false;
  }
};

}  // namespace remora
