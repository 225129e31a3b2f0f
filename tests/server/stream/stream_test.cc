// The whole protocol between its two state machines, with no socket and no thread.
#include <gtest/gtest.h>

#include "remora/v1/scene.pb.h"
#include "tests/client/stream/bake.h"
#include "tests/server/stream/simulation.h"

namespace remora::test {
namespace {

v1::SceneState SceneWithLamp(float intensity) {
  v1::SceneState scene;
  scene.add_lights()->mutable_values()->set_intensity(intensity);
  return scene;
}

float LampOf(const SimulatedClient& client) {
  return client.machine.scene()->lights(0).values().intensity();
}

TEST(Stream, JoinsFollowsAnEditAndResumesAfterACut) {
  Simulation simulation;
  const auto bricks_sent = [&] { return simulation.publisher().stats().bricks_sent; };

  // Join. The floor is 8 by 8 bricks, and the client wants them all.
  simulation.SetScene(SceneWithLamp(100), 0);
  simulation.Tick(Floor(32, 100));
  SimulatedClient& client = simulation.Join();
  ASSERT_TRUE(simulation.Settle());
  ASSERT_EQ(simulation.publisher().stats().cells, 64 * 64);
  EXPECT_EQ(client.mirror, simulation.cells());
  EXPECT_EQ(LampOf(client), 100);
  EXPECT_EQ(bricks_sent(), 64);

  // Edit: the 4 bricks in the middle dim.
  simulation.Edit(SceneWithLamp(10), Floor(8, 10));
  EXPECT_NE(client.mirror, simulation.cells());
  ASSERT_TRUE(simulation.Settle());
  EXPECT_EQ(client.mirror, simulation.cells());
  EXPECT_EQ(LampOf(client), 10);
  EXPECT_EQ(client.state().lit_revision, 1);
  EXPECT_EQ(bricks_sent(), 64 + 4);

  // Cut, with a change to 1 brick on its way. The client keeps the cells that the server had.
  const CellBits before_cut = simulation.cells();
  client.reading = false;
  simulation.Tick({MakeCell({20, 0, 20}, 0, 2, vec3(7))});
  ASSERT_TRUE(simulation.Settle());
  ASSERT_EQ(bricks_sent(), 64 + 4 + 1);
  client.Cut();
  client.reachable = false;
  client.reading = true;
  // While it is away, 1 more brick changes, 1 is new and 1 is emptied.
  std::vector<KeyedCell> changes = {MakeCell({-20, 0, 20}, 0, 2, vec3(7)),
                                    MakeCell({0, 12, 0}, 0, 2, vec3(7))};
  for (const KeyedCell& cell : Floor(32, 100)) {
    if (BrickOf(cell.key) == MakeBrickId({-20, 0, -20}, 0, 2)) {
      changes.push_back(Withdrawal(cell.key));
    }
  }
  simulation.Edit(SceneWithLamp(50), changes);
  simulation.Run(10000);
  client.Mirror();
  EXPECT_EQ(client.mirror, before_cut);
  EXPECT_FALSE(client.state().connected);
  EXPECT_TRUE(absl::IsUnavailable(client.state().error));
  EXPECT_TRUE(simulation.world.interests.empty());

  // Resume. The client finds its way back by itself, and is sent only the 3 bricks that differ.
  client.reachable = true;
  ASSERT_TRUE(simulation.Settle());
  ASSERT_EQ(simulation.publisher().stats().cells, 64 * 64 + 1 - 64);
  EXPECT_EQ(client.mirror, simulation.cells());
  EXPECT_EQ(LampOf(client), 50);
  EXPECT_EQ(client.state().lit_revision, 2);
  EXPECT_EQ(bricks_sent(), 64 + 4 + 1 + 3);
  EXPECT_EQ(simulation.world.interests.size(), 1);

  // A cut during which nothing changes costs no brick at all.
  client.Cut();
  ASSERT_TRUE(simulation.Settle());
  EXPECT_EQ(client.mirror, simulation.cells());
  EXPECT_EQ(bricks_sent(), 64 + 4 + 1 + 3);
  EXPECT_EQ(client.state().connections, 3);
  EXPECT_EQ(client.state().mismatches, 0);
  EXPECT_EQ(client.state().error, absl::OkStatus());
}

TEST(Stream, RepairsAMismatchByReconnecting) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join();
  simulation.Tick(Floor(8, 100));
  simulation.Run(10);
  v1::ServerMessage message;
  ASSERT_TRUE(message.ParseFromString(client.in_flight.at(0)));
  message.set_checksum(message.checksum() + 1);
  client.in_flight[0] = message.SerializeAsString();
  simulation.Run(10);
  EXPECT_TRUE(absl::IsDataLoss(client.state().error));
  EXPECT_EQ(client.state().mismatches, 4);
  EXPECT_EQ(client.state().cells, 0);
  ASSERT_TRUE(simulation.Settle());
  EXPECT_EQ(client.mirror, simulation.cells());
}

TEST(Stream, StartsFromAFileAndThenFetchesOnlyWhatDiffers) {
  SimulatedClientOptions with_file;
  with_file.machine.file = Bake(Floor(16, 100));
  Simulation simulation;
  simulation.Tick(Floor(16, 100));
  SimulatedClient& client = simulation.Join(with_file);
  client.reachable = false;
  simulation.Run(1000);
  client.Mirror();
  EXPECT_EQ(client.mirror, simulation.cells());
  EXPECT_FALSE(client.state().settled);

  simulation.Tick({MakeCell({0, 0, 0}, 0, 2, vec3(7))});
  client.reachable = true;
  ASSERT_TRUE(simulation.Settle());
  EXPECT_EQ(client.mirror, simulation.cells());
  EXPECT_EQ(simulation.publisher().stats().bricks_sent, 1);
}

}  // namespace
}  // namespace remora::test
