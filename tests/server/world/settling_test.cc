// Each client settles by the cells that it wants.

#include <cmath>

#include <gtest/gtest.h>

#include "kernels/cache/records.h"
#include "tests/server/world/flat.h"

namespace remora::test {
namespace {

// The studio's canopy never stops.
class BusyStudio : public testing::Test {
 protected:
  TickResult Step() {
    Move(flat_.scene, "Canopy", {0, 0.5 + 0.5 * std::sin(0.1 * ++steps_), 0});
    lit_.Edit(flat_.scene);
    return lit_.Tick();
  }

  // Fails if it has not within far more steps than it needs.
  testing::AssertionResult SettlesNextDoor() {
    for (int i = 0; i < 1000; ++i) {
      if (ProgressOf(Step(), Flat::kNextDoor).settled) return testing::AssertionSuccess();
    }
    return testing::AssertionFailure();
  }

  Flat flat_;
  LitWorld lit_{flat_.scene, SmallWorld(0.05f)};
  int steps_ = 0;
};

TEST_F(BusyStudio, KeepsNobodyNextDoorWaiting) {
  flat_.Enter(lit_);
  ASSERT_TRUE(SettlesNextDoor());
  const uint64_t revision = lit_.revision();
  TickResult tick;
  for (int i = 0; i < 40; ++i) {
    tick = Step();
    ASSERT_TRUE(ProgressOf(tick, Flat::kNextDoor).settled) << i;
    ASSERT_FALSE(tick.settled);
  }
  EXPECT_FALSE(ProgressOf(tick, Flat::kStudio).settled);
  EXPECT_GT(ProgressOf(tick, Flat::kNextDoor).lit_revision, revision);
}

// Some of its cells are born while the canopy's moves are checked, and get no checks of their own.
TEST_F(BusyStudio, KeepsNobodyWaitingWhoWalksInNextDoor) {
  lit_.world().SetInterest(Flat::kStudio, {{}, flat_.studio});
  while (steps_ < 8) Step();
  std::vector<Spot> spots;
  for (const Spot& spot : flat_.next_door) {
    spots.push_back(spot);
    lit_.world().SetInterest(Flat::kNextDoor, {{}, spots});
    Step();
  }
  const int stopped = steps_;
  ASSERT_TRUE(SettlesNextDoor());
  EXPECT_LT(steps_ - stopped, 2 * kWantedSweeps);
}

// It also wants coarse air behind the walls, some of which the canopy keeps changing.
TEST_F(BusyStudio, KeepsNoViewerNextDoorWaiting) {
  lit_.world().SetInterest(Flat::kNextDoor,
                           {{{.position_m = {1, 1.5, 0}, .resolution_scale = 0.125f}}, {}});
  ASSERT_TRUE(SettlesNextDoor());
  for (int i = 0; i < 40; ++i) ASSERT_TRUE(ProgressOf(Step(), Flat::kNextDoor).settled) << i;
}

TEST_F(BusyStudio, DoesNotHoldBackItsOwnLitRevision) {
  flat_.Enter(lit_);
  ASSERT_TRUE(SettlesNextDoor());
  const uint64_t revision = lit_.revision();
  int steps = 0;
  while (ProgressOf(Step(), Flat::kStudio).lit_revision < revision) ASSERT_LT(++steps, 500);
}

TEST_F(BusyStudio, NeverPassesOldLightNextDoorForSettled) {
  flat_.Enter(lit_);
  ASSERT_TRUE(SettlesNextDoor());
  const float before = Brightest(lit_.Read(flat_.next_door));
  flat_.scene.lights[1].intensity *= 100;
  const uint64_t revision = lit_.revision() + 1;
  for (int steps = 0;; ++steps) {
    ASSERT_LT(steps, 1000);
    const ClientProgress progress = ProgressOf(Step(), Flat::kNextDoor);
    if (progress.lit_revision < revision) continue;
    for (const vec3 lux : lit_.Read(flat_.next_door)) ASSERT_GT(lux.x, 10 * before);
    if (progress.settled) break;
  }
}

// Its second move makes the partition a mover, which is no wall until it rests.
TEST(Settling, WaitsUntilADoorThatWasShutAtOnceIsTight) {
  TwoRooms rooms;
  const std::vector<Spot> dark = FloorSpots({0.03, -1}, {0.05, 1}, 2);
  LitWorld lit(rooms.scene, SmallWorld(0.05f));
  lit.world().SetInterest(1, {{}, dark});
  ASSERT_TRUE(lit.Settle());
  for (const double height_m : {50, 0}) {
    Move(rooms.scene, "Partition", {0, height_m, 0});
    lit.Edit(rooms.scene);
  }
  ASSERT_TRUE(lit.TickUntil([&](const TickResult& tick) {
    const ClientProgress& progress = ProgressOf(tick, 1);
    return progress.settled && progress.lit_revision == lit.revision();
  }));
  EXPECT_LT(Brightest(lit.Read(dark)), 0.01 * TwoRooms::kBrightLux);
}

TEST(Settling, OfAClientThatStandsStillWaitsNeitherForOneThatWalksNorForAPebble) {
  Flat flat;
  LitWorld lit(flat.scene, SmallWorld(0.05f));
  flat.Enter(lit);
  for (int step = 0;; ++step) {
    ASSERT_LT(step, 1000);
    lit.world().SetInterest(Flat::kStudio, {{}, {{{-2 + std::sin(0.01 * step), 0, 0}, {0, 1, 0}}}});
    Move(flat.scene, "Pebble", {0.01 * step, 0, 0});
    lit.Edit(flat.scene);
    const TickResult tick = lit.Tick();
    ASSERT_FALSE(ProgressOf(tick, Flat::kStudio).settled);
    if (ProgressOf(tick, Flat::kNextDoor).settled) break;
  }
  for (const Spot& spot : flat.next_door) EXPECT_GT(lit.Read(spot).confidence, 6);
}

}  // namespace
}  // namespace remora::test
