#include "client/preview/poser.h"

#include <glm/gtc/type_ptr.hpp>

namespace remora::preview {
namespace {

std::vector<vec3> VectorsFrom(const float* numbers, size_t count) {
  std::vector<vec3> vectors(numbers == nullptr ? 0 : count);
  for (size_t i = 0; i < vectors.size(); ++i) vectors[i] = glm::make_vec3(numbers + 3 * i);
  return vectors;
}

Deformation DeformationOf(const RemoraPose& pose) {
  Deformation deformation;
  deformation.morph_weights.assign(pose.morph_weights,
                                   pose.morph_weights + pose.morph_weight_count);
  for (size_t i = 0; i < pose.joint_count; ++i) {
    deformation.joints.push_back(glm::make_mat4x3(pose.joint_matrices + 12 * i));
  }
  return deformation;
}

std::shared_ptr<const Geometry> Deform(const Geometry& from, const Deformation& deformation) {
  // The rig has the whole bind pose.
  const std::vector<vec3> positions = PosePositions(*from.rig, {}, deformation);
  const std::vector<vec3> normals = PoseNormals(*from.rig, {}, deformation);
  auto posed = std::make_shared<Geometry>(
      Geometry{.vertices = from.vertices, .indices = from.indices, .colored = from.colored});
  if (!positions.empty()) posed->low = posed->high = positions[0];
  for (size_t i = 0; i < positions.size(); ++i) {
    posed->vertices[i].position = positions[i];
    if (!normals.empty()) posed->vertices[i].normal = normals[i];
    posed->low = min(posed->low, positions[i]);
    posed->high = max(posed->high, positions[i]);
  }
  return posed;
}

}  // namespace

std::shared_ptr<const Rig> DecodeRig(const RemoraGeometry& geometry) {
  if (geometry.rig == nullptr) return nullptr;
  const RemoraRig& from = *geometry.rig;
  const auto bind_pose = [&](const float* bound, const float* own) {
    return VectorsFrom(bound != nullptr ? bound : own, geometry.vertex_count);
  };
  auto rig = std::make_shared<Rig>();
  rig->positions = bind_pose(from.bind_positions_m, geometry.positions_m);
  rig->normals = bind_pose(from.bind_normals, geometry.normals);
  rig->influences = from.influences;
  rig->joints.assign(from.joints, from.joints + from.influences * geometry.vertex_count);
  rig->weights.assign(from.weights, from.weights + from.influences * geometry.vertex_count);
  for (const float* offsets : std::span(from.morph_targets, from.morph_target_count)) {
    rig->morph_targets.push_back(VectorsFrom(offsets, geometry.vertex_count));
  }
  return rig;
}

std::shared_ptr<const Geometry> Poser::Pose(const std::shared_ptr<const Geometry>& geometry,
                                            const RemoraSceneNode& node) {
  if (geometry->rig == nullptr || node.values.pose == nullptr) return geometry;
  const Results::key_type key{node.id, geometry};
  present_.insert(last_.extract(key));
  Posed& posed = present_[key];
  Deformation deformation = DeformationOf(*node.values.pose);
  if (posed.geometry == nullptr || posed.deformation != deformation) {
    posed.geometry = Deform(*geometry, deformation);
    posed.deformation = std::move(deformation);
  }
  return posed.geometry;
}

}  // namespace remora::preview
