#include "tests/server/stream/simulation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "proto/codec/wire.h"
#include "remora/v1/scene.pb.h"

namespace remora::test {
namespace {

// Also the time that a message takes from the server to a client.
constexpr int kStepMs = 10;

}  // namespace

void RecordingWorld::SetInterest(uint64_t client, Interest interest) {
  interests[client] = interest;
  if (interest.viewers.empty() && interest.spots.empty()) interests.erase(client);
}

absl::StatusOr<std::vector<std::optional<Spot>>> RecordingWorld::Cast(
    std::span<const SubmittedRay> rays) {
  ++casts;
  std::vector<std::optional<Spot>> hits;
  for (const auto& [origin, direction, footprint] : rays) {
    hits.emplace_back();
    if (direction.y >= 0) continue;
    hits.back() = {
        origin - dvec3(direction) * origin.y / double{direction.y}, {0, 1, 0}, footprint};
  }
  return hits;
}

void RecordingWorld::Submit(std::span<const SubmittedSample> batch) {
  samples.insert(samples.end(), batch.begin(), batch.end());
}

absl::Status RecordingWorld::Restore(std::span<const KeyedCell> cells) {
  ApplyChanges(cells, restored);
  return absl::OkStatus();
}

SimulatedClient::SimulatedClient(const SimulatedClientOptions& options)
    : format(options.format),
      requests(options.table_cells, kDefaultBytesPerSecond),
      replica(options.table_cells, options.format),
      machine(options.machine, replica),
      subscription_(options.subscription) {
  requests.RedeliverAll();
  MoveTo({0, 1, 0});
}

void SimulatedClient::MoveTo(dvec3 position_m, vec3 forward, vec3 velocity_m_s) {
  views = {{position_m, forward, velocity_m_s}};
  requests.SetViews(views, Lattice().cell_size_m);
}

void SimulatedClient::Cut(absl::Status status) {
  if (!subscriber_) return;
  subscriber_.reset();
  in_flight.clear();
  events_ = {{TransportEvent::Kind::kClosed, {}, std::move(status)}};
}

void SimulatedClient::Mirror(size_t most) {
  std::vector<KeyedCell> changes(std::min(most, replica.changes().size()));
  const TakenChanges taken = replica.changes().Take(changes);
  changes.resize(taken.count);
  std::set<Key> keys;
  for (const KeyedCell& change : changes) EXPECT_TRUE(keys.insert(change.key).second);
  if (taken.clear) mirror.clear();
  ApplyChanges(changes, mirror);
}

bool SimulatedClient::settled() const {
  return !requests.changed() && events_.empty() && in_flight.empty() && state().settled;
}

void SimulatedClient::RunClientEnd(Publisher& publisher, StreamTime now) {
  for (; reading && !in_flight.empty(); in_flight.pop_front()) {
    events_.push_back({TransportEvent::Kind::kMessage, std::move(in_flight.front())});
  }
  if (requests.changed() || now >= machine.wake_time()) events_.emplace_back();
  while (!events_.empty()) {
    if (requests.changed()) machine.Request(requests.Take());
    machine.Handle(events_.front(), now);
    events_.pop_front();
    while (const auto command = machine.Poll(now)) Execute(*command, publisher);
  }
}

void SimulatedClient::Execute(const TransportCommand& command, Publisher& publisher) {
  using Event = TransportEvent::Kind;
  switch (command.kind) {
    case TransportCommand::Kind::kOpen:
      if (!reachable)
        return events_.push_back({Event::kClosed, {}, absl::UnavailableError("away")});
      subscriber_ = publisher.Subscribe(subscription_, [this] { subscriber_ready_ = true; });
      return events_.push_back({Event::kOpened});
    case TransportCommand::Kind::kWrite:
      subscriber_ready_ |= !subscriber_->Receive(command.bytes).ok();
      return events_.push_back({Event::kWritten});
    case TransportCommand::Kind::kClose:
      return Cut(absl::CancelledError());
  }
}

void SimulatedClient::RunServerEnd() {
  if (!std::exchange(subscriber_ready_, false) || !subscriber_) return;
  while (std::optional<SubscriptionCommand> command = subscriber_->Poll()) {
    if (command->kind != SubscriptionCommand::Kind::kWrite) return Cut(command->status);
    bytes += command->bytes.size() + kFramingBytes;
    in_flight.push_back(std::move(command->bytes));
    subscriber_->OnWritten();
  }
}

SimulatedClient& Simulation::Join(const SimulatedClientOptions& options) {
  return clients_.emplace_back(options);
}

void Simulation::Restart() {
  for (SimulatedClient& client : clients_) client.Cut();
  publisher_ = Publisher::Create({.lattice = {},
                                  .epoch = ++epoch_,
                                  .now = [this] { return now_; },
                                  .on_feed_due = [this] { feed_due_ = true; },
                                  .on_round_due = [this] { round_at_ = now_; },
                                  .on_scene_due = [this] { scene_at_ = now_; }});
  world = {};
  history.clear();
  last_tick_ = {};
  revision_ = 0;
}

void Simulation::Publish(TickResult result) {
  feed_due_ = false;
  EXPECT_EQ(publisher_->Feed(world), absl::OkStatus());
  history.insert(history.end(), result.changes.begin(), result.changes.end());
  last_tick_ = {{}, result.lit_revision, result.settled, result.idle, result.clients};
  publisher_->Publish(std::move(result), ++ticks_);
}

void Simulation::Tick(std::vector<KeyedCell> changes) { Publish({std::move(changes), revision_}); }

void Simulation::SetScene(const v1::SceneState& scene, uint64_t revision) {
  const auto source = [this, bytes = scene.SerializeAsString()] {
    ++exports;
    now_ += std::chrono::milliseconds(export_ms);
    return bytes;
  };
  publisher_->SetScene(source, revision_ = revision);
}

void Simulation::Edit(const v1::SceneState& scene, std::vector<KeyedCell> changes) {
  SetScene(scene, revision_ + 1);
  Tick(std::move(changes));
}

void Simulation::Run(int duration_ms) {
  for (int ms = 0; ms < duration_ms; ms += kStepMs) {
    now_ += std::chrono::milliseconds(kStepMs);
    for (SimulatedClient& client : clients_) client.RunClientEnd(*publisher_, now_);
    if (feed_due_ && ticking) Publish(last_tick_);
    if (now_ >= scene_at_) scene_at_ = publisher_->PackScene();
    if (now_ >= round_at_) round_at_ = publisher_->Round();
    for (SimulatedClient& client : clients_) client.RunServerEnd();
  }
}

bool Simulation::Settle() {
  constexpr int kLongestMs = 100000;
  Publish({{}, revision_, true});
  const auto done = [](const SimulatedClient& c) { return !c.reading || c.settled(); };
  for (int ms = 0; ms < kLongestMs; ms += kStepMs) {
    Run(kStepMs);
    if (!idle() || !std::ranges::all_of(clients_, done)) continue;
    for (SimulatedClient& client : clients_) client.Mirror();
    return true;
  }
  return false;
}

bool Simulation::Agrees(const SimulatedClient& client) const {
  const Demand demand(Lattice(), client.views, {});
  std::vector<KeyedCell> carried = history;
  for (KeyedCell& change : carried) {
    if (client.format != BrickFormat::kPlanes) break;
    const RemoraCell cell = change.cell;
    change.cell = RemoraMakeCell(cell.light, cell.walls, RemoraFlags(cell) & ~kRemoraFiner);
  }
  CellBits expected = AsStreamed(carried);

  // From each brick under a flagged cell, to that cell's brick.
  std::map<BrickId, BrickId> led_from;
  for (const auto& [key, bits] : expected) {
    const uvec2 words = SplitKey(key);
    const uint32_t flags = RemoraFlags({uvec3(0), {bits[3], bits[4], bits[5]}});
    if ((flags & kRemoraFiner) == 0 || RemoraKeyLevel(words) == 0) continue;
    led_from[MakeBrickId(RemoraKeyCell(words) * 2, RemoraKeyLevel(words) - 1,
                         RemoraKeyFacing(words))] = BrickOf(key);
  }
  const std::function<bool(BrickId)> wants = [&](BrickId id) {
    return demand.Remoteness(id) <= 1 ||
           (demand.ReadsDetail(id) && led_from.contains(id) && wants(led_from.at(id)));
  };
  std::erase_if(expected, [&](const auto& cell) {
    const BrickId id = BrickOf(cell.first);
    return !wants(id) && !client.replica.bricks().contains(id);
  });
  return client.mirror == expected;
}

}  // namespace remora::test
