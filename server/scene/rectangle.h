// How a rectangular light lies in its plane.
#pragma once

#include "server/scene/scene.h"

namespace remora {

// The unit vector along its height. Where `up` is along `direction`, -z stands in for it, and then
// +y, so that a panel which is only told to face down has its width along x.
inline glm::vec3 HeightAxisOf(const Light& light) {
  constexpr double kLeastSine = 1e-4;  // Smaller lets rounding turn the panel.
  const glm::dvec3 normal = glm::normalize(glm::dvec3(light.direction));
  glm::dvec3 across{0};
  for (const glm::dvec3 up : {glm::dvec3(light.up), {0, 0, -1}, {0, 1, 0}}) {
    across = up - normal * glm::dot(up, normal);
    if (glm::length(across) > kLeastSine) break;
  }
  return glm::normalize(across);
}

}  // namespace remora
