// Tints, and the clients and servers whose format has none.
#include <gtest/gtest.h>

#include "tests/client/stream/bake.h"
#include "tests/server/stream/simulation.h"

namespace remora::test {
namespace {

// An air cell near the origin, and its tint.
std::vector<KeyedCell> TintedAir(int steps) {
  const KeyedCell air = MakeCell({1, 2, 0}, 3, kRemoraAir, vec3(100));
  return {air, {TintKeyOf(air.key), MakeTintCell({0, steps, 0}, {-3, 0, 1})}};
}

class TintTest : public testing::Test, public Simulation {};

TEST_F(TintTest, GoesOnlyToFormatThreeAndIsNotSentAgainToAResumedStream) {
  SimulatedClient& newest = Join();
  const SimulatedClient& first = Join({.format = BrickFormat::kPlanes});
  const SimulatedClient& second = Join({.format = BrickFormat::kRangeCoded});
  for (const int steps : {20, -7}) {
    Tick(TintedAir(steps));
    ASSERT_TRUE(Settle());
    EXPECT_EQ(newest.mirror, AsStreamed(TintedAir(steps)));
    EXPECT_EQ(first.mirror, AsStreamed(std::vector{TintedAir(steps)[0]}));
    EXPECT_EQ(second.mirror, first.mirror);
  }
  const uint64_t sent = publisher().stats().bricks_sent;
  newest.Cut();
  ASSERT_TRUE(Settle());
  EXPECT_EQ(newest.mirror, cells());
  EXPECT_EQ(publisher().stats().bricks_sent, sent);
}

TEST_F(TintTest, ComesFromABakedFile) {
  Tick(TintedAir(20));
  SimulatedClientOptions options;
  options.machine.file = Bake(TintedAir(20));
  SimulatedClient& client = Join(options);
  client.MoveTo({1.0e6, 1, 0});
  ASSERT_TRUE(Settle());
  client.MoveTo({0, 1, 0});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(client.mirror, cells());
  EXPECT_EQ(publisher().stats().bricks_sent, 0u);
}

TEST(Tints, AreHiddenFromAnEarlierServerAndThenForgotten) {
  Replica replica(kDefaultTableCells);
  replica.SetLattice(Lattice());
  const std::vector<Brick> bricks = ToBricks(TintedAir(20));
  for (const Brick& brick : bricks) replica.Put(brick);
  v1::Hello hello;
  replica.Describe(hello);
  ASSERT_EQ(hello.held().ids_size(), 2);
  for (const uint64_t id : hello.held().ids()) EXPECT_EQ(id, bricks[0].id);
  EXPECT_EQ(hello.held().hashes(1), bricks[0].Hash());

  v1::ServerMessage message;
  message.mutable_welcome()->set_brick_format(2);
  *message.mutable_welcome()->mutable_lattice() = hello.lattice();
  ASSERT_TRUE(replica.Apply(message, nullptr).ok());
  EXPECT_EQ(replica.cell_count(), 1u);
}

}  // namespace
}  // namespace remora::test
