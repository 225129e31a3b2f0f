// The light on things that keep moving, and around them.

#include <algorithm>

#include <gtest/gtest.h>

#include "tests/server/world/flat.h"
#include "tests/support/path_tracer.h"

namespace remora::test {
namespace {

constexpr uint32_t kMoverTruthPaths = 1 << 13;
constexpr double kMetresPerTick = 1.0 / 60;

// A crate of 50 cm that hovers 4 cm over red ground, under a blue sky. A viewer would take long on
// a CPU, so the client asks for spots on the crate as it goes, and on the ground along its way.
class SlidingCrate : public testing::Test {
 protected:
  SlidingCrate() {
    WorldOptions options = SmallWorld(0.015f);
    options.paths_per_tick = 1 << 16;
    lit_ = std::make_unique<LitWorld>(scene_, options);
    lit_->world().SetInterest(1, {{}, way_});
    EXPECT_TRUE(lit_->Settle());
  }

  static Scene MakeScene() {
    Scene scene;
    scene.sky.radiance_nits = {100, 200, 400};
    AddObject(scene, "Ground",
              {Quad({-50, 0, -50}, {0, 0, 100}, {100, 0, 0},
                    AddMaterial(scene, "Red", {0.8f, 0.2f, 0.1f}))});
    AddObject(scene, "Crate",
              {Box({-0.25f, 0.04f, -0.25f}, {0.25f, 0.54f, 0.25f},
                   AddMaterial(scene, "Wood", vec3(0.3f)))});
    return scene;
  }

  [[nodiscard]] std::vector<Spot> OnCrate() const {
    return {{{x_ + 0.25, 0.35, 0}, {1, 0, 0}},
            {{x_ - 0.25, 0.35, 0}, {-1, 0, 0}},
            {{x_, 0.35, 0.25}, {0, 0, 1}},
            {{x_, 0.54, 0}, {0, 1, 0}}};
  }

  void SlideTo(double x) {
    while (x_ < x) {
      x_ += kMetresPerTick;
      Move(scene_, "Crate", {x_, 0, 0});
      lit_->Edit(scene_);
      lit_->world().SetInterest(2, {{}, OnCrate()});
      in_motion_ = lit_->Tick().in_motion;
    }
  }

  [[nodiscard]] Errors ErrorsAt(const std::vector<Spot>& spots) const {
    return Compare(lit_->Read(spots), TraceTruth(scene_, spots, kMoverTruthPaths));
  }

  Scene scene_ = MakeScene();
  std::vector<Spot> way_ = FloorSpots({0, 0}, {1.5, 0.3}, 7);
  std::unique_ptr<LitWorld> lit_;
  double x_ = 0;
  bool in_motion_ = false;  // As the last tick of a slide said.
};

TEST_F(SlidingCrate, IsLitOnEverySideAllTheWay) {
  SlideTo(0.3);
  for (int stop = 0; stop < 8; ++stop) {
    SlideTo(x_ + 0.13);
    const std::vector<Spot> spots = OnCrate();
    const std::vector<vec3> truth = TraceTruth(scene_, spots, kMoverTruthPaths);
    for (size_t i = 0; i < spots.size(); ++i) {
      EXPECT_LT(WorstError({lit_->Read(spots[i]).irradiance}, truth[i]), 0.25) << stop << " " << i;
    }
  }
}

TEST_F(SlidingCrate, DarkensTheGroundUnderItAndLeavesNoTrail) {
  const Spot ahead{{1.25, 0, 0}, {0, 1, 0}};
  const float open_lux = lit_->Read(ahead).irradiance.z;
  SlideTo(1.25);
  EXPECT_LT(lit_->Read(ahead).irradiance.z, 0.15 * open_lux);
  EXPECT_LT(ErrorsAt({{{1.25, 0, 0.3}, {0, 1, 0}}}).median, 20);
  EXPECT_LT(ErrorsAt({{{0.75, 0, 0}, {0, 1, 0}}}).median, 15);
  // While the crate moves nearby, a cell may be 3.5% off before it is sent again.
  EXPECT_LT(ErrorsAt({{{0, 0, 0}, {0, 1, 0}}, {{0.25, 0, 0}, {0, 1, 0}}}).p99, 6);
}

TEST_F(SlidingCrate, HasTheStreamHurryUntilItStops) {
  SlideTo(0.3);
  EXPECT_TRUE(in_motion_);
  ASSERT_TRUE(lit_->Settle());
  EXPECT_FALSE(lit_->Tick().in_motion);
}

TEST_F(SlidingCrate, LeavesNoCellsBehindOnceItRests) {
  SlideTo(1.25);
  ASSERT_TRUE(lit_->TickUntil([](const TickResult& tick) { return tick.idle; }));
  EXPECT_LT(ErrorsAt(OnCrate()).p99, 8);
  for (const auto& [key, cell] : lit_->cells()) {
    const int facing = RemoraKeyFacing(SplitKey(key));
    const double width_m = 0.0625 * (1 << RemoraKeyLevel(SplitKey(key)));
    const dvec3 center = lit_->world().lattice().Center(key);
    const bool is_on_ground = facing == 2 && std::abs(center.y) < width_m;
    EXPECT_TRUE(facing == kRemoraAir || is_on_ground || center.x > x_ - 0.25 - width_m);
  }
}

TEST(Movers, ThatShutADoorLeaveNoGlowBehindIt) {
  TwoRooms rooms;
  Move(rooms.scene, "Partition", {0, 0, 0.5});
  const std::vector<Spot> dark = FloorSpots({2, -1.5}, {5, 1.5}, 2);
  LitWorld lit(rooms.scene, SmallWorld(0.05f));
  lit.world().SetInterest(1, {{}, dark});
  ASSERT_TRUE(lit.Settle());
  const float open_lux = Brightest(lit.Read(dark));
  for (int step = 19; step >= 0; --step) {
    Move(rooms.scene, "Partition", {0, 0, 0.025 * step});
    lit.Edit(rooms.scene);
    lit.Tick();
  }
  ASSERT_TRUE(lit.Settle());
  EXPECT_LT(Brightest(lit.Read(dark)), 0.01 * open_lux);
}

TEST(Movers, CarryNoLightThroughAWall) {
  TwoRooms rooms;
  const int matte = AddMaterial(rooms.scene, "Crate", vec3(0.5f));
  AddObject(rooms.scene, "Bright crate", {Box({-0.42f, 0.02f, -1}, {-0.02f, 0.3f, 0}, matte)});
  AddObject(rooms.scene, "Dark crate", {Box({0.02f, 0.02f, -1}, {0.42f, 0.3f, 0}, matte)});
  const std::vector<Spot> floor = FloorSpots({0.02, 0.5}, {0.3, 1.5}, 3);
  LitWorld lit(rooms.scene, SmallWorld(0.05f));
  std::vector<Spot> bright;
  for (int tick = 1; tick <= 40; ++tick) {
    const double z = tick * kMetresPerTick;
    Move(rooms.scene, "Bright crate", {0, 0, z});
    Move(rooms.scene, "Dark crate", {0, 0, z});
    lit.Edit(rooms.scene);
    std::vector<Spot> dark = floor;
    dark.push_back({{0.05, 0.3, z - 0.5}, {0, 1, 0}});
    dark.push_back({{0.05, 0.2, z}, {0, 0, 1}});
    bright = {{{-0.05, 0.3, z - 0.5}, {0, 1, 0}}, {{-0.05, 0.2, z}, {0, 0, 1}}};
    lit.world().SetInterest(1, {{}, dark});
    lit.world().SetInterest(2, {{}, bright});
    lit.Tick();
    ASSERT_LT(Brightest(lit.Read(dark)), 0.01 * TwoRooms::kBrightLux) << tick;
  }
  for (const vec3 lux : lit.Read(bright)) EXPECT_GT(lux.x, 0.7 * TwoRooms::kBrightLux);
}

}  // namespace
}  // namespace remora::test
