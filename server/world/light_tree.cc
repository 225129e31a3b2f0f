#include "server/world/light_tree.h"

#include <algorithm>

namespace remora {
namespace {

// A split leaves each side more than one in this many lights. A smaller number cuts through
// fixtures; a larger one lets the tree grow deep.
constexpr size_t kMostLopsided = 16;

// Splits at the middle of the longest axis, which keeps separate fixtures apart, and at the median
// where that would be lopsided.
void BuildSubtree(std::span<LightBounds> lights, uint32_t node, std::vector<LightNode>& nodes) {
  Aabb box;
  double power = 0;
  for (const LightBounds& light : lights) {
    box.Include(light.box);
    power += light.power;
  }
  const vec3 size = box.high - box.low;
  const vec3 center = box.low + size / 2.0f;
  const uint32_t light_or_count = lights.size() == 1 ? lights[0].light : lights.size();
  nodes[node] = {center, length(size) / 2, static_cast<float>(power),
                 kNone,  light_or_count,   nodes[node].parent};
  if (lights.size() == 1) return;

  const int axis = RemoraFacing(size) / 2;
  const auto position = [axis](const LightBounds& l) {
    return (l.box.low[axis] + l.box.high[axis]) / 2;
  };
  const auto is_low = [&](const LightBounds& light) { return position(light) < center[axis]; };
  size_t half = std::partition(lights.begin(), lights.end(), is_low) - lights.begin();
  if (std::min(half, lights.size() - half) <= lights.size() / kMostLopsided) {
    half = lights.size() / 2;
    std::ranges::nth_element(lights, lights.begin() + static_cast<ptrdiff_t>(half), {}, position);
  }
  const auto child = static_cast<uint32_t>(nodes.size());
  nodes[node].first_child = child;
  nodes.resize(child + 2, {vec3(0), 0, 0, kNone, 0, node});
  BuildSubtree(lights.first(half), child, nodes);
  BuildSubtree(lights.subspan(half), child + 1, nodes);
}

}  // namespace

std::vector<LightNode> BuildLightTree(std::span<LightBounds> lights) {
  std::vector<LightNode> nodes(lights.empty() ? 0 : 1);
  if (!lights.empty()) BuildSubtree(lights, 0, nodes);
  return nodes;
}

}  // namespace remora
