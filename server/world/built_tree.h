// The host's work on triangles: their facets and their BVH. It needs no device, so any thread can
// do it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "server/world/flat_rig.h"
#include "server/world/placement.h"

namespace remora {

// A mesh, with all that its triangles take from a scene's materials.
struct MeshRecipe {
  struct Finish {
    Texture texture;  // Of the base colour. Only its mapping counts.
    bool has_holes;   // See Triangle.
  };

  MeshRecipe(const Scene& scene, int index);

  // Whether its facets are right for that mesh of a scene.
  [[nodiscard]] bool Serves(const Scene& scene, int index) const;
  // Whether a material now lets light through triangles that don't say so.
  [[nodiscard]] bool HasUnmarkedHoles(const Scene& scene) const;

  std::shared_ptr<const Mesh> mesh;
  MeshShape shape;
  std::vector<Finish> finishes;  // By primitive.
  bool has_rig = false;
};

// Its links and its triangles' ids count from 0.
struct BuiltTree {
  std::vector<Facet> facets;
  std::vector<FacetNormals> normals;
  Bvh bvh;  // Without nodes if Embree walks the triangles.
  std::shared_ptr<void> embree_scene;
  std::optional<FlatRig> rig;
};

// In the mesh's space. Requires a triangle.
absl::StatusOr<BuiltTree> BuildMeshTree(const MeshRecipe& recipe, Intersector intersector);

// In the world's space. The triangles are in the order of the instances whose meshes are merged.
// The last two have an item for each mesh.
absl::StatusOr<BuiltTree> BuildMergedTree(
    const Scene& scene, std::span<const std::shared_ptr<const MeshRecipe>> recipes,
    const std::vector<bool>& is_merged, dvec3 origin_m, Intersector intersector);

}  // namespace remora
