// Rooms whose reflections are known in closed form: their walls are black, and glow.
#pragma once

#include <array>
#include <string>

#include "server/scene/shapes.h"
#include "shaders/maths.h"

namespace remora::test {

struct GlowingRoom {
  vec3 low_m;
  vec3 high_m;
  // Of the walls that face +x, -x, +y, -y, +z and -z.
  std::array<vec3, 6> nits = {vec3(100, 10, 10), vec3(10, 100, 10), vec3(5),
                              vec3(40),          vec3(10, 10, 100), vec3(90, 90, 10)};

  // Each wall has a material of its own, in that order.
  void AddTo(Scene& scene, const std::string& name, const Transform& transform = {}) const {
    std::vector<Primitive> walls;
    for (int wall = 0; wall < 6; ++wall) {
      const int axis = wall / 2;
      vec3 corner = low_m;
      vec3 u(0);
      vec3 v(0);
      if (wall % 2 == 1) corner[axis] = high_m[axis];
      u[(axis + 1) % 3] = (high_m - low_m)[(axis + 1) % 3];
      v[(axis + 2) % 3] = (high_m - low_m)[(axis + 2) % 3];
      if (wall % 2 == 1) std::swap(u, v);
      const int material = AddMaterial(scene, name + std::to_string(wall), vec3(0), nits[wall]);
      walls.push_back(Quad(corner, u, v, material));
    }
    AddObject(scene, name, walls, transform);
  }

  // A point of a wall, at shares of the room's sides.
  [[nodiscard]] vec3 PointOf(int wall, vec3 shares) const {
    shares[wall / 2] = static_cast<float>(wall % 2);
    return mix(low_m, high_m, shares);
  }
};

// The sum of the channels' errors, over the sum of the true ones.
inline float ErrorOf(vec3 measured, vec3 truth) {
  return dot(abs(measured - truth), vec3(1)) / dot(truth, vec3(1));
}

}  // namespace remora::test
