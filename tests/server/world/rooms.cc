#include "tests/server/world/rooms.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace remora::test {
namespace {

// The inside of a room from x0 to x1, open at x = 0.
std::vector<Primitive> OpenRoom(float x0, float x1, int material) {
  const vec3 low(x0, 0, -2);
  const vec3 x(x1 - x0, 0, 0);
  const vec3 y(0, 3, 0);
  const vec3 z(0, 0, 4);
  return {Quad(low, z, x, material), Quad(low + y, x, z, material), Quad(low, x, y, material),
          Quad(low + z, y, x, material),
          x0 < 0 ? Quad(low, y, z, material) : Quad(low + x, z, y, material)};
}

}  // namespace

WorldOptions SmallWorld(float settled_error) {
  WorldOptions options;
  options.backend = BestBackend();
  options.cells = 1 << 16;
  options.settled_error = settled_error;
  options.seed = GTEST_FLAG_GET(random_seed);
  return options;
}

Scene GlowingBox(vec3 nits, vec3 albedo) {
  Scene scene;
  AddObject(scene, "Box",
            {Inverted(Box(vec3(-1), vec3(1), AddMaterial(scene, "Glow", albedo, nits)))});
  return scene;
}

std::vector<Spot> GlowingBoxSpots() {
  return {{{0, -1, 0}, {0, 1, 0}}, {{1, 0.99, -0.99}, {-1, 0, 0}}, {{0.3, 0.5, -1}, {0, 0, 1}}};
}

TwoRooms::TwoRooms(const Transform& transform) : to_world(ToMatrix(transform)) {
  const int glow = AddMaterial(scene, "Glow", vec3(0.5f), vec3(100));
  const int matte = AddMaterial(scene, "Matte", vec3(0.5f));
  const uint32_t root = AddObject(scene, "Root", OpenRoom(-4, 0, glow), transform);
  AddObject(scene, "Dark", OpenRoom(0, 12, matte), {}, root);
  const vec3 y(0, 3.2f, 0);
  const vec3 z(0, 0, 4.2f);
  AddObject(scene, "Partition",
            {Quad({-0.01f, -0.1f, -2.1f}, z, y, glow), Quad({0.01f, -0.1f, -2.1f}, y, z, matte)},
            {}, root);
}

dvec3 TwoRooms::Placed(dvec3 position_m) const { return to_world * glm::dvec4(position_m, 1); }

std::vector<Spot> TwoRooms::Spots(bool bright, int count) const {
  std::mt19937 random(count);
  const auto unit = [&] { return std::uniform_real_distribution()(random); };
  const auto near_an_end = [&] { return std::clamp(1.1 * unit() - 0.05, 0.002, 0.998); };
  const double side = bright ? -1 : 1;
  std::vector<Spot> spots;
  for (int i = 0; i < count; ++i) {
    dvec3 p(side * (0.013 + 0.6 * std::pow(unit(), 3)), 3 * near_an_end(), 4 * near_an_end() - 2);
    dvec3 n(0);
    switch (i % 5) {
      case 0:
        p.x = side * 0.01, n.x = side;
        break;
      case 1:
        p.y = 0, n.y = 1;
        break;
      case 2:
        p.y = 3, n.y = -1;
        break;
      case 3:
        p.z = -2, n.z = 1;
        break;
      default:
        p.z = 2, n.z = -1;
    }
    spots.push_back({Placed(p), normalize(glm::dmat3(to_world) * n)});
  }
  return spots;
}

float Brightest(const std::vector<vec3>& lux) {
  float most = 0;
  for (const vec3 v : lux) most = std::max({most, v.x, v.y, v.z});
  return most;
}

float WorstError(const std::vector<vec3>& lux, vec3 expected) {
  std::vector<vec3> errors = lux;
  for (vec3& v : errors) v = abs(v / expected - 1.0f);
  return Brightest(errors);
}

}  // namespace remora::test
