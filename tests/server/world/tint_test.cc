// In the air, colour has a direction.
#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

constexpr vec3 kRed{100, 0, 0};
constexpr vec3 kBlue{0, 0, 100};
const Spot kMidAir{dvec3(0), vec3(0)};

// A black plane 2 m from the origin glows at it along `axis`. The sky fills the other half.
Scene TwoHalves(vec3 axis, vec3 plane_nits, vec3 sky_nits) {
  Scene scene;
  const vec3 u = 1000.0f * normalize(cross(axis, vec3(1, 2, 4)));
  const vec3 v = cross(axis, u);
  const int glow = AddMaterial(scene, "Glow", vec3(0), plane_nits);
  AddObject(scene, "Plane", {Quad(-2.0f * axis - (u + v) / 2.0f, u, v, glow)});
  scene.sky.radiance_nits = sky_nits;
  return scene;
}

void SettleMidAir(LitWorld& lit) {
  lit.world().SetInterest(1, {{}, {kMidAir}});
  ASSERT_TRUE(lit.Settle());
}

// A half of the sphere gives pi L (1 + cos) / 2, which L1 holds exactly.
void ExpectHalves(const LitWorld& lit, vec3 axis, vec3 plane_nits, vec3 sky_nits) {
  const vec3 most = kPiF * max(plane_nits, sky_nits);
  for (const vec3 normal : {axis, -axis, vec3(1, 0, 0), vec3(0, -1, 0), vec3(0, 0.6f, 0.8f)}) {
    const vec3 expected = kPiF * mix(plane_nits, sky_nits, (1 + dot(normal, axis)) / 2);
    const vec3 error = abs(lit.Read(kMidAir, normal).irradiance - expected);
    EXPECT_LT(max(error.x, max(error.y, error.z)), 0.05f * max(most.x, max(most.y, most.z)));
  }
}

TEST(Tint, FollowsAnyAxisAndColours) {
  const std::array<std::array<vec3, 3>, 4> cases = {{
      {vec3(0, 1, 0), kRed, kBlue},
      {vec3(-1, 0, 0), vec3(0, 100, 0), vec3(100, 0, 100)},
      {vec3(0, 0, 1), vec3(2e4f, 1.5e4f, 5e3f), vec3(3e3f, 5e3f, 9e3f)},
      {normalize(vec3(1, -1, 1)), vec3(0, 0.2f, 0.2f), vec3(0.3f, 0.1f, 0)},
  }};
  for (const auto& [axis, plane_nits, sky_nits] : cases) {
    SCOPED_TRACE(plane_nits.y);
    LitWorld lit(TwoHalves(axis, plane_nits, sky_nits), SmallWorld());
    SettleMidAir(lit);
    ExpectHalves(lit, axis, plane_nits, sky_nits);
  }
}

TEST(Tint, KeepsApartTheLightsThatOnePathSamples) {
  Scene scene;
  Light& sun = AddSun(scene, "Sun", {0, -1, 0}, 100);
  sun.color = {0, 0, 1};
  sun.baked = true;
  Light& lamp = AddPointLight(scene, "Lamp", {100, 0, 0}, 1e6f);
  lamp.color = {1, 0, 0};
  lamp.baked = true;
  LitWorld lit(scene, SmallWorld());
  SettleMidAir(lit);
  // L1 gives 3/4 of a distant light to a normal that faces it, and 1/4 to one across it.
  const vec3 up = lit.Read(kMidAir, {0, 1, 0}).irradiance;
  EXPECT_LT(length(up - vec3(25, 0, 75)), 3);
  EXPECT_LT(length(lit.Read(kMidAir, {1, 0, 0}).irradiance - vec3(75, 0, 25)), 3);
  EXPECT_LT(length(lit.Read(kMidAir, {0, -1, 0}).irradiance - vec3(25, 0, 0)), 3);
}

TEST(Tint, LightOfOneHueHasNone) {
  LitWorld lit(TwoHalves({0, 1, 0}, {100, 50, 10}, {10, 5, 1}), SmallWorld());
  SettleMidAir(lit);
  EXPECT_TRUE(lit.Read(kMidAir, {0, 1, 0}).found);
  EXPECT_TRUE(lit.tints().empty());
}

TEST(Tint, FollowsAnEditThatKeepsTheMean) {
  const vec3 up(0, 1, 0);
  const vec3 yellow(100, 100, 0);
  Scene scene = TwoHalves(up, yellow, kBlue);
  LitWorld lit(scene, SmallWorld());
  SettleMidAir(lit);
  scene.materials.Mutable(0).emission_nits = kBlue;
  scene.sky.radiance_nits = yellow;
  lit.Edit(scene);
  ASSERT_TRUE(lit.Settle());
  ExpectHalves(lit, up, kBlue, yellow);
}

TEST(Tint, IsRestoredAndThenFades) {
  const vec3 up(0, 1, 0);
  Scene scene = TwoHalves(up, kRed, kBlue);
  LitWorld first(scene, SmallWorld());
  SettleMidAir(first);
  std::vector<KeyedCell> saved;
  for (const auto& [key, cell] : first.tints()) saved.push_back({key, cell});
  for (const auto& [key, cell] : first.cells()) saved.push_back({key, cell});
  LitWorld second(scene, SmallWorld());
  ASSERT_TRUE(second.world().Restore(saved).ok());
  scene.sky.radiance_nits = kRed / 2.0f;
  second.Edit(scene);
  SettleMidAir(second);
  // It must tell the clients that hold them.
  EXPECT_FALSE(second.tints().empty());
  for (const auto& [key, cell] : second.tints()) EXPECT_EQ(cell.light, uvec3(0));
}

TEST(Tint, GoesWithItsAirCell) {
  WorldOptions options = SmallWorld(0.1f);
  options.cells = 1024;
  LitWorld lit(TwoHalves({0, 1, 0}, kRed, kBlue), options);
  for (int step = 0; step < 12; ++step) {
    lit.world().SetInterest(1, {{{dvec3(30 * step, 0, 0)}}, {}});
    for (int tick = 0; tick < 4; ++tick) lit.Tick();
  }
  EXPECT_GT(lit.world().stats().evictions, 0u);
  EXPECT_FALSE(lit.tints().empty());
  for (const auto& [key, cell] : lit.tints()) ASSERT_TRUE(lit.cells().contains(AirKeyOf(key)));
}

}  // namespace
}  // namespace remora::test
