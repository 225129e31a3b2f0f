#include "server/scene/hierarchy.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "server/scene/placement.h"
#include "server/scene/posing.h"

namespace remora {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr Bounds kNoBounds{glm::dvec3(kEndless), glm::dvec3(-kEndless)};

void Include(Bounds& bounds, glm::dvec3 point) {
  bounds = {glm::min(bounds.low_m, point), glm::max(bounds.high_m, point)};
}

void Reach(double& reach, const std::vector<glm::vec3>& points) {
  for (const glm::vec3 p : points) {
    reach = std::max<double>(reach, std::max({std::abs(p.x), std::abs(p.y), std::abs(p.z)}));
  }
}

// Works in the order of the instances' ids, which leaves their pages full.
void PlaceAllInstances(const NodePoses& poses, Scene& scene) {
  scene.instances.clear();
  scene.placed_triangles = 0;
  std::vector<std::pair<uint32_t, const Node*>> nodes;
  for (const Node& node : std::as_const(scene.nodes)) {
    if (node.mesh >= 0) nodes.emplace_back(node.id, &node);
  }
  std::ranges::sort(nodes);
  absl::flat_hash_map<uint32_t, const Node*> by_id;  // Filled when the first skin asks.
  const auto find = [&](uint32_t id) {
    if (by_id.empty()) {
      for (const Node& node : std::as_const(scene.nodes)) by_id[node.id] = &node;
    }
    return by_id.contains(id) ? by_id.at(id) : nullptr;
  };
  InstancePlacer placer(scene);
  for (const auto& [id, node] : nodes) {
    placer.Place(*node, poses.Of(*node), DeformationOf(*node, *scene.meshes[node->mesh], find));
  }
}

void PlaceAll(const NodePoses& poses, Scene& scene) {
  PlaceAllInstances(poses, scene);
  for (const auto& lights :
       {std::exchange(scene.lights, {}), std::exchange(scene.hidden_lights, {})}) {
    for (Light light : lights) PlaceLight(*poses.OfCarrier(light.node), light, scene);
  }
  for (Camera& camera : scene.cameras) {
    const Pose* pose = poses.OfCarrier(camera.node);
    if (camera.node != 0 && pose != nullptr) PlaceCamera(pose->to_world, camera);
  }
}

}  // namespace

NodePoses::NodePoses(const Scene& scene) {
  absl::flat_hash_set<uint32_t> wanted;
  for (const Node& node : scene.nodes) wanted.insert(node.parent);
  for (const Light& light : scene.lights) wanted.insert(light.node);
  for (const Light& light : scene.hidden_lights) wanted.insert(light.node);
  for (const Camera& camera : scene.cameras) wanted.insert(camera.node);
  carriers_.reserve(wanted.size());
  carriers_[0] = {};
  for (const Node& node : scene.nodes) {
    if (wanted.contains(node.id)) carriers_.insert_or_assign(node.id, Of(node));
  }
}

const Pose* NodePoses::OfCarrier(uint32_t id) const {
  const auto entry = carriers_.find(id);
  return entry == carriers_.end() ? nullptr : &entry->second;
}

void Place(Scene& scene) { PlaceAll(NodePoses(scene), scene); }

absl::Status PlaceWithinLimits(Scene& scene, const MeshExtents& meshes, const SceneLimits& limits) {
  uint64_t copies = 0;
  for (const Node& node : std::as_const(scene.nodes)) copies += CountCopies(node);
  if (absl::Status status = CheckCopies(copies, limits); !status.ok()) return status;
  const NodePoses poses(scene);
  for (const Node& node : std::as_const(scene.nodes)) {
    absl::Status status = CheckReach(node, poses.Of(node).to_world, nullptr, meshes);
    if (!status.ok()) return status;
  }
  PlaceAll(poses, scene);
  for (const Light& light : std::as_const(scene.lights)) {
    if (absl::Status status = CheckReach(light); !status.ok()) return status;
  }
  return absl::OkStatus();
}

void ForEachChangedInstance(const Scene& from, const Scene& to,
                            absl::FunctionRef<void(const Instance*, const Instance*)> visit) {
  ForEachDifference(
      from.instances, to.instances,
      [&](uint64_t, const Instance* before, const Instance* after) { visit(before, after); });
}

MeshExtent ExtentOf(const Mesh& mesh) {
  MeshExtent extent{.box = kNoBounds};
  for (const Primitive& primitive : mesh.primitives) {
    for (const glm::vec3 position : primitive.positions) Include(extent.box, position);
    extent.triangles += primitive.indices.size() / 3;
    if (primitive.rig == nullptr) continue;
    const Rig& rig = *primitive.rig;
    Reach(extent.bind_reach_m, rig.positions.empty() ? primitive.positions : rig.positions);
    for (const auto& offsets : rig.morph_targets) Reach(extent.morph_reach_m, offsets);
    extent.posed_points += primitive.positions.size() * (1 + rig.morph_targets.size());
    for (const uint32_t joint : rig.joints) extent.joints = std::max(extent.joints, joint + 1);
    extent.morph_targets = std::max<uint32_t>(extent.morph_targets, rig.morph_targets.size());
  }
  return extent;
}

MeshExtents MeasureMeshes(const Scene& scene) {
  MeshExtents extents;
  for (const auto& mesh : scene.meshes) extents.push_back(ExtentOf(*mesh));
  return extents;
}

// Each axis of the box adds its least and its most, which finds the corners without a search.
Bounds Transformed(const Bounds& box, const glm::dmat4& transform) {
  std::array<Bounds, 3> along;
  for (int axis = 0; axis < 3; ++axis) {
    const glm::dvec3 a = transform[axis] * box.low_m[axis];
    const glm::dvec3 b = transform[axis] * box.high_m[axis];
    along[axis] = {glm::min(a, b), glm::max(a, b)};
  }
  const glm::dvec3 origin_m = transform[3];
  return {(along[0].low_m + along[1].low_m) + (along[2].low_m + origin_m),
          (along[0].high_m + along[1].high_m) + (along[2].high_m + origin_m)};
}

Bounds SceneBounds(const Scene& scene, const MeshExtents& meshes) {
  Bounds bounds = kNoBounds;
  for (const Instance& instance : scene.instances) {
    const Bounds& box = meshes[instance.mesh].box;
    if (box.low_m.x > box.high_m.x) continue;
    const Bounds placed = Transformed(box, instance.to_world);
    Include(bounds, placed.low_m);
    Include(bounds, placed.high_m);
  }
  return bounds.low_m.x > bounds.high_m.x ? Bounds{} : bounds;
}

}  // namespace remora
