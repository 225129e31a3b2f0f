// The host's work on a scene that is loaded anew: which meshes are merged, and their tree.
#pragma once

#include <memory>
#include <vector>

#include "server/world/built_tree.h"

namespace remora {

struct MergedScene {
  Scene scene;
  std::vector<std::shared_ptr<const MeshRecipe>> recipes;  // These two are by mesh.
  std::vector<bool> is_merged;                             // Never for one without instances.
  BuiltTree tree;
};

absl::StatusOr<std::shared_ptr<const MergedScene>> MergeScene(const Scene& scene, dvec3 origin_m,
                                                              Intersector intersector);

}  // namespace remora
