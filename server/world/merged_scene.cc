#include "server/world/merged_scene.h"

#include <algorithm>
#include <utility>

#include <tbb/parallel_for.h>

#include "server/scene/footprint.h"

namespace remora {
namespace {

// The cheapest come first. One is left out if an instance poses it, or casts no shadow.
std::vector<bool> ChooseMerged(const Scene& scene,
                               std::span<const std::shared_ptr<const MeshRecipe>> recipes) {
  std::vector<uint32_t> copies(recipes.size());
  std::vector<bool> is_left_out(recipes.size());
  for (const Instance& instance : scene.instances) {
    ++copies[instance.mesh];
    if (instance.no_shadow ||
        (instance.deformation != nullptr && recipes[instance.mesh]->has_rig)) {
      is_left_out[instance.mesh] = true;
    }
  }
  std::vector<bool> is_merged(recipes.size());
  std::vector<std::pair<uint64_t, size_t>> repeated;
  for (size_t mesh = 0; mesh < recipes.size(); ++mesh) {
    const uint32_t triangles = recipes[mesh]->shape.triangles;
    if (is_left_out[mesh] || copies[mesh] == 0) continue;
    is_merged[mesh] = copies[mesh] == 1 || triangles == 0;
    if (!is_merged[mesh] && triangles <= kMostTrianglesToRepeat) {
      repeated.emplace_back(uint64_t{triangles} * copies[mesh], mesh);
    }
  }
  std::ranges::sort(repeated);
  uint64_t total = 0;
  for (const auto& [triangles, mesh] : repeated) {
    total += triangles;
    is_merged[mesh] = total <= kMostRepeatedTriangles;
  }
  return is_merged;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const MergedScene>> MergeScene(const Scene& scene, dvec3 origin_m,
                                                              Intersector intersector) {
  std::vector<std::shared_ptr<const MeshRecipe>> recipes(scene.meshes.size());
  tbb::parallel_for(0, static_cast<int>(recipes.size()),
                    [&](int mesh) { recipes[mesh] = std::make_shared<MeshRecipe>(scene, mesh); });
  std::vector<bool> is_merged = ChooseMerged(scene, recipes);
  absl::StatusOr<BuiltTree> tree =
      BuildMergedTree(scene, recipes, is_merged, origin_m, intersector);
  if (!tree.ok()) return tree.status();
  return std::make_shared<const MergedScene>(
      MergedScene{scene, std::move(recipes), std::move(is_merged), *std::move(tree)});
}

}  // namespace remora
