#include "proto/rig/rig.h"

#include <algorithm>

namespace remora {
namespace {

glm::mat4x3 BlendJoints(const Rig& rig, size_t vertex, const Deformation& deformation) {
  if (rig.influences == 0) return glm::mat4x3(1);
  glm::mat4x3 blend(0);
  for (size_t i = vertex * rig.influences; i < (vertex + 1) * rig.influences; ++i) {
    const bool has_matrix = rig.joints[i] < deformation.joints.size();
    blend += rig.weights[i] * (has_matrix ? deformation.joints[rig.joints[i]] : glm::mat4x3(1));
  }
  return blend;
}

std::vector<glm::vec3> BindPose(std::span<const glm::vec3> of_rig, std::span<const glm::vec3> own) {
  const std::span<const glm::vec3> bind = of_rig.empty() ? own : of_rig;
  return {bind.begin(), bind.end()};
}

}  // namespace

std::vector<glm::vec3> PosePositions(const Rig& rig, std::span<const glm::vec3> positions,
                                     const Deformation& deformation) {
  std::vector<glm::vec3> posed = BindPose(rig.positions, positions);
  const size_t targets = std::min(rig.morph_targets.size(), deformation.morph_weights.size());
  for (size_t target = 0; target < targets; ++target) {
    const float weight = deformation.morph_weights[target];
    if (weight == 0) continue;
    for (size_t i = 0; i < posed.size(); ++i) posed[i] += weight * rig.morph_targets[target][i];
  }
  for (size_t i = 0; i < posed.size(); ++i) {
    posed[i] = BlendJoints(rig, i, deformation) * glm::vec4(posed[i], 1);
  }
  return posed;
}

std::vector<glm::vec3> PoseNormals(const Rig& rig, std::span<const glm::vec3> normals,
                                   const Deformation& deformation) {
  std::vector<glm::vec3> posed = BindPose(rig.normals, normals);
  for (size_t i = 0; i < posed.size(); ++i) {
    const glm::mat4x3 m = BlendJoints(rig, i, deformation);
    const glm::mat3 cofactors(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    const glm::vec3 normal = cofactors * posed[i] * (dot(m[0], cofactors[0]) < 0 ? -1.f : 1.f);
    if (length(normal) > 0) posed[i] = normalize(normal);
  }
  return posed;
}

}  // namespace remora
