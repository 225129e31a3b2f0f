#include "server/world/trees.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <tbb/parallel_for.h>

#include "kernels/scene/bvh_builder.h"

namespace remora {
namespace {

// Items that are gathered for one upload. Fewer wait for the device more often; more take memory.
constexpr size_t kItemsPerUpload = 1 << 16;
// A top level's place holds one part in this many more instances than it was made for, and serves
// down to one part in kMostOversize. Tighter, a changing count of movers keeps making new places;
// looser wastes memory, but never more than kMostSpareInstances.
constexpr uint32_t kSpareShare = 2;
constexpr uint32_t kMostOversize = 4;
constexpr uint32_t kMostSpareInstances = 1 << 15;

// Appends the arrays of all parts, the small ones together, and frees them.
template <typename T, typename Part>
void AppendAll(GrowingArray<T>& target, std::span<Part> parts, std::vector<T> Part::*array) {
  size_t count = 0;
  for (const Part& part : parts) count += (part.*array).size();
  uint32_t next = target.Extend(count);
  std::vector<T> batch;
  const auto write = [&](const std::vector<T>& values) {
    target.Write(next, values);
    next += values.size();
  };
  for (Part& part : parts) {
    const std::vector<T> values = std::exchange(part.*array, {});
    if (batch.size() + values.size() > kItemsPerUpload) write(std::exchange(batch, {}));
    if (values.size() > kItemsPerUpload) {
      write(values);
    } else {
      batch.insert(batch.end(), values.begin(), values.end());
    }
  }
  write(batch);
}

// Builds something of each part's corners, side by side, and frees them.
template <typename T, typename Build>
absl::Status BuildAll(std::span<Triangles> parts, std::vector<T>& built, Build build) {
  built.resize(parts.size());
  std::vector<absl::Status> statuses(parts.size());
  tbb::parallel_for(size_t{0}, parts.size(), [&](size_t i) {
    absl::StatusOr<T> one = build(std::exchange(parts[i].corners, {}));
    statuses[i] = one.status();
    if (one.ok()) built[i] = *std::move(one);
  });
  const auto failed = std::ranges::find(statuses, false, &absl::Status::ok);
  return failed == statuses.end() ? absl::OkStatus() : *failed;
}

}  // namespace

Trees::Trees(Device& device)
    : device_(device),
      uses_embree_(device.intersector() == Intersector::kEmbree),
      uploader_(device),
      facets_(device),
      instances_(device),
      nodes_(device),
      triangles_(device),
      embree_trees_(device),
      merged_ends_at_(device) {}

absl::StatusOr<std::vector<TriangleTree>> Trees::Add(size_t count,
                                                     absl::FunctionRef<Triangles(size_t)> make) {
  std::vector<Triangles> parts(count);
  tbb::parallel_for(size_t{0}, count, [&](size_t i) { parts[i] = make(i); });
  std::vector<TriangleTree> trees(count);
  uint32_t next = facets_.size();
  for (size_t i = 0; i < count; ++i) {
    trees[i].first_facet = next;
    for (Triangle& triangle : parts[i].corners) triangle.id = next++;
  }
  AppendAll(facets_, std::span(parts), &Triangles::facets);
  const absl::Status status =
      uses_embree_ ? AddEmbreeTrees(parts, trees) : AddWideBvhs(parts, trees);
  if (!status.ok()) return status;
  return trees;
}

absl::Status Trees::AddWideBvhs(std::span<Triangles> parts, std::span<TriangleTree> trees) {
  const size_t first_count = parts[0].corners.size();
  std::vector<Bvh> bvhs;
  if (absl::Status status = BuildAll(parts, bvhs, BuildBvh); !status.ok()) return status;
  if (nodes_.size() == 0) IndexMergedTriangles(bvhs[0].triangles, first_count);
  uvec2 next(nodes_.size(), triangles_.size());
  for (size_t i = 0; i < bvhs.size(); ++i) {
    trees[i].tree = next.x;
    bvhs[i].Shift(next.x, next.y);
    next += uvec2(bvhs[i].nodes.size(), bvhs[i].triangles.size());
  }
  AppendAll(nodes_, std::span(bvhs), &Bvh::nodes);
  AppendAll(triangles_, std::span(bvhs), &Bvh::triangles);
  return absl::OkStatus();
}

absl::Status Trees::AddEmbreeTrees(std::span<Triangles> parts, std::span<TriangleTree> trees) {
  if (embree_trees_.size() == 0) merged_ends_at_.Extend(parts[0].corners.size());
  Scenes scenes;
  if (absl::Status status = BuildAll(parts, scenes, BuildEmbreeScene); !status.ok()) return status;
  std::vector<EmbreeTree> added;
  for (size_t i = 0; i < scenes.size(); ++i) {
    trees[i].tree = embree_trees_.size() + i;
    added.push_back({scenes[i].get(), trees[i].first_facet});
    embree_scenes_->push_back(scenes[i]);
  }
  embree_trees_.Append(added);
  return absl::OkStatus();
}

// A counting sort.
void Trees::IndexMergedTriangles(std::span<const Triangle> in_leaves, size_t count) {
  first_copy_.assign(count + 1, 0);
  for (const Triangle& triangle : in_leaves) ++first_copy_[triangle.id];
  std::partial_sum(first_copy_.begin(), first_copy_.end(), first_copy_.begin());
  copies_.resize(in_leaves.size());
  for (uint32_t i = 0; i < in_leaves.size(); ++i) copies_[--first_copy_[in_leaves[i].id]] = i;
}

std::shared_ptr<const TopLevel> Trees::FindRoom(uint32_t instances) {
  const uint32_t nodes = TopLevelNodeCount(instances);
  for (const std::shared_ptr<const TopLevel>& level : top_levels_) {
    if (level.use_count() == 1 && level->node_capacity >= nodes &&
        level->instance_capacity >= instances &&
        level->instance_capacity <= kMostOversize * (instances + kBvhWidth)) {
      return level;
    }
  }
  const uint32_t spare = std::min(instances / kSpareShare + kBvhWidth, kMostSpareInstances);
  return top_levels_.emplace_back(std::make_shared<TopLevel>(
      TopLevel{nodes_.Extend(nodes + spare), nodes + spare, instances_.Extend(instances + spare),
               instances + spare}));
}

std::shared_ptr<const TopLevel> Trees::AddTopLevel(
    std::span<TopLevelItem> items, absl::FunctionRef<const InstanceView&(uint32_t)> instance) {
  std::shared_ptr<const TopLevel> level = FindRoom(items.size());
  nodes_.Write(level->root, BuildTopLevel(items, level->root, level->first_instance));
  std::vector<InstanceView> batch;
  batch.reserve(std::min(items.size(), kItemsPerUpload));
  for (size_t first = 0; first < items.size(); first += kItemsPerUpload) {
    batch.clear();
    for (const TopLevelItem& item :
         items.subspan(first, std::min(items.size() - first, kItemsPerUpload))) {
      batch.push_back(instance(item.instance));
    }
    instances_.Write(level->first_instance + first, batch);
  }
  return level;
}

void Trees::SwitchOff(std::span<const TriangleRange> merged,
                      const std::vector<uint32_t>& instances) {
  if (merged.empty() && instances.empty()) return;
  ++version_;
  const auto run = [&]<typename T>(const std::vector<uint32_t>& items,
                                   const GrowingArray<T>& target, size_t offset) {
    if (items.empty() || target.data() == nullptr) return;
    Holds holds;
    device_.Run(
        remora::SwitchOff{uploader_.Upload(items, holds), sizeof(T) / sizeof(uint32_t), version_,
                          reinterpret_cast<uint32_t*>(target.data()) + offset / sizeof(uint32_t)});
  };
  run(instances, instances_, offsetof(InstanceView, ends_at));

  std::vector<uint32_t> triangles;
  for (const auto [first, count] : merged) {
    if (uses_embree_) {
      for (uint32_t i = first; i < first + count; ++i) triangles.push_back(i);
    } else {
      triangles.insert(triangles.end(), copies_.begin() + first_copy_[first],
                       copies_.begin() + first_copy_[first + count]);
    }
  }
  if (uses_embree_) return run(triangles, merged_ends_at_, 0);
  run(triangles, triangles_, offsetof(Triangle, ends_at));
}

void Trees::Fill(SceneView& view, Holds& holds) const {
  view.surfaces.facets = facets_.Hold(holds);
  view.surfaces.instances = instances_.Hold(holds);
  view.bvh.nodes = nodes_.Hold(holds);
  view.bvh.triangles = triangles_.Hold(holds);
  view.bvh.embree_trees = embree_trees_.Hold(holds);
  view.bvh.merged_ends_at = merged_ends_at_.Hold(holds);
  view.bvh.version = version_;
  holds.push_back(embree_scenes_);
}

}  // namespace remora
