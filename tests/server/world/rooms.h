// Small scenes whose light is known in closed form.
#pragma once

#include <numbers>
#include <vector>

#include "server/scene/hierarchy.h"
#include "server/scene/shapes.h"
#include "tests/support/accuracy.h"
#include "tests/support/lit_world.h"

namespace remora::test {

inline constexpr float kPiF = std::numbers::pi_v<float>;

WorldOptions SmallWorld(float settled_error = 0.01f);

// A closed box of 2 m whose walls emit: all of it receives pi x nits / (1 - albedo).
Scene GlowingBox(vec3 nits, vec3 albedo);
std::vector<Spot> GlowingBoxSpots();

// A room of 4 x 3 x 4 m that glows, and a dark one of 12 m behind a partition 2 cm thick. Floor,
// walls and ceiling run on under the partition. All of it stands under the node "Root".
struct TwoRooms {
  static constexpr float kBrightLux = 200 * kPiF;

  explicit TwoRooms(const Transform& transform = {});

  // Points on one room's surfaces, most of them close to the partition and many in its corners.
  [[nodiscard]] std::vector<Spot> Spots(bool bright, int count) const;
  [[nodiscard]] dvec3 Placed(dvec3 position_m) const;

  Scene scene;
  glm::dmat4 to_world;
};

// Of any channel of any point.
float Brightest(const std::vector<vec3>& lux);
// The largest relative difference from `expected` in any channel of any point.
float WorstError(const std::vector<vec3>& lux, vec3 expected);

}  // namespace remora::test
