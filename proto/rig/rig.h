// Skinning and morph targets, as Rig in scene.proto defines them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <glm/glm.hpp>

namespace remora {

// How the vertices of a primitive follow a pose. All its numbers are finite.
struct Rig {
  // The bind pose. Each is empty where the primitive's own array is that.
  std::vector<glm::vec3> positions;
  std::vector<glm::vec3> normals;
  uint32_t influences = 0;                            // Joints for each vertex.
  std::vector<uint16_t> joints;                       // `influences` for each vertex.
  std::vector<float> weights;                         // As many. A vertex's add up to 1.
  std::vector<std::vector<glm::vec3>> morph_targets;  // Each has an offset for each vertex.
};

// A pose. A joint that it lacks stays where it is, and a morph target that it lacks has no weight.
struct Deformation {
  std::vector<glm::mat4x3> joints;  // From the bind pose to the instance's space.
  std::vector<float> morph_weights;

  bool operator==(const Deformation&) const = default;
};

// Each takes the primitive's own array, and returns it posed. Morph targets leave normals alone.
std::vector<glm::vec3> PosePositions(const Rig& rig, std::span<const glm::vec3> positions,
                                     const Deformation& deformation);
std::vector<glm::vec3> PoseNormals(const Rig& rig, std::span<const glm::vec3> normals,
                                   const Deformation& deformation);

}  // namespace remora
