#include "server/world/trees.h"

#include <numeric>
#include <utility>

namespace remora {

Trees::Trees(Device& device)
    : device_(device),
      uploader_(device),
      facets_(device),
      normals_(device),
      instances_(device),
      nodes_(device),
      triangles_(device),
      embree_trees_(device),
      merged_ends_at_(device) {}

void Trees::AddMerged(const BuiltTree& built) {
  merged_ = Add(built, dvec3(0));
  if (merged_->is_wide) {
    IndexMergedTriangles(built.bvh.triangles, built.facets.size());
  } else {
    merged_ends_at_.Extend(built.facets.size());
  }
}

std::shared_ptr<const TriangleTree> Trees::Add(const BuiltTree& built, dvec3 middle) {
  const Bvh& bvh = built.bvh;
  auto tree = std::make_shared<TriangleTree>(
      Reserve({static_cast<uint32_t>(bvh.nodes.size()), static_cast<uint32_t>(bvh.triangles.size()),
               static_cast<uint32_t>(built.facets.size())}));
  const TreeParts first = tree->first;
  facets_.Write(first.facets, built.facets.size(), [&](size_t i) { return built.facets[i]; });
  normals_.Write(first.facets, built.normals.size(), [&](size_t i) { return built.normals[i]; });
  nodes_.Write(first.nodes, bvh.nodes.size(), [&](size_t i) {
    BvhNode node = bvh.nodes[i];
    node.first_child += first.nodes;
    node.first_triangle += first.triangles;
    return node;
  });
  triangles_.Write(first.triangles, bvh.triangles.size(), [&](size_t i) {
    Triangle triangle = bvh.triangles[i];
    triangle.id += first.facets;
    return triangle;
  });
  if (bvh.nodes.empty()) {
    tree->is_wide = false;
    tree->name = embree_trees_.Add({{built.embree_scene.get(), first.facets}}, tree->holds);
    tree->holds.push_back(built.embree_scene);
  }
  if (const std::optional<FlatRig>& rig = built.rig) {
    const auto upload = [&](const auto& items) {
      return uploader_.Upload(items, tree->holds).data;
    };
    tree->rig = DeviceRig{{upload(rig->vertices), upload(rig->joints), upload(rig->offsets),
                           upload(rig->triangles), upload(rig->levels.nodes), middle},
                          static_cast<uint32_t>(rig->vertices.size() - 1),
                          rig->levels.sizes};
  }
  return tree;
}

TriangleTree Trees::Reserve(const TreeParts& size) {
  TriangleTree tree;
  tree.size = size;
  tree.first = {nodes_.Take(size.nodes, tree.holds), triangles_.Take(size.triangles, tree.holds),
                facets_.Take(size.facets, tree.holds)};
  normals_.Take(size.facets, tree.holds);
  tree.name = tree.first.nodes;
  tree.is_wide = true;
  return tree;
}

Trees::Arrays Trees::Flush() {
  embree_trees_.Flush();
  return {nodes_.Flush(), triangles_.Flush(), facets_.Flush(), normals_.Flush()};
}

// A counting sort.
void Trees::IndexMergedTriangles(std::span<const Triangle> in_leaves, size_t count) {
  first_copy_.assign(count + 1, 0);
  for (const Triangle& triangle : in_leaves) ++first_copy_[triangle.id];
  std::partial_sum(first_copy_.begin(), first_copy_.end(), first_copy_.begin());
  copies_.resize(in_leaves.size());
  for (uint32_t i = 0; i < in_leaves.size(); ++i) copies_[--first_copy_[in_leaves[i].id]] = i;
}

std::shared_ptr<const TopLevel> Trees::AddTopLevel(
    std::span<TopLevelItem> items, absl::FunctionRef<const InstanceView&(uint32_t)> instance) {
  auto level = std::make_shared<TopLevel>();
  level->root = nodes_.Take(TopLevelNodeCount(items.size()), level->holds);
  level->first_instance = instances_.Take(items.size(), level->holds);
  const std::vector<BvhNode> nodes = BuildTopLevel(items, level->root, level->first_instance);
  nodes_.Write(level->root, nodes.size(), [&](size_t i) -> const BvhNode& { return nodes[i]; });
  instances_.Write(level->first_instance, items.size(),
                   [&](size_t i) -> const InstanceView& { return instance(items[i].instance); });
  nodes_.Flush();
  instances_.Flush();
  return level;
}

void Trees::SwitchOff(std::span<const TriangleRange> merged,
                      const std::vector<uint32_t>& instances) {
  if (merged.empty() && instances.empty()) return;
  ++version_;
  const auto run = [&]<typename T>(const std::vector<uint32_t>& items, T* target, size_t offset) {
    if (items.empty() || target == nullptr) return;
    Holds holds;
    device_.Run(remora::SwitchOff{uploader_.Upload(items, holds), sizeof(T) / sizeof(uint32_t),
                                  version_,
                                  reinterpret_cast<uint32_t*>(target) + offset / sizeof(uint32_t)});
  };
  run(instances, instances_.Flush(), offsetof(InstanceView, ends_at));

  std::vector<uint32_t> triangles;
  for (const auto [first, count] : merged) {
    if (merged_->is_wide) {
      triangles.insert(triangles.end(), copies_.begin() + first_copy_[first],
                       copies_.begin() + first_copy_[first + count]);
    } else {
      for (uint32_t i = first; i < first + count; ++i) triangles.push_back(i);
    }
  }
  if (!merged_->is_wide) return run(triangles, merged_ends_at_.data(), 0);
  run(triangles, triangles_.Flush(), offsetof(Triangle, ends_at));
}

void Trees::Fill(SceneView& view, Holds& holds) const {
  view.surfaces.facets = facets_.Hold(holds);
  view.surfaces.normals = normals_.Hold(holds);
  view.surfaces.instances = instances_.Hold(holds);
  view.bvh.nodes = nodes_.Hold(holds);
  view.bvh.triangles = triangles_.Hold(holds);
  view.bvh.embree_trees = embree_trees_.Hold(holds);
  view.bvh.merged_ends_at = merged_ends_at_.Hold(holds);
  view.bvh.version = version_;
  holds.push_back(merged_);
}

}  // namespace remora
