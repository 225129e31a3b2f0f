// The items are cut into groups of equal count, again and again across their longest side.

#include "kernels/scene/top_level.h"

#include <algorithm>
#include <array>
#include <atomic>

#include <tbb/parallel_invoke.h>
#include <glm/gtc/type_ptr.hpp>

namespace remora {
namespace {

// Two halves of more items than this are built side by side. Smaller, handing them over costs more
// than it saves; larger, a few thousand movers are left to one thread.
constexpr size_t kItemsPerTask = 512;

// A cut's axis is chosen by about this many of the items. Fewer cut along the wrong side more
// often; more take time.
constexpr size_t kItemsToChooseAxis = 64;

uint32_t GroupCount(size_t items) {
  return std::min<size_t>(kBvhWidth, (items + kBvhWidth - 1) / kBvhWidth);
}

// How many of the items go to the first half of the groups.
size_t FirstShare(size_t items, size_t groups) { return items * (groups / 2) / groups; }

uint32_t NodesOfGroups(uint32_t items, uint32_t groups) {
  if (groups == 1) return TopLevelNodeCount(items);
  const uint32_t first = FirstShare(items, groups);
  return NodesOfGroups(first, groups / 2) + NodesOfGroups(items - first, groups - groups / 2);
}

struct Subtree {
  Aabb box;
  BvhNode root;
};

// The node over some children. Each gets the free slot that is nearest to its octant, and is given
// to `place` with its rank in the order of the slots.
template <typename Child, typename Place>
Subtree Join(std::span<const Child> children, uint32_t first_child, Place place) {
  Aabb box;
  for (const Child& child : children) box.Include(child.box);
  BvhNode node = NodeOver(box);
  node.first_child = first_child;
  std::array<const Child*, kBvhWidth> slots{};
  for (const Child& child : children) {
    const vec3 offset = child.box.center() - box.center();
    const int octant = (offset.x > 0 ? 1 : 0) | (offset.y > 0 ? 2 : 0) | (offset.z > 0 ? 4 : 0);
    for (const int flips : {0, 2, 1, 4, 3, 6, 5, 7}) {
      const int slot = octant ^ flips;
      if (slots[slot] != nullptr) continue;
      slots[slot] = &child;
      SetChildBox(node, slot, child.box);
      SetInnerChild(node, slot);
      break;
    }
  }
  uint32_t rank = 0;
  for (const Child* child : slots) {
    if (child != nullptr) place(rank++, *child);
  }
  return {box, node};
}

class Builder {
 public:
  Builder(std::span<TopLevelItem> items, uint32_t first_node, uint32_t first_instance)
      : items_(items),
        first_node_(first_node),
        first_instance_(first_instance),
        nodes_(TopLevelNodeCount(items.size())) {}

  std::vector<BvhNode> Run() && {
    nodes_[0] = Build(items_).root;
    return std::move(nodes_);
  }

 private:
  Subtree Build(std::span<TopLevelItem> items) {
    if (items.size() <= kBvhWidth) {
      std::array<TopLevelItem, kBvhWidth> copies{};
      std::ranges::copy(items, copies.begin());
      return Join<TopLevelItem>(
          std::span(copies).first(items.size()),
          kInstanceBit + first_instance_ + (items.data() - items_.data()),
          [&](uint32_t rank, const TopLevelItem& item) { items[rank] = item; });
    }
    std::array<Subtree, kBvhWidth> storage{};
    const std::span groups = std::span(storage).first(GroupCount(items.size()));
    Split(items, groups);
    const uint32_t first = next_node_.fetch_add(groups.size(), std::memory_order_relaxed);
    return Join<Subtree>(groups, first_node_ + first, [&](uint32_t rank, const Subtree& group) {
      nodes_[first + rank] = group.root;
    });
  }

  void Split(std::span<TopLevelItem> items, std::span<Subtree> groups) {
    if (groups.size() == 1) {
      groups[0] = Build(items);
      return;
    }
    Aabb centers;
    for (size_t i = 0; i < items.size(); i += 1 + items.size() / kItemsToChooseAxis) {
      centers.Include(items[i].box.low + items[i].box.high);
    }
    const int axis = RemoraFacing(centers.high - centers.low) / 2;
    const size_t share = FirstShare(items.size(), groups.size());
    std::ranges::nth_element(
        items, items.begin() + static_cast<ptrdiff_t>(share), {}, [axis](const TopLevelItem& item) {
          return value_ptr(item.box.low)[axis] + value_ptr(item.box.high)[axis];
        });
    const auto first = [&] { Split(items.first(share), groups.first(groups.size() / 2)); };
    const auto second = [&] { Split(items.subspan(share), groups.subspan(groups.size() / 2)); };
    if (items.size() > kItemsPerTask) return tbb::parallel_invoke(first, second);
    first();
    second();
  }

  std::span<TopLevelItem> items_;
  uint32_t first_node_;
  uint32_t first_instance_;
  std::vector<BvhNode> nodes_;
  std::atomic<uint32_t> next_node_ = 1;
};

}  // namespace

uint32_t TopLevelNodeCount(uint32_t items) {
  return items <= kBvhWidth ? 1 : 1 + NodesOfGroups(items, GroupCount(items));
}

std::vector<BvhNode> BuildTopLevel(std::span<TopLevelItem> items, uint32_t first_node,
                                   uint32_t first_instance) {
  return Builder(items, first_node, first_instance).Run();
}

}  // namespace remora
