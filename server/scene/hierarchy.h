// From a scene's nodes to what stands in the world.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/scene/limits.h"
#include "server/scene/scene.h"

namespace remora {

glm::dmat4 ToMatrix(const Transform& transform);

// The inverse of ToMatrix, for any affine matrix. A mirror becomes a negative scale along z.
Transform ToTransform(const glm::dmat4& matrix);

struct Pose {
  glm::dmat4 to_world{1};
  bool visible = true;
};

// The pose of every node by its id, and the world's own under 0.
absl::flat_hash_map<uint32_t, Pose> NodePoses(const Scene& scene);

// Rebuilds the instances from the nodes, and moves and hides the lights and cameras on nodes. An
// instance's id is its node's id in the high 32 bits and its placement in the low.
void Place(Scene& scene);

// Calls `visit` for each instance that differs between two scenes: with null before for one that
// came, and with null after for one that went. The pointers last for the call.
void ForEachChangedInstance(
    const Scene& from, const Scene& to,
    absl::FunctionRef<void(const Instance* before, const Instance* after)> visit);

struct Bounds {
  glm::dvec3 low_m{0};
  glm::dvec3 high_m{0};
};

// A box around each mesh. It reads every vertex, and no edit changes it, so keep the result.
std::vector<Bounds> MeshBounds(const Scene& scene);

// A box around the instances, all zero if there are none.
Bounds SceneBounds(const Scene& scene, const std::vector<Bounds>& meshes);
inline Bounds SceneBounds(const Scene& scene) { return SceneBounds(scene, MeshBounds(scene)); }

// Place(), for nodes that nobody has vouched for: an error if the scene would be larger than the
// limits, or reach beyond kMaxSceneReachM.
absl::Status PlaceWithinLimits(Scene& scene, const std::vector<Bounds>& meshes,
                               const SceneLimits& limits);

// The triangles of all instances.
uint64_t CountTriangles(const Scene& scene);

}  // namespace remora
