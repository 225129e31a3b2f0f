// What a client is told and sent while edits go on.
#include <gtest/gtest.h>

#include <random>

#include "remora/v1/scene.pb.h"
#include "tests/server/stream/simulation.h"

namespace remora::test {
namespace {

constexpr int kFrameMs = 30;
// The publisher numbers its clients from 1, in the order in which they join.
constexpr uint64_t kFirstClient = 1;

// Nodes whose places differ in every revision, and compress badly.
v1::SceneState Movers(int count, uint64_t revision) {
  std::mt19937_64 random(revision);
  v1::SceneState scene;
  scene.set_revision(revision);
  for (int i = 0; i < count; ++i) {
    v1::SceneNode* node = scene.add_nodes();
    for (int k = 0; k < 6; ++k) node->add_to_world(std::generate_canonical<double, 53>(random));
  }
  return scene;
}

class MotionTest : public testing::Test, public Simulation {
 protected:
  using Simulation::Run;

  MotionTest() { SetScene(Movers(1, 0), 0); }

  // An edit, and a tick that has checked the first client's cells against all but the last three.
  // The world as a whole never settles.
  void Move(bool settled, std::vector<KeyedCell> changes = {}, int movers = 1) {
    ++revision;
    SetScene(Movers(movers, revision), revision);
    const uint64_t lit = std::max<uint64_t>(revision, 3) - 3;
    Publish({.changes = std::move(changes), .clients = {{kFirstClient, lit, settled}}});
    Run(kFrameMs);
  }

  uint64_t revision = 0;
};

TEST_F(MotionTest, AClientSettlesAndStaysSoWhileSomethingMovesElsewhere) {
  const SimulatedClient& client = Join();
  const SimulatedClient& other = Join();
  for (int i = 0; i < 10; ++i) Move(false, Floor(16, 100));
  EXPECT_FALSE(client.state().settled);
  for (int i = 0; i < 10; ++i) Move(true);

  // A brick within its reach goes on changing, for cells that another client wants.
  uint64_t told = 0;
  for (int i = 0; i < 200; ++i) {
    Move(true, {MakeCell({40, 0, 40}, 0, 2, vec3(i % 2 == 0 ? 100 : 103))});
    const SessionState state = client.state();
    ASSERT_TRUE(state.settled) << i;
    ASSERT_LE(state.revision, revision - 3);
    ASSERT_GE(state.revision, std::exchange(told, state.revision));
    ASSERT_EQ(state.lit_revision, state.revision);
    ASSERT_GE(client.machine.scene()->revision(), state.revision);
    ASSERT_GE(state.latest_revision + 2, revision);
    ASSERT_FALSE(other.state().settled);
  }
  EXPECT_GT(told, revision - 110) << "a wanted brick waits 3 s at most";
}

TEST_F(MotionTest, IsNeverSettledAtAnEditsRevisionWithoutItsLight) {
  SimulatedClient& client = Join();
  Move(false, Floor(40, 100));
  for (int i = 0; i < 20; ++i) Move(true);
  ASSERT_TRUE(client.state().settled);
  client.requests.SetBytesPerSecond(4000);

  // The world takes three ticks to find that this edit darkens the floor, and is done within one.
  const uint64_t edit = revision + 1;
  const auto done = [&] { return client.state().settled && client.state().revision >= edit; };
  for (int i = 0; i < 1000 && !done(); ++i) {
    Move(true, i == 3 ? Floor(40, 10, 2) : std::vector<KeyedCell>());
  }
  ASSERT_TRUE(done());
  client.Mirror();
  EXPECT_EQ(client.mirror, AsStreamed(Floor(40, 10, 2)));
}

TEST_F(MotionTest, SettlingDoesNotWaitForBricksThatAreNotWanted) {
  SimulatedClient& client = Join();
  Tick(Floor(16, 100));
  ASSERT_TRUE(Settle());
  client.MoveTo({50, 1, 0});
  for (int i = 0; i < 5; ++i) Move(false);
  const uint64_t bricks = publisher().stats().bricks_sent;
  Move(false, Floor(16, 104));
  for (int i = 0; i < 10; ++i) Move(true);
  EXPECT_TRUE(client.state().settled);
  EXPECT_EQ(publisher().stats().bricks_sent, bricks);
}

TEST_F(MotionTest, SmallChangesWaitDuringASeriesOfEditsButNotAtItsEnds) {
  SimulatedClient& client = Join();
  Tick(Floor(16, 100));
  ASSERT_TRUE(Settle());
  const uint64_t bricks = publisher().stats().bricks;
  const auto edit = [&] {
    ++revision;
    Edit(Movers(1, revision), Floor(16, 100 + 0.1f * static_cast<float>(revision + 20)));
    Run(kFrameMs);
  };
  edit();
  Run(kFrameMs);
  EXPECT_EQ(client.state().lit_revision, 1);
  EXPECT_EQ(publisher().stats().bricks_sent, 2 * bricks);

  for (int i = 0; i < 100; ++i) edit();
  EXPECT_LE(publisher().stats().bricks_sent, 8 * bricks);
  Run(300);
  EXPECT_EQ(client.state().lit_revision, revision);
  client.Mirror();
  EXPECT_TRUE(Agrees(client));
}

TEST_F(MotionTest, AChangeThatMotionMakesGoesSoonerThanNoiseOfItsSize) {
  Join();
  Tick(Floor(16, 100));
  ASSERT_TRUE(Settle());
  Run(1000);  // A client that has just joined gets every change sooner.
  const auto bricks_sent_for = [&](float lux, uint32_t confidence, bool in_motion) {
    std::vector<KeyedCell> floor = Floor(16, lux);
    for (KeyedCell& change : floor) {
      change.cell = RemoraMakeCell(change.cell.light, uvec3(0), confidence | kRemoraPresent);
    }
    const uint64_t before = publisher().stats().bricks_sent;
    Publish({.changes = std::move(floor), .in_motion = in_motion});
    Run(3 * kFrameMs);
    const uint64_t sent = publisher().stats().bricks_sent - before;
    EXPECT_TRUE(Settle());
    return sent;
  };
  EXPECT_EQ(bricks_sent_for(103, 5, true), publisher().stats().bricks);
  EXPECT_EQ(bricks_sent_for(106, 5, false), 0);
  EXPECT_EQ(bricks_sent_for(109, 6, true), 0) << "surer light is noise that fades";
}

TEST_F(MotionTest, RefinementIsQuickAfterAJoinAndSlowForAWalker) {
  const SimulatedClient& standing = Join();
  SimulatedClient& walker = Join();
  walker.MoveTo({0, 1, 0}, {}, {1, 0, 0});
  const auto light = [&](float lux, uint32_t confidence, int then_ms) {
    Tick({MakeCell({0, 0, 0}, 0, 2, vec3(lux), confidence)});
    Run(then_ms);
  };
  const auto confidence_of = [](const SimulatedClient& client) {
    return client.replica.bricks().begin()->second.cells.at(0).flags;
  };
  light(100, 4, 30);
  light(105, 5, 60);
  EXPECT_EQ(confidence_of(standing), 5);
  EXPECT_EQ(confidence_of(walker), 5);

  Run(2000);
  light(110, 6, 100);
  EXPECT_EQ(confidence_of(standing), 5);
  Run(600);
  EXPECT_EQ(confidence_of(standing), 6);
  EXPECT_EQ(confidence_of(walker), 5);

  SetScene(Movers(1, 1), 1);
  light(200, 3, 50);
  EXPECT_EQ(confidence_of(walker), 3) << "an edit is no refinement";
}

TEST_F(MotionTest, ASceneThatNobodyFollowsIsNeverExported) {
  SimulatedClientOptions options;
  options.machine.follow_scene = false;
  const SimulatedClient& client = Join(options);
  for (int i = 0; i < 10; ++i) Move(false);
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.state().revision, revision);
  EXPECT_EQ(exports, 0);

  const SimulatedClient& first = Join();
  const SimulatedClient& second = Join();
  ASSERT_TRUE(Settle());
  EXPECT_EQ(first.machine.scene()->revision(), revision);
  EXPECT_EQ(second.machine.scene()->revision(), revision);
  EXPECT_EQ(exports, 1);
}

TEST_F(MotionTest, SceneStatesKeepToAShareOfTheRateAndTheLastArrives) {
  SimulatedClient& player = Join();
  SimulatedClient& preview = Join();
  preview.requests.SetBytesPerSecond(50 * kDefaultBytesPerSecond);
  ASSERT_TRUE(Settle());
  Move(false, {}, 200);
  Run(kFrameMs);
  EXPECT_EQ(player.machine.scene()->revision(), 1) << "the first edit goes at once";

  player.bytes = 0;
  for (int ms = 0; ms < 6000; ms += kFrameMs) {
    Move(false, {}, 200);
    ASSERT_GE(player.machine.scene()->revision(), player.state().revision);
    ASSERT_GE(preview.machine.scene()->revision() + 3, revision);
  }
  const double mbit_s = 8e-6 * static_cast<double>(player.bytes) / 6;
  EXPECT_GT(mbit_s, 0.15);
  EXPECT_LT(mbit_s, 0.28);

  Publish({{}, revision, true});
  for (int i = 0; i < 100 && !player.state().settled; ++i) Run(10);
  EXPECT_TRUE(player.state().settled);
  EXPECT_EQ(player.machine.scene()->revision(), revision);
}

TEST_F(MotionTest, SlowExportsTakeATenthOfTheTimeAndDoNotDelayAJoiner) {
  const SimulatedClient& client = Join();
  ASSERT_TRUE(Settle());
  export_ms = 200;
  exports = 0;
  for (int ms = 0; ms < 9000; ms += kFrameMs) Move(false);
  EXPECT_GE(exports, 4);
  EXPECT_LE(exports, 6);

  const SimulatedClient& joiner = Join();
  Run(50);
  ASSERT_TRUE(joiner.state().connected);
  EXPECT_EQ(joiner.machine.scene()->revision(), revision);
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.machine.scene()->revision(), revision);
}

}  // namespace
}  // namespace remora::test
