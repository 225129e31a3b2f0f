// A change reaches the cells that it changes, and no others.

#include <algorithm>
#include <functional>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/server/world/flat.h"
#include "tests/support/path_tracer.h"

namespace remora::test {
namespace {

constexpr uint32_t kTruthPaths = 1 << 15;

struct Kind {
  std::string name;
  std::function<void(Flat&)> edit;
};

void AddGlowingBall(Flat& flat) {
  const int glow = AddMaterial(flat.scene, "Ball", vec3(0), vec3(3000));
  AddObject(flat.scene, "Ball", {Sphere({-2, 2, -1}, 0.3f, glow, 6)});
}

void ShrinkCanopy(Flat& flat) {
  const int mesh = std::ranges::find(flat.scene.nodes, "Canopy", &Node::name)->mesh;
  flat.scene.meshes.Mutable(mesh) =
      std::make_shared<Mesh>(Mesh{{Box({-3, 2, -1}, {-2.9f, 2.1f, -0.9f}, flat.studio_paint)}});
}

void DarkenStudio(Flat& flat) {
  flat.scene.images.push_back(std::make_shared<Image>(Image{1, 1, {150, 150, 150, 255}}));
  flat.scene.materials[flat.studio_paint].base_color_texture.image = 0;
}

class EachKindOfChange : public testing::TestWithParam<Kind> {};

TEST_P(EachKindOfChange, IsFollowedInItsRoomAndSendsNothingNextDoor) {
  Flat flat;
  LitWorld lit(flat.scene, SmallWorld(0.018f));
  flat.Enter(lit);
  ASSERT_TRUE(lit.Settle());
  const std::vector<vec3> studio_before = lit.Read(flat.studio);
  const std::vector<vec3> next_door_before = lit.Read(flat.next_door);

  GetParam().edit(flat);
  lit.Edit(flat.scene);
  const std::vector<vec3> truth = TraceTruth(flat.scene, flat.studio, kTruthPaths);
  ASSERT_GT(Compare(studio_before, truth).median, 20);
  bool has_caught_up = false;
  ASSERT_TRUE(lit.TickUntil([&](const TickResult& tick) {
    for (const KeyedCell& change : tick.changes) {
      // A cell across the partition has a part for each room.
      const double width_m = 0.0625 * (1 << RemoraKeyLevel(SplitKey(change.key)));
      EXPECT_LT(lit.world().lattice().Center(change.key).x, width_m / 2);
    }
    EXPECT_EQ(lit.Read(flat.next_door), next_door_before);
    EXPECT_TRUE(ProgressOf(tick, Flat::kNextDoor).settled);
    if (!has_caught_up && ProgressOf(tick, Flat::kStudio).lit_revision == lit.revision()) {
      has_caught_up = true;
      EXPECT_LT(Compare(lit.Read(flat.studio), truth).median, 8);
    }
    return tick.idle || HasFailure();
  }));
  EXPECT_TRUE(has_caught_up);
  EXPECT_LT(Compare(lit.Read(flat.studio), truth).median, 4);
}

INSTANTIATE_TEST_SUITE_P(
    , EachKindOfChange,
    testing::Values(
        Kind{"Light", [](Flat& flat) { flat.scene.lights[0].intensity = 2000; }},
        Kind{"NewLight",
             [](Flat& flat) {
               AddPointLight(flat.scene, "New", {-2, 0.4, 0}, 300);
             }},
        Kind{"Sky", [](Flat& flat) { flat.scene.sky.radiance_nits = vec3(0); }},
        Kind{"Material",
             [](Flat& flat) { flat.scene.materials[flat.studio_paint].base_color = vec4(0.2f); }},
        Kind{"Emission",
             [](Flat& flat) { flat.scene.materials[flat.studio_glow].emission_nits *= 20; }},
        Kind{"Move",
             [](Flat& flat) {
               Move(flat.scene, "Canopy", {0, 1.8, 0});
             }},
        Kind{"Hide", [](Flat& flat) { Hide(flat.scene, "Canopy"); }},
        Kind{"Remove", [](Flat& flat) { Remove(flat.scene, "Canopy"); }},
        Kind{"NewMesh", AddGlowingBall}, Kind{"OtherMesh", ShrinkCanopy},
        Kind{"NewTexture", DarkenStudio}),
    [](const auto& kind) { return kind.param.name; });

// The studio's floor is lit by bounces alone, and the cells that paths end in never settle.
TEST(Changes, ThatComeOneByOneLeaveNoOldLightBouncing) {
  Flat flat;
  LitWorld lit(flat.scene, SmallWorld(0.018f));
  flat.Enter(lit);
  ASSERT_TRUE(lit.Settle());
  for (const float sky_nits : {0, 200, 0, 200, 0}) {
    flat.scene.sky.radiance_nits = vec3(sky_nits);
    lit.Edit(flat.scene);
    for (int tick = 0; tick < 20; ++tick) lit.Tick();
  }
  ASSERT_TRUE(lit.Settle());
  const std::vector<vec3> truth = TraceTruth(flat.scene, flat.studio, kTruthPaths);
  EXPECT_NEAR(Compare(lit.Read(flat.studio), truth).bias, 0, 2);
}

// The step is about as large as the noise of the few paths that test a cell's old light.
TEST(Changes, OfASixthOfTheLightAreFollowedInFull) {
  constexpr uint32_t kSeeds = 3;
  Flat dimmed;
  dimmed.scene.sky.radiance_nits *= 0.8f;
  const std::vector<vec3> truth = TraceTruth(dimmed.scene, dimmed.studio, kTruthPaths);
  double bias = 0;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    Flat flat;
    WorldOptions options = SmallWorld(0.018f);
    options.seed = seed;
    LitWorld lit(flat.scene, options);
    flat.Enter(lit);
    ASSERT_TRUE(lit.Settle());
    flat.scene.sky = dimmed.scene.sky;
    lit.Edit(flat.scene);
    ASSERT_TRUE(lit.Settle());
    bias += Compare(lit.Read(flat.studio), truth).bias / kSeeds;
  }
  EXPECT_NEAR(bias, 0, 2);
}

TEST(Changes, ThatNobodyCanSeeTakeNoPaths) {
  Flat flat;
  AddPointLight(flat.scene, "Torch", {-2, 2, 0}, 0.01f);
  LitWorld lit(flat.scene, SmallWorld(0.05f));
  flat.Enter(lit);
  ASSERT_TRUE(lit.Settle());
  const auto step = [&](int i) {
    Move(flat.scene, "Pebble", {0.05 * i, 0, 0});
    flat.scene.lights[2].position_m.z = std::sin(0.1 * i);
    lit.Edit(flat.scene);
    return lit.Tick();
  };
  // The first sweeps after an edit may find a few more cells.
  for (int i = 1; i < 30; ++i) ASSERT_FALSE(step(i).in_motion) << i;
  const uint64_t paths = lit.world().stats().paths;
  for (int i = 30; i < 60; ++i) {
    const TickResult result = step(i);
    ASSERT_THAT(result.changes, testing::IsEmpty()) << i;
    ASSERT_FALSE(result.in_motion) << i;
  }
  EXPECT_EQ(lit.world().stats().paths, paths);
}

// The cells that paths end in are still noisy when those in use have settled.
TEST(Changes, ThatReachNothingGiveNoPathsToTheBounces) {
  Flat flat;
  LitWorld lit(flat.scene, SmallWorld(0.018f));
  flat.Enter(lit);
  ASSERT_TRUE(lit.Settle());
  const uint64_t paths = lit.world().stats().paths;
  for (int i = 1; i < 10; ++i) {
    Move(flat.scene, "Pebble", {0.05 * i, 0, 0});
    lit.Edit(flat.scene);
    lit.Tick();
  }
  EXPECT_EQ(lit.world().stats().paths, paths);
}

TEST(Changes, TooSmallToSeeAddUp) {
  Scene scene = GlowingBox(vec3(100), vec3(0.5f));
  const std::vector<Spot> spots = GlowingBoxSpots();
  LitWorld lit(scene, SmallWorld());
  lit.world().SetInterest(1, {{}, spots});
  ASSERT_TRUE(lit.Settle());
  for (int step = 0; step < 60; ++step) {
    scene.materials[0].emission_nits.z *= 0.997f;
    lit.Edit(scene);
    ASSERT_TRUE(lit.Settle());
  }
  EXPECT_LT(WorstError(lit.Read(spots), 2 * kPiF * scene.materials[0].emission_nits), 0.04);
}

TEST(Changes, TooSmallToSeeAddUpWhereNobodyLooks) {
  Scene scene = GlowingBox(vec3(100), vec3(0.5f));
  const std::vector<Spot> spots = GlowingBoxSpots();
  LitWorld lit(scene, SmallWorld());
  lit.world().SetInterest(1, {{}, spots});
  ASSERT_TRUE(lit.Settle());
  lit.world().SetInterest(1, {});
  for (int step = 0; step < 40; ++step) {
    scene.materials[0].emission_nits *= 0.99f;
    lit.Edit(scene);
    ASSERT_TRUE(lit.TickUntil([](const TickResult& tick) { return tick.idle; }));
  }
  // Cells that nobody wants are kept to an error of 5%, and the light has fallen by a third.
  EXPECT_LT(WorstError(lit.Read(spots), 2 * kPiF * scene.materials[0].emission_nits), 0.2);
}

// The flash comes and goes while the comparison for the first edit is still under way.
TEST(Changes, ThatAreUndoneAtOnceLeaveNothing) {
  Scene scene = GlowingBox(vec3(100), vec3(0.5f));
  AddPointLight(scene, "Flash", {0, 9, 0}, 1e6f);
  WorldOptions options = SmallWorld();
  options.paths_per_tick = 4096;
  LitWorld lit(scene, options);
  lit.world().SetInterest(1, {{}, GlowingBoxSpots()});
  for (int tick = 0; tick < 10; ++tick) lit.Tick();
  for (const double height_m : {8, 0, 8}) {
    scene.lights[0].position_m.y = height_m;
    lit.Edit(scene);
    lit.Tick();
  }
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(WorstError(lit.Read(GlowingBoxSpots()), vec3(200 * kPiF)), 0.04);
}

// The spots are far from the door, and those on the partition can't see it at all.
TEST(Changes, ThroughADoorThatOpensACrackReachAllOfTheRoom) {
  TwoRooms rooms;
  std::vector<Spot> dark = FloorSpots({2, -1.5}, {5, 1.5}, 2);
  dark.push_back({{0.01, 2, 1}, {1, 0, 0}});
  LitWorld lit(rooms.scene, SmallWorld(0.05f));
  lit.world().SetInterest(1, {{}, dark});
  ASSERT_TRUE(lit.Settle());
  ASSERT_EQ(Brightest(lit.Read(dark)), 0);

  Move(rooms.scene, "Partition", {0, 0, 0.15});  // A gap of 5 cm.
  lit.Edit(rooms.scene);
  ASSERT_TRUE(lit.Settle());
  const std::vector<vec3> truth = TraceTruth(rooms.scene, dark, 1 << 18);
  const std::vector<vec3> lux = lit.Read(dark);
  for (size_t i = 0; i < dark.size(); ++i) EXPECT_GT(lux[i].x, 0) << i;
  EXPECT_LT(Compare(lux, truth).median, 50);

  Move(rooms.scene, "Partition", dvec3(0));
  lit.Edit(rooms.scene);
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(Brightest(lit.Read(dark)), 0.01 * Brightest(truth));
}

// The spots lie in the wall's own plane, so only light that has bounced off it twice tells them.
TEST(Changes, ThatArriveByABounceAreNoticed) {
  Scene scene = GlowingBox(vec3(100), vec3(0.7f));
  const int paint = AddMaterial(scene, "Paint", vec3(0.9f));
  AddObject(scene, "Rug", {Quad({-1, -0.999f, -1}, {0, 0, 2}, {2, 0, 0}, paint)});
  const std::vector<Spot> spots = {{{0, -0.999, 0}, {0, 1, 0}}, {{0.5, -0.999, 0.5}, {0, 1, 0}}};
  LitWorld lit(scene, SmallWorld());
  lit.world().SetInterest(1, {{}, spots});
  ASSERT_TRUE(lit.Settle());
  const std::vector<vec3> before = lit.Read(spots);

  scene.materials[paint].base_color = {0.3f, 0.3f, 0.3f, 1};
  lit.Edit(scene);
  ASSERT_TRUE(lit.Settle());
  const std::vector<vec3> truth = TraceTruth(scene, spots, kTruthPaths);
  ASSERT_GT(Compare(before, truth).median, 15);
  EXPECT_LT(Compare(lit.Read(spots), truth).p99, 3);
}

// The new client's cells are newer than the comparison, and must not keep the old bounced light.
TEST(Changes, ReachCellsThatAreFirstWantedWhileTheyAreChecked) {
  Scene scene = GlowingBox(vec3(1e4f), vec3(0.7f));
  WorldOptions options = SmallWorld(0.02f);
  options.paths_per_tick = 8192;
  LitWorld lit(scene, options);
  lit.world().SetInterest(1, {{}, GlowingBoxSpots()});
  ASSERT_TRUE(lit.Settle());

  scene.materials[0].emission_nits = vec3(1);
  lit.Edit(scene);
  const std::vector<Spot> late = {{{-1, 0.5, 0.5}, {1, 0, 0}}, {{-0.5, 1, 0.5}, {0, -1, 0}}};
  lit.world().SetInterest(2, {{}, late});
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(WorstError(lit.Read(late), vec3(kPiF / 0.3f)), 0.06);
  EXPECT_LT(WorstError(lit.Read(GlowingBoxSpots()), vec3(kPiF / 0.3f)), 0.06);
}

}  // namespace
}  // namespace remora::test
