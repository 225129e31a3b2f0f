#include "server/scene/placement.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "server/scene/text.h"

namespace remora {
namespace {

// A transform that scales every area by less squashes its mesh to a line or a point.
constexpr double kMinAreaScale = 1e-24;
// The thickness that a flat mesh gets, as a share of its width. More would show, and much less
// would be lost to rounding in a float.
constexpr double kSliverShare = 1e-6;
// The most that a transform may stretch a mesh. Two such factors still multiply in a float.
constexpr double kMaxStretch = 1e12;

// Tracers need an inverse. A mesh that is squashed flat still has area, so it gets a sliver of
// thickness back; one squashed to a line or a point has none, and gets nothing.
std::optional<glm::dmat4> Invertible(glm::dmat4 m) {
  glm::dvec3 normal{0};
  int axis = 0;
  for (int i = 0; i < 3; ++i) {
    const glm::dvec3 n = glm::cross(glm::dvec3(m[(i + 1) % 3]), glm::dvec3(m[(i + 2) % 3]));
    if (glm::dot(n, n) <= glm::dot(normal, normal)) continue;
    normal = n;
    axis = i;
  }
  const double area = glm::length(normal);
  if (area < kMinAreaScale) return std::nullopt;
  const double sliver = kSliverShare * std::sqrt(area);
  const double thickness = glm::dot(glm::dvec3(m[axis]), normal / area);
  if (std::abs(thickness) < 0.5 * sliver) m[axis] += glm::dvec4(normal * (sliver / area), 0);
  return m;
}

// Whether points within `reach` of the origin stay in the scene's reach. False for NaN too.
bool StaysWithinReach(const glm::dmat4& m, double reach) {
  const glm::dvec3 stretch = glm::abs(m[0]) + glm::abs(m[1]) + glm::abs(m[2]);
  const glm::dvec3 farthest = stretch * reach + glm::abs(glm::dvec3(m[3]));
  return glm::all(glm::lessThanEqual(farthest, glm::dvec3(kMaxSceneReachM))) &&
         glm::all(glm::lessThanEqual(stretch, glm::dvec3(kMaxStretch)));
}

// No coordinate of the posed mesh is larger. Infinite for a pose that is not finite.
double ReachOf(const MeshExtent& mesh, const Deformation* deformation) {
  const auto largest = [](glm::dvec3 v) { return std::max({v.x, v.y, v.z}); };
  double reach = largest(glm::max(glm::max(-mesh.box.low_m, mesh.box.high_m), 0.0));
  if (deformation == nullptr) return reach;
  double morphed = mesh.bind_reach_m;
  for (const float weight : deformation->morph_weights) {
    morphed += std::abs(weight) * mesh.morph_reach_m;
  }
  reach = std::max(reach, morphed);
  for (const glm::dmat4x3 m : deformation->joints) {
    const glm::dvec3 far = (abs(m[0]) + abs(m[1]) + abs(m[2])) * morphed + abs(m[3]);
    if (!std::isfinite(far.x + far.y + far.z)) return INFINITY;
    reach = std::max(reach, largest(far));
  }
  return reach;
}

absl::Status OutOfReach(const char* kind, uint32_t id, const std::string& name) {
  return absl::InvalidArgumentError(absl::StrCat(kind, " ", id, " ", Quoted(name),
                                                 " reaches further than ", kMaxSceneReachM,
                                                 " m from the origin"));
}

}  // namespace

void InstancePlacer::Place(const Node& node, const Pose& pose,
                           std::shared_ptr<const Deformation> deformation) {
  if (node.mesh < 0) return;
  const Instance* last = deformation ? scene_.instances.Find(uint64_t{node.id} << 32) : nullptr;
  if (last != nullptr && last->deformation && *last->deformation == *deformation) {
    deformation = last->deformation;
  }
  const size_t before = scene_.instances.size();
  for (size_t i = 0; i < CountCopies(node); ++i) {
    const uint64_t id = uint64_t{node.id} << 32 | i;
    std::optional<glm::dmat4> to_world;
    if (pose.visible) {
      to_world = Invertible(node.placements ? pose.to_world * glm::dmat4((*node.placements)[i])
                                            : pose.to_world);
    }
    if (to_world) {
      scene_.instances.Mutable(id) = {id, node.mesh, *to_world, deformation, pose.no_shadow};
    } else {
      scene_.instances.Erase(id);
    }
  }
  // A loss wraps round, and so subtracts.
  const uint64_t gained = scene_.instances.size() - before;
  if (gained != 0) scene_.placed_triangles += gained * TrianglesOf(node.mesh);
}

uint64_t InstancePlacer::TrianglesOf(int mesh) {
  const auto [entry, is_new] = mesh_triangles_.try_emplace(mesh);
  if (!is_new) return entry->second;
  for (const Primitive& part : scene_.meshes[mesh]->primitives) {
    entry->second += part.indices.size() / 3;
  }
  return entry->second;
}

void PlaceLight(const Pose& node, Light& light, Scene& scene) {
  if (light.node != 0) {
    light.position_m = node.to_world * glm::dvec4(light.local_position_m, 1);
    light.direction = UnitOr(glm::dmat3(node.to_world) * light.local_direction, light.direction);
    light.up = UnitOr(glm::dmat3(node.to_world) * light.local_up, light.local_up);
  }
  const bool shines = node.visible && !light.muted;
  (shines ? scene.hidden_lights : scene.lights).Erase(light.id);
  (shines ? scene.lights : scene.hidden_lights).Mutable(light.id) = light;
}

void PlaceCamera(const glm::dmat4& to_world, Camera& camera) {
  const glm::dvec3 forward = UnitOr(-to_world[2], {0, 0, -1});
  const glm::dvec3 right =
      UnitOr(glm::cross(forward, glm::dvec3(to_world[1])), AnyPerpendicular(forward));
  camera.position_m = to_world[3];
  camera.forward = forward;
  camera.up = glm::cross(right, forward);
}

absl::Status CheckCopies(uint64_t copies, const SceneLimits& limits) {
  if (copies <= limits.instances) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the scene comes to ", copies, " nodes and instances; the limit is ", limits.instances));
}

absl::Status CheckReach(const Node& node, const glm::dmat4& to_world,
                        const Deformation* deformation, const MeshExtents& meshes) {
  const double reach = node.mesh >= 0 ? ReachOf(meshes[node.mesh], deformation) : 0;
  bool within = (deformation == nullptr || reach <= kMaxCoordinate) &&
                StaysWithinReach(to_world, node.placements ? 0 : reach);
  for (size_t i = 0; within && node.placements && i < node.placements->size(); ++i) {
    within = StaysWithinReach(to_world * glm::dmat4((*node.placements)[i]), reach);
  }
  return within ? absl::OkStatus() : OutOfReach("node", node.id, node.name);
}

absl::Status CheckReach(const Light& light) {
  const bool within =
      glm::all(glm::lessThanEqual(glm::abs(light.position_m), glm::dvec3(kMaxSceneReachM)));
  return within ? absl::OkStatus() : OutOfReach("light", light.id, light.name);
}

}  // namespace remora
