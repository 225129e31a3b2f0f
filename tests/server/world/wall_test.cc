// No light through walls, however they lie on the lattice.

#include <random>

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

// Upright and square, turned about y by 45 degrees and by any angle, and then turned every way.
Transform RandomPose(int seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> any;
  Transform pose;
  if (seed == 0) return pose;
  pose.translation_m = {300 + any(random), any(random), -200 + any(random)};
  pose.scale.z = seed % 2 == 0 ? 1 : -1;
  const double angle = seed == 1 ? kPiF / 4 : any(random);
  pose.rotation = seed < 4
                      ? glm::angleAxis(angle, dvec3(0, 1, 0))
                      : normalize(glm::dquat{any(random), any(random), any(random), any(random)});
  return pose;
}

class Walls : public testing::TestWithParam<int> {};

TEST_P(Walls, KeepTheDarkRoomDarkAndTheBrightRoomBrightOnEveryLevel) {
  const TwoRooms rooms(RandomPose(GetParam()));
  for (const float footprint_m : {0.0f, 0.25f, 0.5f}) {
    std::vector<Spot> bright = rooms.Spots(true, 150);
    std::vector<Spot> dark = rooms.Spots(false, 150);
    for (Spot& spot : bright) spot.footprint_m = footprint_m;
    for (Spot& spot : dark) spot.footprint_m = footprint_m;
    LitWorld lit(rooms.scene, SmallWorld(0.024f));
    lit.world().SetInterest(1, {{}, bright});
    lit.world().SetInterest(2, {{}, dark});
    ASSERT_TRUE(lit.Settle());
    for (const Spot& spot : dark) EXPECT_TRUE(lit.Read(spot).found) << footprint_m;
    EXPECT_LE(Brightest(lit.Read(dark)), 0.01 * TwoRooms::kBrightLux) << footprint_m;
    const std::vector<vec3> lux = lit.Read(bright);
    const vec3 truth(TwoRooms::kBrightLux);
    EXPECT_LE(Compare(lux, std::vector(lux.size(), truth)).median, 3) << footprint_m;
    // Five standard errors: the worst of thousands of readings, some of a single cell.
    EXPECT_LE(WorstError(lux, truth), 0.12) << footprint_m;
  }
}

INSTANTIATE_TEST_SUITE_P(Poses, Walls, testing::Range(0, 8));

class FarWalls : public testing::TestWithParam<int> {};

// Most of the level is at the origin, so the lattice's origin is too.
TEST_P(FarWalls, AreAsTightFourKilometresFromTheOrigin) {
  Transform pose = RandomPose(GetParam());
  pose.translation_m += dvec3(4000, 100, -4000);
  TwoRooms rooms(pose);
  rooms.scene.sky.radiance_nits = vec3(1e4f);
  for (int i = 0; i < 16; ++i) AddObject(rooms.scene, "Near", {Box(vec3(0), vec3(1), 0)});
  const std::vector<Spot> bright = rooms.Spots(true, 150);
  const std::vector<Spot> dark = rooms.Spots(false, 150);
  LitWorld lit(rooms.scene, SmallWorld(0.024f));
  ASSERT_LT(length(lit.world().lattice().origin_m), 100);
  lit.world().SetInterest(1, {{}, bright});
  lit.world().SetInterest(2, {{}, dark});
  ASSERT_TRUE(lit.Settle());
  for (const Spot& spot : dark) EXPECT_LT(lit.Read(spot).level, 1);
  EXPECT_LE(Brightest(lit.Read(dark)), 0.01 * TwoRooms::kBrightLux);
  const std::vector<vec3> lux = lit.Read(bright);
  const vec3 truth(TwoRooms::kBrightLux);
  EXPECT_LE(Compare(lux, std::vector(lux.size(), truth)).median, 3);
  EXPECT_LE(WorstError(lux, truth), 0.12);
}

INSTANTIATE_TEST_SUITE_P(Poses, FarWalls, testing::Range(0, 6));

TEST(WallsInTheAir, KeepTheDarkRoomDark) {
  const TwoRooms rooms(RandomPose(5));
  std::vector<Spot> bright;
  std::vector<Spot> dark;
  for (int i = 0; i < 30; ++i) {
    const dvec3 at(0.05 + 0.01 * i, 0.05 + 0.1 * i, i * 7 % 30 * 0.13 - 1.95);
    dark.push_back({rooms.Placed(at)});
    bright.push_back({rooms.Placed(at * dvec3(-1, 1, 1))});
  }
  LitWorld lit(rooms.scene, SmallWorld(0.03f));
  lit.world().SetInterest(1, {{}, bright});
  lit.world().SetInterest(2, {{}, dark});
  ASSERT_TRUE(lit.Settle());
  for (size_t i = 0; i < dark.size(); ++i) {
    EXPECT_LE(lit.Read(dark[i], {0, 1, 0}).irradiance.x, 0.01 * TwoRooms::kBrightLux) << i;
    EXPECT_NEAR(lit.Read(bright[i], {0, 1, 0}).irradiance.x / TwoRooms::kBrightLux, 1, 0.12) << i;
  }
}

TEST(WallsAroundAHut, KeepTheDaylightOutOfItsCorners) {
  Scene scene;
  scene.sky.radiance_nits = vec3(1000);
  const int grey = AddMaterial(scene, "Grey", vec3(0.5f));
  AddObject(scene, "Ground", {Quad({-9, 0, -9}, {0, 0, 18}, {18, 0, 0}, grey)});
  Transform turned;
  turned.rotation = glm::angleAxis(0.6, dvec3(0, 1, 0));
  AddObject(scene, "Hut", {Box({-2, -1, -2}, {2, 3, 2}, grey)}, turned);  // Walls of no thickness.
  std::vector<Spot> inside;
  std::vector<Spot> outside;
  for (int i = 0; i < 64; ++i) {
    const dvec3 corner(i % 2 == 0 ? 1 : -1, 0, i % 4 < 2 ? 1 : -1);
    const float footprint_m = 0.0625f * static_cast<float>(1 << (i / 4 % 4));
    const double gap = 0.01 + 0.002 * i;
    inside.push_back({turned.rotation * (corner * (2 - gap)), {0, 1, 0}, footprint_m});
    outside.push_back({turned.rotation * (corner * (2 + gap)), {0, 1, 0}, footprint_m});
  }
  LitWorld lit(scene, SmallWorld(0.05f));
  lit.world().SetInterest(1, {{}, inside});
  lit.world().SetInterest(2, {{}, outside});
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(Brightest(lit.Read(inside)), 0.01 * 1000 * kPiF);
  EXPECT_LT(WorstError(lit.Read(outside), vec3(850 * kPiF)), 0.25);
}

// The outside of each wall faces the same way as the points, and lies within the filter's reach.
TEST(WallsBehindASurface, KeepItsLightFromAPointInTheRoomBeyond) {
  for (const float thickness_m : {0.0f, 0.02f, 0.1f}) {
    Scene scene;
    scene.sky.radiance_nits = vec3(1000);
    const int grey = AddMaterial(scene, "Grey", vec3(0.5f));
    const Transform pose = RandomPose(thickness_m > 0.05f ? 5 : 2);
    const uint32_t room = AddObject(scene, "Room", {Inverted(Box(vec3(-1), vec3(1), grey))}, pose);
    if (thickness_m > 0) {
      AddObject(scene, "Shell", {Box(vec3(-1 - thickness_m), vec3(1 + thickness_m), grey)}, {},
                room);
    }
    const glm::dmat4 to_world = ToMatrix(pose);
    std::vector<Spot> inside;
    std::vector<Spot> outside;
    for (int i = 0; i < 18; ++i) {
      dvec3 way(0);
      way[i % 3] = i % 2 == 0 ? 1 : -1;
      const dvec3 along = (1.0 - abs(way)) * dvec3(0.08 * i - 0.7, 0.5 - 0.06 * i, 0.04 * i);
      const auto spot = [&](double distance_m) {
        return Spot{to_world * glm::dvec4(along + way * distance_m, 1), glm::dmat3(to_world) * way};
      };
      inside.push_back(spot(0.96 - 0.015 * i));
      outside.push_back(spot(1 + thickness_m));
    }
    LitWorld lit(scene, SmallWorld(0.05f));
    lit.world().SetInterest(1, {{}, inside});
    lit.world().SetInterest(2, {{}, outside});
    ASSERT_TRUE(lit.Settle());
    for (const Spot& spot : inside) EXPECT_TRUE(lit.Read(spot).found) << thickness_m;
    EXPECT_LT(Brightest(lit.Read(inside)), 1) << thickness_m;
    EXPECT_LT(WorstError(lit.Read(outside), vec3(1000 * kPiF)), 0.05) << thickness_m;
  }
}

class Attics : public testing::TestWithParam<float> {};

// The roof passes through the ground at an acute angle, and the gables through both.
TEST_P(Attics, AreBlackInTheSun) {
  Scene scene;
  scene.sky.radiance_nits = vec3(5000);
  AddSun(scene, "Sun", normalize(vec3(0.2f, -1, -0.3f)), 1e5f);
  const int grey = AddMaterial(scene, "Grey", vec3(0.5f));
  const float ridge = GetParam();
  Transform turned;
  turned.rotation = glm::angleAxis(0.25, dvec3(0, 1, 0));
  AddObject(scene, "Attic",
            {Quad({-30, 0, -30}, {0, 0, 60}, {60, 0, 0}, grey),
             Quad({0, ridge, -2}, vec3(-2, -ridge, 0) * 1.02f, {0, 0, 4}, grey),
             Quad({0, ridge, -2}, {0, 0, 4}, vec3(2, -ridge, 0) * 1.02f, grey),
             Quad({-3, -1, -1.9f}, {6, 0, 0}, {0, 7, 0}, grey),
             Quad({-3, -1, 1.9f}, {6, 0, 0}, {0, 7, 0}, grey)},
            turned);
  std::vector<Spot> spots;
  for (int i = 0; i < 10; ++i) {
    spots.push_back({turned.rotation * dvec3(0.42 * i - 1.9, 0, 0.35 * i - 1.6), {0, 1, 0}});
  }
  LitWorld lit(scene, SmallWorld());
  lit.world().SetInterest(1, {{}, spots});
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(Brightest(lit.Read(spots)), 0.01);
}

INSTANTIATE_TEST_SUITE_P(Ridges, Attics, testing::Values(0.5f, 2.0f, 5.0f));

}  // namespace
}  // namespace remora::test
