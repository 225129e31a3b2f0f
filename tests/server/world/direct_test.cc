// World::MeasureDirect, against closed forms.

#include <gtest/gtest.h>

#include <random>

#include "tests/server/world/flat.h"
#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

constexpr vec3 kUpwards{0, 1, 0};

class Direct : public testing::Test {
 protected:
  Direct() { AddSheet(0, AddMaterial(scene_, "Grey", vec3(0.5f))); }

  // 20 m square, around the y axis.
  void AddSheet(float height_m, int material) {
    AddObject(scene_, "Sheet", {Quad({-10, height_m, -10}, {0, 0, 20}, {20, 0, 0}, material)});
  }

  void AddVeil(float height_m, AlphaMode mode, float alpha, float transmission) {
    Material material;
    material.alpha_mode = mode;
    material.base_color.a = alpha;
    material.transmission = transmission;
    scene_.materials.push_back(material);
    AddSheet(height_m, static_cast<int>(scene_.materials.size()) - 1);
  }

  std::vector<vec3> Measure(const std::vector<Spot>& points) {
    LitWorld lit(scene_, SmallWorld());
    std::vector<vec3> lux = lit.world().MeasureDirect(points).value();
    rays_ = lit.world().stats().rays;
    return lux;
  }
  float AtOrigin(vec3 normal = kUpwards) { return Measure({{dvec3(0), normal}})[0].x; }

  // Adds lamps 2 m above the floor, and returns the lux that they give its middle.
  double AddLamps(int count, double spread_m, float range_m) {
    std::mt19937 random(count);
    std::uniform_real_distribution<double> unit;
    double lux = 0;
    for (int i = 0; i < count; ++i) {
      const dvec3 at{spread_m * (unit(random) - 0.5), 2, spread_m * (unit(random) - 0.5)};
      const double candela = 10 + 90 * unit(random);
      AddPointLight(scene_, "Lamp", at, static_cast<float>(candela)).range_m = range_m;
      const double window = range_m > 0 ? std::max(1 - std::pow(length(at) / range_m, 4), 0.0) : 1;
      lux += window * candela * at.y / std::pow(length(at), 3);
    }
    return lux;
  }

  Scene scene_;
  uint64_t rays_ = 0;
};

TEST_F(Direct, SumsSunsAndLampsAndLeavesOutWhatTheCacheHolds) {
  scene_.sky.radiance_nits = vec3(1000);
  AddSun(scene_, "Sun", {0.6f, -0.8f, 0}, 1000).color = {1, 0.5f, 0};
  AddPointLight(scene_, "Lamp", {3, 4, 0}, 2500);
  AddPointLight(scene_, "Baked", {0, 1, 0}, 2500).baked = true;
  EXPECT_LT(
      WorstError(Measure({{dvec3(0), kUpwards}, {dvec3(0), 7.0f * kUpwards}}), {880, 480, 80}),
      1e-4);
  EXPECT_NEAR(AtOrigin(vec3(0)), (1000 + 100) / 4.0, 0.01);
  EXPECT_EQ(AtOrigin(-kUpwards), 0);
}

TEST_F(Direct, NeedsNeitherLightsNorPoints) {
  EXPECT_EQ(AtOrigin(), 0);
  EXPECT_TRUE(Measure({}).empty());
}

TEST_F(Direct, ASpotLightHasItsConeAndItsRange) {
  Light& light = AddPointLight(scene_, "Spot", {0, 4, 0}, 1600);
  light.type = LightType::kSpot;
  light.direction = -kUpwards;
  light.inner_cone_rad = 0.2f;
  light.outer_cone_rad = 0.3f;
  light.range_m = 8;
  const std::vector<vec3> lux = Measure({{dvec3(0), kUpwards}, {{1.6, 0, 0}, kUpwards}});
  EXPECT_NEAR(lux[0].x, 100 * (1 - 1.0 / 16), 0.01);
  EXPECT_EQ(lux[1].x, 0);
}

TEST_F(Direct, NoSurfaceShadesItselfEvenFarOutUnderALowSun) {
  const vec3 normal = normalize(vec3(-0.3f, 1, 0));
  const vec3 towards = normalize(vec3(1, 0.32f, 0));
  AddObject(scene_, "Ramp", {Quad({3000, 0, 0}, {0, 0, 10}, {10, 3, 0}, 0)});
  AddSun(scene_, "Sun", -towards, 1000);
  std::vector<Spot> points;
  points.reserve(70000);
  for (int i = 0; i < 70000; ++i) points.push_back({{3000 + i / 7e3, 0.3 * i / 7e3, 5}, normal});
  const std::vector<vec3> lux = Measure(points);
  ASSERT_EQ(lux.size(), points.size());
  EXPECT_LT(WorstError(lux, vec3(1000 * dot(normal, towards))), 1e-3);
}

TEST_F(Direct, AShadowFollowsWhatMovesAtOnce) {
  AddSun(scene_, "Sun", -kUpwards, 1000);
  AddObject(scene_, "Crate", {Box({-0.5, 1, -0.5}, {0.5, 2, 0.5}, 0)});
  LitWorld lit(scene_, SmallWorld());
  for (const double x : {0, 1, 2, 3}) {
    Move(scene_, "Crate", {x, 0, 0});
    lit.Edit(scene_);
    const std::vector<Spot> points{{{x + 0.49, 0, 0}, kUpwards}, {{x + 0.51, 0, 0}, kUpwards}};
    const std::vector<vec3> lux = lit.world().MeasureDirect(points).value();
    EXPECT_EQ(lux[0].x, 0);
    EXPECT_NEAR(lux[1].x, 1000, 0.01);
  }
}

TEST_F(Direct, LayersLetThroughTheProductOfTheirShares) {
  AddSun(scene_, "Sun", {0.6f, -0.8f, 0}, 1000);
  AddVeil(1, AlphaMode::kOpaque, 1, 0.5f);
  AddVeil(2, AlphaMode::kBlend, 0.25f, 0);
  AddVeil(3, AlphaMode::kMask, 0.25f, 0);
  EXPECT_NEAR(AtOrigin(), 800 * 0.5 * 0.75, 0.01);
  AddSheet(2.0002f, 0);
  EXPECT_EQ(AtOrigin(), 0);
}

TEST_F(Direct, ALampInTheCeilingShinesAndOneAboveItDoesNot) {
  AddSheet(2, 0);
  AddPointLight(scene_, "In", {0, 2, 0}, 400);
  AddPointLight(scene_, "Above", {0, 2.01, 0}, 400);
  EXPECT_NEAR(AtOrigin(), 100, 0.01);
}

TEST_F(Direct, IsExactForHundredsOfLamps) {
  const double lux = AddLamps(250, 18, 0);
  EXPECT_NEAR(AtOrigin() / lux, 1, 1e-4);
}

TEST_F(Direct, IsExactForThousandsOfWhichFewReachThePoint) {
  const double lux = AddLamps(5000, 200, 8);
  EXPECT_NEAR(AtOrigin() / lux, 1, 1e-4);
}

TEST_F(Direct, StaysCloseAndBoundedWhenThousandsDo) {
  double lux = AddLamps(5000, 200, 0);
  for (int i = 0; i < 100; ++i, lux += 1) AddSun(scene_, "Sun", -kUpwards, 1);
  EXPECT_NEAR(AtOrigin() / lux, 1, 0.02);
  EXPECT_LE(rays_, 256 + 16);
}

}  // namespace
}  // namespace remora::test
