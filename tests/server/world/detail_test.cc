// The size of cells follows the light.

#include <algorithm>

#include <gtest/gtest.h>

#include "tests/server/world/flat.h"
#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

constexpr float kSkyLux = 1000;
constexpr float kPlankHeightM = 0.2f;
constexpr float kPlankHalfWidthM = 0.3f;

// A black floor under an even sky, and a long black plank above it at `x_m`.
Scene FloorWithPlank(float x_m, float sky_lux = kSkyLux) {
  Scene scene;
  scene.sky.radiance_nits = vec3(sky_lux / kPiF);
  const int black = AddMaterial(scene, "Black", vec3(0));
  AddObject(scene, "Floor", {Quad({-6, 0, -6}, {0, 0, 12}, {12, 0, 0}, black)});
  AddObject(scene, "Plank",
            {Quad({x_m - kPlankHalfWidthM, kPlankHeightM, -50}, {0, 0, 100},
                  {2 * kPlankHalfWidthM, 0, 0}, black)});
  return scene;
}

// At the plank it reads cells of 25 cm, about half the width of the shadow. With 50 cm, much of the
// shadow would lie at the 4% that calls for a second level, and chance would decide the median.
Viewer Watcher(bool wants_detail) {
  return {{-0.5, 1.6, 0}, normalize(vec3(2, -1.6f, 0)), vec3(0), 0.25f, wants_detail};
}

Spot OnTheFloor(double x_m, double z_m) {
  const dvec3 at(x_m, 0, z_m);
  const Viewer viewer = Watcher(true);
  const auto distance_m = static_cast<float>(length(at - viewer.position_m));
  return {at, {0, 1, 0}, RemoraFootprintAt(distance_m) / viewer.resolution_scale};
}

// The near side of the shadow of a plank at x = 1.5.
Reference InTheShadow(float sky_lux = kSkyLux) {
  Reference shadow;
  for (int i = 0; i < 100; ++i) {
    const double x_m = 0.8 + 0.006 * i;
    const auto sine = [&](double edge_m) {
      return (edge_m - x_m) / std::hypot(edge_m - x_m, kPlankHeightM);
    };
    shadow.spots.push_back(OnTheFloor(x_m, i * 7 % 10 * 0.1 - 0.5));
    shadow.lux.emplace_back(sky_lux * (1 - (sine(1.5 + kPlankHalfWidthM) - sine(1.2)) / 2));
  }
  return shadow;
}

float MeanLevel(const LitWorld& lit, const std::vector<Spot>& spots) {
  float sum = 0;
  for (const Spot& spot : spots) sum += lit.Read(spot).level;
  return sum / static_cast<float>(spots.size());
}

TEST(Detail, SharpensAContactShadowAndLeavesAPlainFloorCoarse) {
  const Reference shadow = InTheShadow();
  LitWorld lit(FloorWithPlank(1.5f), SmallWorld(0.015f));
  lit.world().SetInterest(1, {{Watcher(false)}, {}});
  ASSERT_TRUE(lit.Settle());
  const Errors blurred = Compare(lit.Read(shadow.spots), shadow.lux);
  const float level = MeanLevel(lit, shadow.spots);
  const std::vector<Spot> plain{OnTheFloor(-0.3, 0.2), OnTheFloor(-0.2, -0.3)};
  const float plain_level = MeanLevel(lit, plain);

  lit.world().SetInterest(1, {{Watcher(true)}, {}});
  ASSERT_TRUE(lit.Settle());
  const Errors sharp = Compare(lit.Read(shadow.spots), shadow.lux);
  EXPECT_LT(sharp.median, blurred.median / 1.5);
  EXPECT_LT(sharp.p90, blurred.p90 / 3);
  EXPECT_LT(std::abs(sharp.bias), 3);
  EXPECT_LT(MeanLevel(lit, shadow.spots), level - 1);
  EXPECT_NEAR(MeanLevel(lit, plain), plain_level, 0.1);
}

TEST(Detail, NeverShowsTheLightFromBeforeAnEditAndComesBack) {
  const Reference shadow = InTheShadow(kSkyLux / 10);
  LitWorld lit(FloorWithPlank(1.5f), SmallWorld(0.015f));
  lit.world().SetInterest(1, {{Watcher(true)}, {}});
  ASSERT_TRUE(lit.Settle());
  const float level = MeanLevel(lit, shadow.spots);

  lit.Edit(FloorWithPlank(1.5f, kSkyLux / 10));
  ASSERT_TRUE(lit.CatchUp());
  EXPECT_LT(Brightest(lit.Read(shadow.spots)), 1.1 * kSkyLux / 10);
  ASSERT_TRUE(lit.Settle());
  EXPECT_NEAR(MeanLevel(lit, shadow.spots), level, 0.3);
  EXPECT_LT(MeanLevel(lit, shadow.spots), 1);  // Without detail it is 2.
  EXPECT_LT(Compare(lit.Read(shadow.spots), shadow.lux).median, 3);
}

TEST(Detail, SettlesWhileSomethingMovesOutOfSight) {
  Scene scene = FloorWithPlank(1.5f);
  AddObject(scene, "Pebble", {Box({0, -30, 0}, {0.1f, -29.9f, 0.1f}, 0)});
  LitWorld lit(scene, SmallWorld(0.015f));
  lit.world().SetInterest(1, {{Watcher(true)}, {}});
  ASSERT_TRUE(lit.TickUntil([&](const TickResult& tick) {
    Move(scene, "Pebble", {std::sin(0.1 * static_cast<double>(lit.revision())), 0, 0});
    lit.Edit(scene);
    return ProgressOf(tick, 1).settled;
  }));
  EXPECT_LT(MeanLevel(lit, InTheShadow().spots), 1);
}

}  // namespace
}  // namespace remora::test
