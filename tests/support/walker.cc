#include "tests/support/walker.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <glm/gtc/matrix_transform.hpp>

#include "server/scene/shapes.h"

namespace remora::test {
namespace {

constexpr int kJointsPerLimb = 5;

// An upright tube. Its first joint is at `root_y`, and its chain runs towards `tip_y`.
struct Limb {
  float x;
  float root_y;
  float tip_y;
  float radius;
  float swing_rad;  // Of the first joint. The others bend by a share of it.
};

constexpr std::array<Limb, kWalkerJoints / kJointsPerLimb> kLimbs{
    {{0, 0.8f, 1.75f, 0.18f, 0.05f},
     {-0.1f, 0.95f, 0.02f, 0.09f, 0.45f},
     {0.1f, 0.95f, 0.02f, 0.09f, -0.45f},
     {-0.24f, 1.45f, 0.75f, 0.05f, -0.4f},
     {0.24f, 1.45f, 0.75f, 0.05f, 0.4f}}};

Primitive MakeLimb(int index, int material, int rings, int segments) {
  const Limb& limb = kLimbs[index];
  std::vector<glm::vec2> profile;
  for (int i = 0; i <= rings + 1; ++i) {
    const float t = static_cast<float>(i) / static_cast<float>(rings + 1);
    const float radius = limb.radius * std::pow(4 * t * (1 - t), 0.3f);
    profile.emplace_back(
        radius, std::lerp(std::min(limb.root_y, limb.tip_y), std::max(limb.root_y, limb.tip_y), t));
  }
  Primitive primitive = Lathe({limb.x, 0, 0}, profile, material, segments);
  Rig rig;
  rig.influences = 2;
  rig.morph_targets.resize(1);
  for (const glm::vec3 position : primitive.positions) {
    const float along = kJointsPerLimb * (position.y - limb.root_y) / (limb.tip_y - limb.root_y);
    const float between = std::clamp(along - 0.5f, 0.0f, kJointsPerLimb - 1.0f);
    const int joint = std::min(static_cast<int>(between), kJointsPerLimb - 2);
    const float share = between - static_cast<float>(joint);
    rig.joints.push_back(kJointsPerLimb * index + joint);
    rig.joints.push_back(kJointsPerLimb * index + joint + 1);
    rig.weights.insert(rig.weights.end(), {1 - share, share});
    rig.morph_targets[0].emplace_back(0.2f * (position.x - limb.x), 0, 0.2f * position.z);
  }
  primitive.rig = std::make_shared<Rig>(std::move(rig));
  return primitive;
}

}  // namespace

Mesh MakeWalker(int material, int rings, int segments) {
  Mesh mesh;
  for (int limb = 0; limb < std::ssize(kLimbs); ++limb) {
    mesh.primitives.push_back(MakeLimb(limb, material, rings, segments));
  }
  return mesh;
}

Deformation WalkerPose(double phase_rad) {
  const auto swing = static_cast<float>(std::sin(phase_rad));
  const auto bend = static_cast<float>(1 + std::cos(phase_rad)) / 4;
  Deformation pose{{}, {bend}};
  for (const Limb& limb : kLimbs) {
    glm::mat4 matrix(1);
    for (int joint = 0; joint < kJointsPerLimb; ++joint) {
      const float along = static_cast<float>(joint) / kJointsPerLimb;
      const glm::vec3 pivot(limb.x, std::lerp(limb.root_y, limb.tip_y, along), 0);
      const float angle = joint == 0 ? limb.swing_rad * swing : std::abs(limb.swing_rad) * bend;
      matrix = translate(rotate(translate(matrix, pivot), angle, glm::vec3(1, 0, 0)), -pivot);
      pose.joints.emplace_back(matrix);
    }
  }
  return pose;
}

Mesh Baked(Mesh mesh, const Deformation& pose) {
  for (Primitive& primitive : mesh.primitives) {
    const std::shared_ptr<const Rig> rig = std::move(primitive.rig);
    if (rig == nullptr) continue;
    primitive.positions = PosePositions(*rig, primitive.positions, pose);
    primitive.normals = PoseNormals(*rig, primitive.normals, pose);
  }
  return mesh;
}

}  // namespace remora::test
