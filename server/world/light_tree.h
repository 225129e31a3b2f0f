// Builds the tree that chooses among lights.
#pragma once

#include <span>
#include <vector>

#include "kernels/scene/aabb.h"
#include "kernels/scene/lights.h"

namespace remora {

struct LightBounds {
  Aabb box;
  float power = 0;
  uint32_t light = 0;

  // Makes them those of a light in two states.
  void Unite(const LightBounds& other) {
    box.Include(other.box);
    power = max(power, other.power);
  }
};

// Reorders the lights. Empty if there are none.
std::vector<LightNode> BuildLightTree(std::span<LightBounds> lights);

// Tells each light which node is its leaf.
template <typename T>
void LinkLeaves(std::span<const LightNode> nodes, std::vector<T>& lights) {
  for (uint32_t node = 0; node < nodes.size(); ++node) {
    if (nodes[node].first_child == kNone) lights[nodes[node].light_or_count].leaf = node;
  }
}

}  // namespace remora
