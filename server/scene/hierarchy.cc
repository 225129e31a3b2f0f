#include "server/scene/hierarchy.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/strings/str_cat.h"
#include "server/scene/text.h"

namespace remora {
namespace {

// A length, or a divisor, below this counts as zero. Its square is still a normal double.
constexpr double kNegligible = 1e-100;
// A transform that scales every area by less squashes its mesh to a line or a point.
constexpr double kMinAreaScale = 1e-24;
// The thickness that a flat mesh gets, as a share of its width. More would show, and much less
// would be lost to rounding in a float.
constexpr double kSliverShare = 1e-6;
// The most that a transform may stretch a mesh. Two such factors still multiply in a float.
constexpr double kMaxStretch = 1e12;

// A unit vector along `v`, or `fallback` where `v` has no direction.
glm::dvec3 UnitOr(glm::dvec3 v, glm::dvec3 fallback) {
  const double length = glm::length(v);
  return length > kNegligible && std::isfinite(length) ? v / length : fallback;
}

glm::dvec3 AnyPerpendicular(glm::dvec3 v) {
  return UnitOr(
      glm::cross(v, std::abs(v.x) > std::abs(v.z) ? glm::dvec3(0, 0, 1) : glm::dvec3(1, 0, 0)),
      {1, 0, 0});
}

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

void PlaceInstances(const Node& node, const glm::dmat4& to_world, std::vector<Instance>& out) {
  const size_t count = node.placements ? node.placements->size() : 1;
  for (size_t i = 0; i < count; ++i) {
    const auto placed =
        Invertible(node.placements ? to_world * glm::dmat4((*node.placements)[i]) : to_world);
    if (placed) out.push_back({uint64_t{node.id} << 32 | i, node.mesh, *placed});
  }
}

void PlaceLights(const absl::flat_hash_map<uint32_t, Pose>& poses, Scene& scene) {
  std::vector<Light> all = std::move(scene.lights);
  all.insert(all.end(), scene.hidden_lights.begin(), scene.hidden_lights.end());
  std::stable_sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.id < b.id; });
  scene.lights.clear();
  scene.hidden_lights.clear();
  for (Light& light : all) {
    const Pose& pose = poses.at(light.node);
    if (light.node != 0) {
      light.position_m = pose.to_world * glm::dvec4(light.local_position_m, 1);
      light.direction = UnitOr(glm::dmat3(pose.to_world) * light.local_direction, light.direction);
    }
    (pose.visible ? scene.lights : scene.hidden_lights).push_back(std::move(light));
  }
}

void PlaceCamera(const glm::dmat4& to_world, Camera& camera) {
  const glm::dvec3 forward = UnitOr(-to_world[2], {0, 0, -1});
  const glm::dvec3 right =
      UnitOr(glm::cross(forward, glm::dvec3(to_world[1])), AnyPerpendicular(forward));
  camera.position_m = to_world[3];
  camera.forward = forward;
  camera.up = glm::cross(right, forward);
}

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr Bounds kNoBounds{glm::dvec3(kEndless), glm::dvec3(-kEndless)};

void Include(Bounds& bounds, glm::dvec3 point) {
  bounds = {glm::min(bounds.low_m, point), glm::max(bounds.high_m, point)};
}

// Whether points within `reach` of the origin stay in the scene's reach. False for NaN too.
bool StaysWithinReach(const glm::dmat4& m, double reach) {
  const glm::dvec3 stretch = glm::abs(m[0]) + glm::abs(m[1]) + glm::abs(m[2]);
  const glm::dvec3 farthest = stretch * reach + glm::abs(glm::dvec3(m[3]));
  return glm::all(glm::lessThanEqual(farthest, glm::dvec3(kMaxSceneReachM))) &&
         glm::all(glm::lessThanEqual(stretch, glm::dvec3(kMaxStretch)));
}

absl::Status OutOfReach(const char* kind, uint32_t id, const std::string& name) {
  return absl::InvalidArgumentError(absl::StrCat(kind, " ", id, " ", Quoted(name),
                                                 " reaches further than ", kMaxSceneReachM,
                                                 " m from the origin"));
}

absl::Status TooMany(uint64_t count, uint64_t limit, const char* what) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the scene comes to ", count, " ", what, "; the limit is ", limit));
}

}  // namespace

glm::dmat4 ToMatrix(const Transform& t) {
  const glm::dmat3 shear(1, 0, 0, t.shear.x, 1, 0, t.shear.y, t.shear.z, 1);
  glm::dmat4 m(glm::mat3_cast(t.rotation) * shear);
  for (int i = 0; i < 3; ++i) m[i] *= t.scale[i];
  m[3] = glm::dvec4(t.translation_m, 1);
  return m;
}

// Gram-Schmidt: the rotation is the orthonormal frame that the first two axes span.
Transform ToTransform(const glm::dmat4& matrix) {
  const glm::dmat3 m(matrix);
  const glm::dvec3 x = UnitOr(m[0], UnitOr(glm::cross(m[1], m[2]), AnyPerpendicular(m[1] + m[2])));
  const glm::dvec3 z =
      UnitOr(glm::cross(x, m[1]), UnitOr(m[2] - x * glm::dot(x, m[2]), AnyPerpendicular(x)));
  const glm::dmat3 frame(x, glm::cross(z, x), z);
  const glm::dmat3 upper = glm::transpose(frame) * m;
  const auto ratio = [](double a, double b) { return std::abs(b) > kNegligible ? a / b : 0; };
  return {.translation_m = matrix[3],
          .rotation = glm::normalize(glm::quat_cast(frame)),
          .scale = {upper[0][0], upper[1][1], upper[2][2]},
          .shear = {ratio(upper[1][0], upper[1][1]), ratio(upper[2][0], upper[2][2]),
                    ratio(upper[2][1], upper[2][2])}};
}

absl::flat_hash_map<uint32_t, Pose> NodePoses(const Scene& scene) {
  absl::flat_hash_map<uint32_t, Pose> poses;
  poses.reserve(scene.nodes.size() + 1);
  poses[0] = {};
  for (const Node& node : scene.nodes) {
    const Pose parent = poses.at(node.parent);
    poses[node.id] = {parent.to_world * ToMatrix(node.transform), parent.visible && !node.hidden};
  }
  return poses;
}

void Place(Scene& scene) {
  const auto poses = NodePoses(scene);
  scene.instances.clear();
  for (const Node& node : scene.nodes) {
    const Pose& pose = poses.at(node.id);
    if (node.mesh >= 0 && pose.visible) PlaceInstances(node, pose.to_world, scene.instances);
  }
  PlaceLights(poses, scene);
  for (Camera& camera : scene.cameras) {
    const auto pose = poses.find(camera.node);
    if (camera.node != 0 && pose != poses.end()) PlaceCamera(pose->second.to_world, camera);
  }
}

absl::Status PlaceWithinLimits(Scene& scene, const std::vector<Bounds>& meshes,
                               const SceneLimits& limits) {
  uint64_t instances = 0;
  for (const Node& node : scene.nodes) instances += node.placements ? node.placements->size() : 1;
  if (instances > limits.instances) {
    return TooMany(instances, limits.instances, "nodes and instances");
  }
  const auto poses = NodePoses(scene);
  for (const Node& node : scene.nodes) {
    const glm::dmat4& to_world = poses.at(node.id).to_world;
    const Bounds box = node.mesh >= 0 ? meshes[node.mesh] : Bounds{};
    const glm::dvec3 far = glm::max(glm::max(-box.low_m, box.high_m), 0.0);
    const double reach = std::max({far.x, far.y, far.z});
    bool within = StaysWithinReach(to_world, node.placements ? 0 : reach);
    for (size_t i = 0; within && node.placements && i < node.placements->size(); ++i) {
      within = StaysWithinReach(to_world * glm::dmat4((*node.placements)[i]), reach);
    }
    if (!within) return OutOfReach("node", node.id, node.name);
  }
  Place(scene);
  for (const Light& light : scene.lights) {
    if (glm::all(glm::lessThanEqual(glm::abs(light.position_m), glm::dvec3(kMaxSceneReachM)))) {
      continue;
    }
    return OutOfReach("light", light.id, light.name);
  }
  const uint64_t triangles = CountTriangles(scene);
  if (triangles > limits.placed_triangles) {
    return TooMany(triangles, limits.placed_triangles, "triangles with all instances");
  }
  return absl::OkStatus();
}

void ForEachChangedInstance(const Scene& from, const Scene& to,
                            absl::FunctionRef<void(const Instance*, const Instance*)> visit) {
  absl::flat_hash_map<uint64_t, const Instance*> left;
  for (const Instance& instance : from.instances) left[instance.id] = &instance;
  for (const Instance& instance : to.instances) {
    const auto old = left.extract(instance.id);
    if (old.empty() || *old.mapped() != instance) {
      visit(old.empty() ? nullptr : old.mapped(), &instance);
    }
  }
  for (const auto& [id, instance] : left) visit(instance, nullptr);
}

std::vector<Bounds> MeshBounds(const Scene& scene) {
  std::vector<Bounds> meshes(scene.meshes.size(), kNoBounds);
  for (size_t i = 0; i < meshes.size(); ++i) {
    for (const Primitive& primitive : scene.meshes[i]->primitives) {
      for (const glm::vec3 position : primitive.positions) Include(meshes[i], position);
    }
  }
  return meshes;
}

Bounds SceneBounds(const Scene& scene, const std::vector<Bounds>& meshes) {
  Bounds bounds = kNoBounds;
  for (const Instance& instance : scene.instances) {
    const Bounds& box = meshes[instance.mesh];
    if (box.low_m.x > box.high_m.x) continue;
    for (int corner = 0; corner < 8; ++corner) {
      const glm::bvec3 high(corner & 1, corner & 2, corner & 4);
      Include(bounds, instance.to_world * glm::dvec4(glm::mix(box.low_m, box.high_m, high), 1));
    }
  }
  return bounds.low_m.x > bounds.high_m.x ? Bounds{} : bounds;
}

uint64_t CountTriangles(const Scene& scene) {
  std::vector<uint64_t> meshes(scene.meshes.size());
  for (size_t i = 0; i < meshes.size(); ++i) {
    for (const Primitive& part : scene.meshes[i]->primitives) meshes[i] += part.indices.size() / 3;
  }
  uint64_t count = 0;
  for (const Instance& instance : scene.instances) count += meshes[instance.mesh];
  return count;
}

}  // namespace remora
