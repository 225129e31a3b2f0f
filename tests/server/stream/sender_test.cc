// Which bricks the server sends, and when.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "remora/v1/scene.pb.h"
#include "server/stream/inventory.h"
#include "tests/client/stream/bake.h"
#include "tests/server/stream/simulation.h"

namespace remora::test {
namespace {

// The first number of an event picks its kind, and the second seeds its details.
void Perform(uint8_t kind, uint32_t seed, Simulation& simulation, SimulatedClient& client) {
  std::mt19937_64 random(seed);
  std::vector<KeyedCell> changes;
  const std::vector<KeyedCell>& history = simulation.history;
  switch (kind % 8) {
    case 0:
    case 1:
      for (uint32_t i = 0; i < seed % 100; ++i)
        changes.push_back(RandomCell(random, kind % 8 == 0 ? 6 : 90));
      return simulation.Tick(changes);
    case 2:
      for (uint32_t i = 0; i < seed % 200 && !history.empty(); ++i) {
        const Key key = history[random() % history.size()].key;
        changes.push_back(i % 2 == 0 ? Withdrawal(key)
                                     : KeyedCell{key, RandomCell(random, 1).cell});
      }
      return simulation.Tick(changes);
    case 3:
      return client.MoveTo({static_cast<double>(seed % 24) - 12, 1, 0}, {0, 0, 1});
    case 4:
      client.reading = seed % 2 == 0;
      client.requests.SetBytesPerSecond(2000 << seed % 8);
      return;
    case 5:
      return client.Cut();
    case 6:
      return client.Mirror(seed % 300);
    default:
      return simulation.Run(static_cast<int>(seed % 400));
  }
}

TEST(Sender, LeavesEveryClientEqualToTheServerAfterAnyEvents) {
  const auto property = [](const std::vector<std::pair<uint8_t, uint32_t>>& events) {
    Simulation simulation;
    const std::array clients = {&simulation.Join(),
                                &simulation.Join({.format = BrickFormat::kPlanes})};
    for (const auto& [kind, seed] : events) {
      Perform(kind, seed, simulation, *clients[seed / 16 % 2]);
      simulation.Run(10);
    }
    for (SimulatedClient* client : clients) client->reading = true;
    RC_ASSERT(simulation.Settle());
    for (const SimulatedClient* client : clients) {
      RC_ASSERT(simulation.Agrees(*client));
      RC_ASSERT(client->state().mismatches == 0u);
    }
  };
  rc::detail::TestParams parameters;
  parameters.seed = 2026;
  parameters.maxSuccess = 80;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << result;
}

TEST(Sender, KeepsToTheRateAndSendsWhatIsAheadFirst) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join();
  client.requests.SetBytesPerSecond(1000);
  client.MoveTo({0, 1, 0}, {1, 0, 0});
  simulation.Tick(Floor(64, 100));
  simulation.Run(2000);
  EXPECT_GT(client.bytes, 2000);
  EXPECT_LT(client.bytes, 3500);  // Two seconds, a second's burst, and the last message's excess.
  int ahead = 0;
  for (const auto& [id, brick] : client.replica.bricks()) ahead += BrickLowCell(id).x >= 0 ? 1 : 0;
  EXPECT_GT(ahead, client.replica.bricks().size() * 2 / 3);
  ASSERT_TRUE(simulation.Settle());
  EXPECT_TRUE(simulation.Agrees(client));
}

TEST(Sender, IsSilentOnceSettled) {
  Simulation simulation;
  const SimulatedClient& client = simulation.Join();
  simulation.Tick(Floor(16, 100));
  ASSERT_TRUE(simulation.Settle());
  const size_t bytes = client.bytes;
  simulation.Run(5000);
  EXPECT_EQ(client.bytes, bytes);
  EXPECT_TRUE(simulation.idle());
  EXPECT_EQ(client.machine.wake_time(), kNever);
}

TEST(Sender, GivesAStalledReaderThePresentAndNoBacklog) {
  Simulation simulation;
  SimulatedClient& stalled = simulation.Join();
  const SimulatedClient& other = simulation.Join();
  stalled.reading = false;
  stalled.requests.SetBytesPerSecond(50000);
  for (int tick = 0; tick < 60; ++tick) {
    simulation.Tick(Floor(24, tick % 2 == 0 ? 100 : 300, tick));
    simulation.Run(50);
  }
  ASSERT_TRUE(simulation.Settle());
  EXPECT_TRUE(simulation.Agrees(other));
  EXPECT_LT(stalled.bytes, 10000);
  stalled.reading = true;
  ASSERT_TRUE(simulation.Settle());
  EXPECT_TRUE(simulation.Agrees(stalled));
  EXPECT_LT(stalled.bytes, other.bytes / 4);
}

TEST(Sender, FillsASmallTableWithTheNearestAndTheCoarsest) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join({.table_cells = kMinTableCells});
  std::vector<KeyedCell> cells = Floor(64, 100);
  cells.push_back(MakeCell({-3, 0, 3}, 4, 2, vec3(100)));
  simulation.Tick(cells);
  for (const int x : {-40, 40}) {
    client.MoveTo({x / 16.0, 0.5, 0});
    ASSERT_TRUE(simulation.Settle());
    EXPECT_LE(client.mirror.size(), kMinTableCells);
    EXPECT_GT(client.mirror.size(), kMinTableCells * 0.95);
    EXPECT_TRUE(client.mirror.contains(cells.back().key));
    EXPECT_TRUE(client.mirror.contains(JoinKey(RemoraKey({x, 0, 0}, 0, 2))));
    EXPECT_FALSE(client.mirror.contains(JoinKey(RemoraKey({-x, 0, 0}, 0, 2))));
  }
}

TEST(Inventory, ABrickWaitsOnlyFromWhenTheTableHasRoomForIt) {
  BrickStore store;
  store.Apply(std::vector<std::vector<KeyedCell>>{Floor(32, 100)}, 1);
  Inventory inventory;
  const ViewRequest view{{0, 0.5, 0}};
  inventory.Search(store, Demand({}, {&view, 1}, {}));
  const size_t fitted = inventory.Compare(store, {.now_ms = 1, .table_cells = 640}).stale.size();
  ASSERT_EQ(fitted, 10);

  const std::vector<StaleBrick> stale = inventory.Compare(store, {.now_ms = 60001}).stale;
  ASSERT_GT(stale.size(), fitted);
  EXPECT_EQ(std::ranges::count(stale, 60000, &StaleBrick::age_ms), fitted);
  EXPECT_EQ(std::ranges::count(stale, 0, &StaleBrick::age_ms), stale.size() - fitted);
}

TEST(Sender, SendsAReturningClientOnlyWhatChanged) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join();
  simulation.Tick(Floor(32, 100));
  ASSERT_TRUE(simulation.Settle());
  const size_t first = std::exchange(client.bytes, 0);
  client.Cut();
  simulation.Tick({MakeCell({0, 0, 0}, 0, 2, vec3(7))});
  ASSERT_TRUE(simulation.Settle());
  EXPECT_TRUE(simulation.Agrees(client));
  EXPECT_LT(client.bytes, first / 8);
}

TEST(Sender, LetsAClientShadeWithItsOldLightWhileARestartedWorldIsCold) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join();
  simulation.Tick(Floor(16, 100));
  ASSERT_TRUE(simulation.Settle());
  simulation.Restart();
  simulation.Run(500);
  EXPECT_EQ(client.state().epoch, 2);
  EXPECT_EQ(client.replica.cell_count(), 32 * 32);
  simulation.Tick(Floor(8, 5));
  ASSERT_TRUE(simulation.Settle());
  EXPECT_EQ(client.mirror, AsStreamed(Floor(8, 5)));
}

TEST(Sender, UpdatesBricksThatAClientHasLeftBehind) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join();
  simulation.Tick(Floor(16, 100));
  ASSERT_TRUE(simulation.Settle());
  client.MoveTo({50, 1, 0});
  simulation.Run(100);
  simulation.Tick(Floor(16, 0));
  simulation.Run(1000);
  EXPECT_EQ(client.replica.Sample({0, 0.03, 0}, {0, 1, 0}, {0, 1, 0}, 0).irradiance_lux, vec3(0));
}

TEST(Sender, CallsARevisionLitOnlyOnceItsLightHasArrived) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join();
  simulation.Tick(Floor(40, 100));
  ASSERT_TRUE(simulation.Settle());
  client.requests.SetBytesPerSecond(1000);
  simulation.Edit({}, Floor(40, 10, 2));
  simulation.Run(200);
  EXPECT_EQ(client.state().revision, 1);
  EXPECT_EQ(client.state().lit_revision, 0);
  for (int i = 0; i < 2000 && client.state().lit_revision == 0; ++i) simulation.Run(10);
  EXPECT_EQ(client.state().lit_revision, 1);
  client.Mirror();
  EXPECT_TRUE(simulation.Agrees(client));
}

TEST(Sender, EncodesAChangeOnceForAllClients) {
  Simulation simulation;
  for (int i = 0; i < 16; ++i) simulation.Join();
  for (const float lux : {100, 300}) {
    simulation.Tick(Floor(16, lux));
    ASSERT_TRUE(simulation.Settle());
  }
  const PublisherStats stats = simulation.publisher().stats();
  EXPECT_EQ(stats.bricks_encoded, 2 * stats.bricks);
  EXPECT_EQ(stats.bricks_sent, 16 * stats.bricks_encoded);
}

TEST(Sender, NamesTheBricksThatTheClientsFileHas) {
  SimulatedClientOptions with_file;
  with_file.machine.file = Bake(Floor(32, 100));
  Simulation simulation;
  simulation.Tick(Floor(32, 100));
  simulation.Tick({MakeCell({0, 0, 0}, 0, 2, vec3(7))});
  const SimulatedClient& plain = simulation.Join();
  SimulatedClient& client = simulation.Join(with_file);
  // It connects while it is far away, so it has read none of the file.
  client.MoveTo({1000, 1, 0});
  ASSERT_TRUE(simulation.Settle());
  ASSERT_EQ(client.state().cells, 0);
  client.MoveTo({0, 1, 0});
  ASSERT_TRUE(simulation.Settle());
  EXPECT_TRUE(simulation.Agrees(client));
  EXPECT_LT(client.bytes, plain.bytes / 5);
}

}  // namespace
}  // namespace remora::test
