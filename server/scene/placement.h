// Puts one node, light or camera into the world. Place() does it for all of a scene, and a batch of
// edits for what it touched.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "server/scene/hierarchy.h"

namespace remora {

// What a node counts for against SceneLimits::instances, whether or not it shows.
inline size_t CountCopies(const Node& node) {
  return node.placements ? node.placements->size() : 1;
}

// Keeps a scene's instances and the count of their triangles.
class InstancePlacer {
 public:
  explicit InstancePlacer(Scene& scene) : scene_(scene) {}

  // Adds, moves or removes the node's instances.
  void Place(const Node& node, const Pose& pose, std::shared_ptr<const Deformation> deformation);
  void Remove(const Node& node) { Place(node, {.visible = false}, nullptr); }

  // For a mesh that has no instances, and is about to be replaced.
  void ForgetMesh(int mesh) { mesh_triangles_.erase(mesh); }

 private:
  uint64_t TrianglesOf(int mesh);

  Scene& scene_;
  absl::flat_hash_map<int, uint64_t> mesh_triangles_;
};

// Moves `light` with its node, and files a copy among the scene's lights or its hidden ones. A
// muted light is among the hidden.
void PlaceLight(const Pose& node, Light& light, Scene& scene);

void PlaceCamera(const glm::dmat4& to_world, Camera& camera);

// The errors of a scene that is too large, or that reaches beyond kMaxSceneReachM.
absl::Status CheckCopies(uint64_t copies, const SceneLimits& limits);
absl::Status CheckReach(const Node& node, const glm::dmat4& to_world,
                        const Deformation* deformation, const MeshExtents& meshes);
absl::Status CheckReach(const Light& light);

}  // namespace remora
