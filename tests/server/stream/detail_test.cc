// The flag kRemoraFiner, the detail that it leads to, and clients whose format has neither.
#include <gtest/gtest.h>

#include "remora/v1/scene.pb.h"
#include "tests/client/stream/bake.h"
#include "tests/server/stream/simulation.h"

namespace remora::test {
namespace {

constexpr uint32_t kFlagged = kRemoraSettled | kRemoraFiner;
constexpr dvec3 kEye{0, 1, 0};
constexpr vec3 kForward{1, 0, 0};

// The floor's cell of a level, `x_m` ahead of the eye. Level 2 serves from 8 to 16 m.
KeyedCell FloorAt(int x_m, int level, uint32_t flags = kRemoraSettled) {
  return MakeCell({x_m * 16 >> level, 0, 0}, level, 2, vec3(100), flags);
}

std::vector<KeyedCell> FlaggedLevels(int x_m) {
  return {FloorAt(x_m, 3, kFlagged), FloorAt(x_m, 2, kFlagged), FloorAt(x_m, 1, kFlagged),
          FloorAt(x_m, 0, kFlagged)};
}

bool Holds(const SimulatedClient& client, int x_m, int level) {
  return client.replica.bricks().contains(BrickOf(FloorAt(x_m, level).key));
}

class DetailTest : public testing::Test, public Simulation {
 protected:
  using Simulation::Run;

  SimulatedClient& Stand(const SimulatedClientOptions& options = {}) {
    SimulatedClient& client = Join(options);
    client.MoveTo(kEye, kForward);
    return client;
  }
};

TEST_F(DetailTest, GoesTwoLevelsDownAndOnlyAhead) {
  const SimulatedClient& client = Stand();
  for (const int x_m : {12, -12, 24}) Tick(FlaggedLevels(x_m));
  ASSERT_TRUE(Settle());
  EXPECT_TRUE(Agrees(client));
  EXPECT_TRUE(Holds(client, 12, 0));
  EXPECT_TRUE(Holds(client, 24, 1));
  EXPECT_FALSE(Holds(client, 24, 0));
  EXPECT_TRUE(Holds(client, -12, 2));
  EXPECT_FALSE(Holds(client, -12, 1));
}

TEST_F(DetailTest, FollowsOnlyAnUnbrokenLineOfFlagsWheneverTheyAreSet) {
  const SimulatedClient& client = Stand();
  // The fine cells are another player's. The flag on level 2 is over another brick of level 1.
  Tick({FloorAt(12, 2), FloorAt(13, 2, kFlagged), FloorAt(12, 1, kFlagged), FloorAt(12, 0)});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.state().bricks, 1);
  Tick({FloorAt(12, 2, kFlagged)});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.state().bricks, 3);
  Tick({FloorAt(13, 1)});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.mirror, cells());
}

TEST_F(DetailTest, WaitsUntilTheViewStandsStill) {
  SimulatedClient& client = Join();
  client.MoveTo(kEye, kForward, {0.3, 0, 0});
  Tick(FlaggedLevels(12));
  ASSERT_TRUE(Settle());
  EXPECT_FALSE(Holds(client, 12, 1));
  client.MoveTo(kEye, kForward, {0.2, 0, 0});
  ASSERT_TRUE(Settle());
  EXPECT_TRUE(Holds(client, 12, 0));
}

TEST_F(DetailTest, ComesLastAndSettlingWaitsForIt) {
  Tick(Floor(40, 100));
  Tick(FlaggedLevels(12));
  Publish({{}, 0, true});
  SimulatedClient& client = Stand();
  client.requests.SetBytesPerSecond(1000);
  for (int i = 0; i < 5000 && !Holds(client, 12, 1); ++i) {
    ASSERT_FALSE(client.state().settled);
    Run(10);
  }
  EXPECT_GT(client.state().cells, 80 * 80);
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.mirror, cells());
}

TEST_F(DetailTest, TheFlagsThatLeadToItDoNotWaitForSettling) {
  SimulatedClient& client = Stand();
  Tick({FloorAt(12, 2)});
  ASSERT_TRUE(Settle());
  Tick({FloorAt(12, 2, kFlagged), FloorAt(12, 1)});
  Run(1000);
  client.Mirror();
  EXPECT_EQ(client.mirror, cells());
}

TEST_F(DetailTest, OnAFullLinkItHoldsBackNoRevisionAndWhatIsHeldFollowsItsLight) {
  SimulatedClient& client = Stand();
  Tick(FlaggedLevels(12));
  ASSERT_TRUE(Settle());
  client.requests.SetBytesPerSecond(4000);
  const auto edit = [&](int times) {
    for (int i = 0; i < times; ++i) {
      Edit({}, Floor(40, i % 2 == 0 ? 100 : 200, i));
      Run(30);
    }
  };
  edit(50);
  const KeyedCell darkened = MakeCell({12 * 16, 0, 0}, 0, 2, vec3(10), kFlagged);
  Tick(FlaggedLevels(24));
  Tick({darkened});
  edit(350);
  EXPECT_FALSE(Holds(client, 24, 1));
  EXPECT_GT(client.state().lit_revision, 250);
  client.Mirror();
  EXPECT_EQ(client.mirror.at(darkened.key), AsStreamed(std::vector{darkened}).at(darkened.key));
}

TEST_F(DetailTest, IsTheFirstToGoFromAFullTable) {
  const SimulatedClient& client = Stand({.table_cells = kMinTableCells});
  Tick(FlaggedLevels(12));
  ASSERT_TRUE(Settle());
  ASSERT_TRUE(Holds(client, 12, 0));
  // These leave room for one brick of the two.
  Tick(Floor(31, 100));
  for (int level = 4; level < kRemoraLevels; ++level) Tick({FloorAt(0, level)});
  ASSERT_TRUE(Settle());
  EXPECT_FALSE(Holds(client, 12, 0));
  EXPECT_TRUE(Holds(client, 12, 1));
  EXPECT_EQ(client.state().cells, 62 * 62 + 3 + 12);
}

TEST_F(DetailTest, AClientOfFormatOneGetsNeitherFlagsNorDetail) {
  SimulatedClient& client = Stand({.format = BrickFormat::kPlanes});
  const std::vector<KeyedCell> plain = {FloorAt(12, 3), FloorAt(12, 2)};
  Tick(plain);
  ASSERT_TRUE(Settle());
  Tick(FlaggedLevels(12));
  ASSERT_TRUE(Settle());
  client.Cut();
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.mirror, AsStreamed(plain));
  EXPECT_EQ(publisher().stats().bricks_sent, 2) << "a flag is no change, also to a resumed stream";
}

TEST_F(DetailTest, AFileWithoutFlagsServesEachFormatAsFarAsItIsEqual) {
  Tick({FloorAt(12, 3), FloorAt(12, 2, kFlagged)});
  for (const BrickFormat format : {BrickFormat::kPlanes, BrickFormat::kRangeCoded}) {
    SimulatedClientOptions options{.format = format};
    options.machine.file = Bake(std::vector{FloorAt(12, 3), FloorAt(12, 2)});
    SimulatedClient& client = Join(options);
    client.MoveTo({1.0e6, 1, 0});
    ASSERT_TRUE(Settle());
    client.MoveTo(kEye, kForward);
    ASSERT_TRUE(Settle());
    EXPECT_TRUE(Agrees(client));
    EXPECT_EQ(publisher().stats().bricks_sent, format == BrickFormat::kPlanes ? 0 : 1);
  }
}

}  // namespace
}  // namespace remora::test
