#include "tests/bench/public_mesh.h"

namespace remora::test {
namespace {

template <typename T>
const float* FloatsOf(const std::vector<T>& values) {
  return values.empty() ? nullptr : reinterpret_cast<const float*>(values.data());
}

}  // namespace

PublicMesh::PublicMesh(const Mesh& mesh, const char* material_name) {
  for (const Primitive& primitive : mesh.primitives) {
    parts_.push_back({.geometry = {.vertex_count = primitive.positions.size(),
                                   .positions_m = FloatsOf(primitive.positions),
                                   .normals = FloatsOf(primitive.normals),
                                   .index_count = primitive.indices.size(),
                                   .indices = primitive.indices.data()},
                      .material_name = material_name});
    if (primitive.rig == nullptr) continue;
    const Rig& rig = *primitive.rig;
    std::vector<const float*>& targets = morph_targets_.emplace_back();
    for (const std::vector<glm::vec3>& target : rig.morph_targets) {
      targets.push_back(FloatsOf(target));
    }
    rigs_.push_back({.influences = rig.influences,
                     .joints = rig.joints.data(),
                     .weights = rig.weights.data(),
                     .morph_targets = targets.data(),
                     .morph_target_count = targets.size(),
                     .bind_positions_m = FloatsOf(rig.positions),
                     .bind_normals = FloatsOf(rig.normals)});
    parts_.back().geometry.rig = &rigs_.back();
  }
}

RemoraEdit PublicMesh::Into(RemoraEdit edit) const {
  edit.parts = parts_.data();
  edit.part_count = parts_.size();
  return edit;
}

RemoraPose PublicPose(const Deformation& pose) {
  return {.joint_matrices = FloatsOf(pose.joints),
          .joint_count = pose.joints.size(),
          .morph_weights = FloatsOf(pose.morph_weights),
          .morph_weight_count = pose.morph_weights.size()};
}

}  // namespace remora::test
