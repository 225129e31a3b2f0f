// Who gets a place in the server's table, and what else feeds it.

#include <random>

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

// A ground whose light tells where on it a cell lies.
Scene LampOverGround() {
  Scene scene;
  AddObject(scene, "Ground",
            {Quad({-30, 0, -30}, {0, 0, 60}, {60, 0, 0}, AddMaterial(scene, "Black", vec3(0)))});
  AddPointLight(scene, "Lamp", {0, 20, 0}, 4e5f).baked = true;
  return scene;
}

double LampLux(dvec3 at) { return 4e5 * 20 / std::pow(at.x * at.x + 400 + at.z * at.z, 1.5); }

// Samples of a sky of 100 cd/m^2 at one point, from the directions with y >= min_y.
std::vector<SubmittedSample> SkySamples(const Spot& spot, int count, float min_y,
                                        float nits = 100) {
  std::mt19937 random(count);
  std::uniform_real_distribution<float> unit;
  std::vector<SubmittedSample> samples;
  for (int i = 0; i < count; ++i) {
    const float y = mix(min_y, 1.0f, unit(random));
    const float angle = 2 * kPiF * unit(random);
    const vec2 around = std::sqrt(1 - y * y) * vec2(std::cos(angle), std::sin(angle));
    samples.push_back({spot.position_m,
                       spot.normal,
                       0,
                       {around.x, y, around.y},
                       vec3(nits * 1.5f * y),
                       1 / (2 * kPiF * (1 - min_y))});
  }
  return samples;
}

TEST(ServerTable, SaturatedItKeepsWhatIsNearAndBringsBackWhatIsWantedAgain) {
  WorldOptions options = SmallWorld();
  options.cells = 1024;
  LitWorld lit(LampOverGround(), options);
  for (const double x : {-15.0, 15.0, -15.0}) {
    lit.world().SetInterest(1, {{{{x, 1, 0}}}, {}});  // It wants some 20,000 cells.
    ASSERT_TRUE(lit.Settle());
    const Spot underfoot{{x, 0, 0}, {0, 1, 0}};
    EXPECT_LT(lit.Read(underfoot).level, 0.5f);
    EXPECT_NEAR(lit.Read(underfoot).irradiance.x / LampLux(underfoot.position_m), 1, 0.02);
    EXPECT_EQ(lit.world().stats().cells, 1024);
    EXPECT_LE(lit.cells().size(), 1024);
    for (const auto& [key, cell] : lit.cells()) {
      if (RemoraKeyFacing(SplitKey(key)) == kRemoraAir || RemoraKeyLevel(SplitKey(key)) > 4)
        continue;
      const double expected = LampLux(lit.world().lattice().Center(key));
      const uint32_t confidence = RemoraFlags(cell) & kRemoraConfidenceMask;
      const double stated_error = confidence == kRemoraSettled ? 0 : 1.0 / (1 << confidence);
      ASSERT_NEAR(RemoraEvaluate(cell.light, {0, 1, 0}).x / expected, 1, 0.05 + stated_error);
    }
  }
  EXPECT_GT(lit.world().stats().evictions, 2000);
}

TEST(ServerTable, AViewerGetsEverythingAroundItAndThenTheWorldSleeps) {
  LitWorld lit(GlowingBox(vec3(10), vec3(0.5f)), SmallWorld(0.1f));
  lit.world().SetInterest(1, {{{dvec3(0), {0, 0, -1}}}, {}});
  ASSERT_TRUE(lit.Settle());
  for (const Spot& spot : GlowingBoxSpots()) EXPECT_LT(lit.Read(spot).level, 0.01f);
  EXPECT_TRUE(lit.Read({{0.5, 0.5, 0.5}}, {0, 1, 0}).found);

  const uint64_t rays = lit.world().stats().rays;
  lit.world().SetInterest(1, {{{dvec3(0), {0, 0, -1}}}, {}});
  EXPECT_TRUE(lit.Tick().idle);
  EXPECT_EQ(lit.world().stats().rays, rays);
}

TEST(ServerTable, AViewerHasCoarseLightEvenForWhatTheServersMeshesHideFromIt) {
  Scene scene;
  AddObject(scene, "Hood", {Box(vec3(-0.2f), vec3(0.2f), AddMaterial(scene, "Black", vec3(0)))});
  scene.sky.radiance_nits = vec3(100);
  LitWorld lit(scene, SmallWorld(0.05f));
  lit.world().SetInterest(1, {{{dvec3(0)}}, {}});
  ASSERT_TRUE(lit.Settle());
  for (const double distance : {3, 10, 30}) {
    const Spot spot{{distance, 0, 0}, {0, 1, 0}, RemoraFootprintAt(static_cast<float>(distance))};
    EXPECT_NEAR(lit.Read(spot).irradiance.y, 100 * kPiF, 30) << distance;
  }
}

TEST(ServerTable, RestoredCellsAreNotTracedAgain) {
  const Scene scene = GlowingBox(vec3(10), vec3(0.5f));
  LitWorld first(scene, SmallWorld());
  first.world().SetInterest(1, {{}, GlowingBoxSpots()});
  ASSERT_TRUE(first.Settle());
  std::vector<KeyedCell> saved;
  for (const auto& [key, cell] : first.cells()) saved.push_back({key, cell});

  LitWorld second(scene, SmallWorld());
  ASSERT_TRUE(second.world().Restore(saved).ok());
  second.world().SetInterest(1, {{}, GlowingBoxSpots()});
  ASSERT_TRUE(second.Settle());
  for (const auto& [key, cell] : second.cells()) {
    const auto was = first.cells().find(key);
    EXPECT_TRUE(was == first.cells().end() ||
                (RemoraFlags(was->second) & kRemoraConfidenceMask) != kRemoraSettled);
  }
  second.Edit(GlowingBox(vec3(20), vec3(0.5f)));
  ASSERT_TRUE(second.Settle());
  EXPECT_LT(WorstError(second.Read(GlowingBoxSpots()), vec3(40 * kPiF)), 0.03);
}

TEST(SubmittedRays, LandOnSurfacesOrInTheSky) {
  LitWorld lit(LampOverGround(), SmallWorld());
  const std::vector<SubmittedRay> rays{{{1, 2, 3}, {0, -1, 0}, 0.5f}, {{1, 2, 3}, {0, 1, 0}, 0}};
  const auto spots = lit.world().Cast(rays).value();
  ASSERT_TRUE(spots[0]);
  EXPECT_LT(length(spots[0]->position_m - dvec3(1, 0, 3)), 1e-3);
  EXPECT_EQ(spots[0]->normal, vec3(0, 1, 0));
  EXPECT_EQ(spots[0]->footprint_m, 0.5f);
  EXPECT_FALSE(spots[1]);
}

TEST(SubmittedSamples, AloneTheyConvergeAndAWildOneDoesNotShow) {
  WorldOptions options = SmallWorld();
  options.trace = false;
  LitWorld lit(LampOverGround(), options);
  const Spot spot{{1, 0, 1}, {0, 1, 0}};
  lit.world().Submit(SkySamples(spot, 100, 0));
  lit.world().Submit(SkySamples(spot, 1, 0.5f, 1e30f));
  ASSERT_TRUE(lit.Settle());
  EXPECT_NEAR(lit.Read(spot).irradiance.x, 100 * kPiF, 90);
  lit.world().Submit(SkySamples(spot, 50000, 0));
  ASSERT_TRUE(lit.Settle());
  EXPECT_NEAR(lit.Read(spot).irradiance.x, 100 * kPiF, 2 * kPiF);
}

TEST(SubmittedSamples, ThatCoverFewDirectionsBiasNobody) {
  LitWorld lit(GlowingBox(vec3(50), vec3(0.5f)), SmallWorld());
  const Spot spot = GlowingBoxSpots()[0];
  lit.world().SetInterest(1, {{}, {spot}});
  lit.world().Submit(SkySamples(spot, 200000, 0.9f, 400));
  ASSERT_TRUE(lit.Settle());
  EXPECT_NEAR(lit.Read(spot).irradiance.x, 100 * kPiF, 3 * kPiF);
}

TEST(WorldOptions, ThatMakeNoSenseAreRefused) {
  WorldOptions options;
  options.cell_size_m = 0;
  EXPECT_TRUE(absl::IsInvalidArgument(World::Create({}, options).status()));
  options = {};
  options.cells = ~0u;
  EXPECT_TRUE(absl::IsInvalidArgument(World::Create({}, options).status()));
}

}  // namespace
}  // namespace remora::test
