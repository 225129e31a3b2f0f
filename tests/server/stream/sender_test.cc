// The server's sender and the client's replica, joined by a simulated link and clock.
#include "server/stream/sender.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <deque>
#include <set>

#include "client/stream/pager.h"
#include "client/stream/replica.h"
#include "proto/codec/wire.h"
#include "tests/support/sample_cells.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using std::chrono::milliseconds;

struct SimulatedClient {
  explicit SimulatedClient(uint32_t table_cells) : replica(table_cells) {
    wishes.greeted = true;
    wishes.table_cells = table_cells;
    replica.RedeliverAll();
    MoveTo({0, 1, 0});
  }

  void MoveTo(dvec3 position_m, vec3 forward = {}) {
    wishes.views = {{position_m, forward}};
    ++wishes.serial;
  }

  // What is on its way is lost.
  void Reconnect() {
    in_flight.clear();
    sender = {};
    progress = {};
    wishes.acknowledged = 0;
    v1::Hello hello;
    replica.Describe(hello);
    wishes.held.clear();
    for (int i = 0; i < hello.held().ids_size(); ++i) {
      wishes.held.push_back({hello.held().ids(i), hello.held().hashes(i), hello.held().cells(i)});
    }
  }

  void Mirror(size_t most) {
    std::vector<KeyedCell> changes(most);
    const TakenChanges taken = replica.changes().Take(changes);
    changes.resize(taken.count);
    std::set<Key> keys;
    for (const KeyedCell& change : changes) EXPECT_TRUE(keys.insert(change.key).second);
    if (taken.clear) mirror.clear();
    ApplyChanges(changes, mirror);
  }

  ClientWishes wishes;
  Sender sender;
  Replica replica;
  const CacheReader* file = nullptr;
  std::deque<v1::ServerMessage> in_flight;
  bool reading = true;
  v1::Progress progress;
  size_t bytes = 0;
  CellBits mirror;
};

class Simulation {
 public:
  SimulatedClient& Join(uint32_t table_cells = kDefaultTableCells) {
    return clients_.emplace_back(table_cells);
  }

  void Tick(std::vector<KeyedCell> changes) {
    history.insert(history.end(), changes.begin(), changes.end());
    const std::vector<BrickId> created =
        published.store.Apply({&changes, 1}, ++published.tick_time_us);
    published.created.insert(published.created.end(), created.begin(), created.end());
    published.settled = false;
  }

  void Run(int duration_ms) {
    for (int ms = 0; ms < duration_ms; ms += 10) {
      now_ += milliseconds(10);
      for (SimulatedClient& client : clients_) Serve(client);
      published.created.clear();
    }
  }

  // Runs until every client that reads says so, and mirrors all.
  bool Settle() {
    published.settled = true;
    for (int step = 0; step < 2000; ++step) {
      Run(50);
      if (!std::all_of(clients_.begin(), clients_.end(), [](const SimulatedClient& c) {
            return !c.reading ||
                   (c.progress.settled() && c.progress.interest_serial() == c.wishes.serial &&
                    c.in_flight.empty() && !c.sender.waiting());
          })) {
        continue;
      }
      for (SimulatedClient& client : clients_) client.Mirror(client.replica.changes().size());
      return true;
    }
    return false;
  }

  // The client has all that it wants, and nothing that it has differs from the server's.
  [[nodiscard]] bool Agrees(const SimulatedClient& client) const {
    const Demand demand(published.lattice, client.wishes.views, {});
    CellBits expected = AsStreamed(history);
    std::erase_if(expected, [&](const auto& cell) {
      const BrickId id = BrickOf(cell.first);
      return demand.Remoteness(id) > 1 && !client.replica.bricks().contains(id);
    });
    return client.mirror == expected;
  }

  Published published;
  std::vector<KeyedCell> history;

 private:
  void Serve(SimulatedClient& client) {
    for (; client.reading && !client.in_flight.empty(); client.in_flight.pop_front()) {
      const v1::ServerMessage& message = client.in_flight.front();
      EXPECT_EQ(client.replica.Apply(message, client.file), absl::OkStatus());
      if (message.has_progress()) client.progress = message.progress();
      ++client.wishes.acknowledged;
      client.wishes.acknowledged_at = now_;
    }
    client.sender.Update(published, client.wishes, client.wishes.serial, now_);
    client.wishes.offered.clear();
    if (auto message = client.sender.Compose(published, now_)) {
      client.bytes += message->ByteSizeLong() + kFramingBytes;
      client.in_flight.push_back(*std::move(message));
    }
  }

  StreamClock::time_point now_ = StreamClock::time_point() + std::chrono::hours(1);
  std::deque<SimulatedClient> clients_;
};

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
      client.wishes.bytes_per_second = 2000 << seed % 8;
      return;
    case 5:
      return client.Reconnect();
    case 6:
      return client.Mirror(seed % 300);
    default:
      return simulation.Run(static_cast<int>(seed % 400));
  }
}

TEST(Sender, LeavesEveryClientEqualToTheServerAfterAnyEvents) {
  const auto property = [](const std::vector<std::pair<uint8_t, uint32_t>>& events) {
    Simulation simulation;
    const std::array clients = {&simulation.Join(), &simulation.Join()};
    for (const auto& [kind, seed] : events) {
      Perform(kind, seed, simulation, *clients[seed / 16 % 2]);
      simulation.Run(10);
    }
    for (SimulatedClient* client : clients) client->reading = true;
    RC_ASSERT(simulation.Settle());
    for (const SimulatedClient* client : clients) RC_ASSERT(simulation.Agrees(*client));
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
  client.wishes.bytes_per_second = 1000;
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
  EXPECT_FALSE(client.sender.waiting());
}

TEST(Sender, GivesAStalledReaderThePresentAndNoBacklog) {
  Simulation simulation;
  SimulatedClient& stalled = simulation.Join();
  const SimulatedClient& other = simulation.Join();
  stalled.reading = false;
  stalled.wishes.bytes_per_second = 50000;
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
  SimulatedClient& client = simulation.Join(kMinTableCells);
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

TEST(Sender, SendsAReturningClientOnlyWhatChanged) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join();
  simulation.Tick(Floor(32, 100));
  ASSERT_TRUE(simulation.Settle());
  const size_t first = std::exchange(client.bytes, 0);
  client.Reconnect();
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
  simulation.published = {};
  simulation.history.clear();
  client.Reconnect();
  simulation.Run(500);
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
  client.wishes.bytes_per_second = 1000;
  simulation.published.revision = simulation.published.lit_revision = 1;
  simulation.Tick(Floor(40, 10, 2));
  simulation.Run(200);
  EXPECT_EQ(client.progress.revision(), 1);
  EXPECT_EQ(client.progress.lit_revision(), 0);
  for (int i = 0; i < 2000 && client.progress.lit_revision() == 0; ++i) simulation.Run(10);
  EXPECT_EQ(client.progress.lit_revision(), 1);
  client.Mirror(client.replica.changes().size());
  EXPECT_TRUE(simulation.Agrees(client));
}

TEST(Sender, EncodesAChangeOnceForAllClients) {
  Simulation simulation;
  std::array<SimulatedClient*, 16> clients{};
  for (SimulatedClient*& client : clients) client = &simulation.Join();
  for (const float lux : {100, 300}) {
    simulation.Tick(Floor(16, lux));
    ASSERT_TRUE(simulation.Settle());
  }
  uint64_t encoded = 0;
  for (SimulatedClient* client : clients) encoded += client->sender.TakeTotals().bricks_encoded;
  EXPECT_EQ(encoded, 2 * simulation.published.store.brick_count());
}

TEST(Sender, NamesTheBricksThatTheClientsFileHas) {
  const TemporaryFolder folder;
  CacheWriter writer({});
  writer.AddCells(Floor(32, 100));
  ASSERT_TRUE(writer.Commit(folder / "baked").ok());
  const auto file = CacheReader::Open(folder / "baked").value();

  Simulation simulation;
  simulation.Tick(Floor(32, 100));
  simulation.Tick({MakeCell({0, 0, 0}, 0, 2, vec3(7))});
  const SimulatedClient& plain = simulation.Join();
  SimulatedClient& client = simulation.Join();
  client.file = file.get();
  v1::BrickHashes offered;
  ASSERT_TRUE(Pager(*file).Offer(Demand({}, client.wishes.views, {}), offered).ok());
  for (int i = 0; i < offered.ids_size(); ++i)
    client.wishes.offered.push_back({offered.ids(i), offered.hashes(i)});
  ASSERT_TRUE(simulation.Settle());
  EXPECT_TRUE(simulation.Agrees(client));
  EXPECT_LT(client.bytes, plain.bytes / 5);
}

TEST(Replica, CountsAMismatchAndKeepsTheWrongBricksOut) {
  Simulation simulation;
  SimulatedClient& client = simulation.Join();
  client.reading = false;
  simulation.Tick(Floor(8, 100));
  simulation.Run(10);
  v1::ServerMessage message = client.in_flight.at(0);
  message.set_checksum(message.checksum() + 1);
  EXPECT_TRUE(absl::IsDataLoss(client.replica.Apply(message, nullptr)));
  EXPECT_EQ(client.replica.totals().mismatches, 4);
  EXPECT_EQ(client.replica.cell_count(), 0);
}

}  // namespace
}  // namespace remora::test
