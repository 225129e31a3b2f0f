// From a scene's nodes to what stands in the world.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/scene/limits.h"
#include "server/scene/scene.h"
#include "server/scene/transform.h"

namespace remora {

struct Pose {
  glm::dmat4 to_world{1};
  bool visible = true;
  bool no_shadow = false;
};

inline Pose ChildPose(const Pose& parent, const Node& child) {
  return {parent.to_world * ToMatrix(child.transform), parent.visible && !child.hidden,
          parent.no_shadow || child.no_shadow};
}

// The poses of a whole scene. It keeps only those of nodes that carry something.
class NodePoses {
 public:
  explicit NodePoses(const Scene& scene);

  [[nodiscard]] Pose Of(const Node& node) const { return ChildPose(*OfCarrier(node.parent), node); }

  // For the id of a parent, or of a light's or a camera's node. 0 is the world. Null for any other.
  [[nodiscard]] const Pose* OfCarrier(uint32_t id) const;

 private:
  absl::flat_hash_map<uint32_t, Pose> carriers_;
};

// Rebuilds the instances from the nodes, and moves and hides the lights and cameras on nodes. An
// instance's id is its node's id in the high 32 bits and its placement in the low.
void Place(Scene& scene);

// Calls `visit` for each instance that differs between two scenes: with null before for one that
// came, and with null after for one that went. The pointers last while the scenes do. Between two
// states of one SceneEditor it takes time for what the edits touched, and otherwise for both
// scenes.
void ForEachChangedInstance(
    const Scene& from, const Scene& to,
    absl::FunctionRef<void(const Instance* before, const Instance* after)> visit);

struct Bounds {
  glm::dvec3 low_m{0};
  glm::dvec3 high_m{0};
};

// The box around a transformed box.
Bounds Transformed(const Bounds& box, const glm::dmat4& transform);

// What placing a mesh needs to know of it.
struct MeshExtent {
  Bounds box;  // Of its own positions.
  uint64_t triangles = 0;
  uint32_t joints = 0;  // How many its vertices refer to.
  uint32_t morph_targets = 0;
  uint64_t posed_points = 0;  // The vertices and morph offsets that posing it reads.
  // The largest coordinates of its bind pose, and of an offset in a morph target.
  double bind_reach_m = 0;
  double morph_reach_m = 0;
};
using MeshExtents = SharedMap<MeshExtent>;  // By index.

// These read every vertex, so keep the result.
MeshExtent ExtentOf(const Mesh& mesh);
MeshExtents MeasureMeshes(const Scene& scene);

// A box around the instances, with each mesh in its own pose. All zero if there are none.
Bounds SceneBounds(const Scene& scene, const MeshExtents& meshes);
inline Bounds SceneBounds(const Scene& scene) { return SceneBounds(scene, MeasureMeshes(scene)); }

// Place(), for nodes that nobody has vouched for: an error if the scene would be larger than the
// limits, or reach beyond kMaxSceneReachM.
absl::Status PlaceWithinLimits(Scene& scene, const MeshExtents& meshes, const SceneLimits& limits);

inline std::array<Texture, 4> TexturesOf(const Material& material) {
  return {material.base_color_texture, material.normal_texture, material.emission_texture,
          material.metallic_roughness_texture};
}

// The triangles of all instances, when they were placed.
inline uint64_t CountTriangles(const Scene& scene) { return scene.placed_triangles; }

}  // namespace remora
