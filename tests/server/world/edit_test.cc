// What edits do to the light.

#include <algorithm>

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

void MovePartition(Scene& scene, dvec3 translation_m) {
  std::ranges::find(scene.nodes, "Partition", &Node::name)->transform.translation_m = translation_m;
  Place(scene);
}

TEST(WorldEdits, ALampSwitchedOffLeavesNothingEvenWhereNobodyLooks) {
  Scene scene = GlowingBox(vec3(0), vec3(0.8f));
  AddPointLight(scene, "Lamp", dvec3(0), 100);
  const std::vector<Spot> spots = GlowingBoxSpots();
  LitWorld lit(scene, SmallWorld(0.03f));
  lit.world().SetInterest(1, {{}, spots});
  ASSERT_TRUE(lit.Settle());
  ASSERT_GT(Brightest(lit.Read(spots)), 100);
  lit.world().SetInterest(1, {{}, {spots[0]}});
  ASSERT_TRUE(lit.Settle());

  scene.lights[0].intensity = 0;
  lit.Edit(scene);
  ASSERT_TRUE(lit.CatchUp());
  EXPECT_EQ(lit.Read(spots[0]).irradiance, vec3(0));
  ASSERT_TRUE(lit.TickUntil([](const TickResult& tick) { return tick.idle; }));
  for (const auto& [key, cell] : lit.cells()) ASSERT_EQ(RemoraLightColor(cell.light), vec3(0));
}

TEST(WorldEdits, AMovedWallLetsLightInAndShutsItOutAgain) {
  TwoRooms rooms;
  const std::vector<Spot> dark = rooms.Spots(false, 20);
  const std::vector<Spot> bright = rooms.Spots(true, 20);
  LitWorld lit(rooms.scene, SmallWorld(0.03f));
  lit.world().SetInterest(1, {{}, dark});
  lit.world().SetInterest(2, {{}, bright});
  ASSERT_TRUE(lit.Settle());

  MovePartition(rooms.scene, {0, 20, 0});
  lit.Edit(rooms.scene);
  ASSERT_TRUE(lit.CatchUp());
  EXPECT_GT(lit.Read(dark[1]).irradiance.x, 0.2 * TwoRooms::kBrightLux);

  MovePartition(rooms.scene, dvec3(0));
  lit.Edit(rooms.scene);
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(Brightest(lit.Read(dark)), 0.01 * TwoRooms::kBrightLux);
  EXPECT_LT(WorstError(lit.Read(bright), vec3(TwoRooms::kBrightLux)), 0.08);
}

TEST(WorldEdits, LightThatAnEditDidNotTouchStays) {
  TwoRooms rooms;
  // With so many spots, the p90 does not hang on the noise of one cell that two of them read.
  const std::vector<Spot> bright = rooms.Spots(true, 60);
  WorldOptions options = SmallWorld(0.005f);
  options.paths_per_tick = 100'000;
  LitWorld lit(rooms.scene, options);
  lit.world().SetInterest(1, {{}, bright});
  ASSERT_TRUE(lit.Settle());
  const std::vector<vec3> before = lit.Read(bright);

  AddPointLight(rooms.scene, "Next door", {6, 2, 0}, 1e4f);
  for (int step = 0; step < 12; ++step) {
    rooms.scene.lights[0].position_m.x += 0.3;
    lit.Edit(rooms.scene);
    lit.Tick();
    // A few cells are sent again, with noise of their own.
    const auto change = Compare(lit.Read(bright), before);
    ASSERT_LT(change.median, 1.0) << step;
    ASSERT_LT(change.p90, 2.0) << step;
  }
}

TEST(WorldEdits, ALampThatDimsInSmallStepsLeavesNoTrail) {
  Scene scene = GlowingBox(vec3(100), vec3(0.5f));
  const std::vector<Spot> spots = GlowingBoxSpots();
  LitWorld lit(scene, SmallWorld());
  lit.world().SetInterest(1, {{}, spots});
  ASSERT_TRUE(lit.Settle());
  for (int step = 0; step < 30; ++step) {
    scene.materials[0].emission_nits *= 0.99f;
    lit.Edit(scene);
    lit.Tick();
  }
  const vec3 expected = 2 * kPiF * scene.materials[0].emission_nits;
  EXPECT_LT(WorstError(lit.Read(spots), expected), 0.08);
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(WorstError(lit.Read(spots), expected), 0.025);
}

TEST(WorldEdits, AnotherSceneTakesTheOldOnesCellsAway) {
  LitWorld lit(GlowingBox(vec3(100), vec3(0.5f)), SmallWorld(0.05f));
  lit.world().SetInterest(1, {{}, GlowingBoxSpots()});
  ASSERT_TRUE(lit.Settle());
  lit.world().SetInterest(1, {});
  lit.Edit(Scene{});
  ASSERT_TRUE(lit.TickUntil([](const TickResult& tick) { return tick.idle; }));
  EXPECT_EQ(lit.cells().size(), 0);
}

}  // namespace
}  // namespace remora::test
