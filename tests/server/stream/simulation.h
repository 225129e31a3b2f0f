// A real publisher and real session machines, joined by queues of bytes, on a clock that the test
// owns. There is no socket and no thread. Nothing runs but on an event or at the wake-up time that
// it asked for, so a machine that forgets to ask stalls.
#pragma once

#include <tbb/global_control.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/stream/session_machine.h"
#include "server/stream/publisher.h"
#include "tests/support/sample_cells.h"

namespace remora::test {

// Records what it is given. Its scene is the plane y = 0, and the test makes up its light.
struct RecordingWorld final : World {
  [[nodiscard]] const Lattice& lattice() const override { return grid; }
  [[nodiscard]] WorldStats stats() const override { return {.capacity = 1 << 16}; }
  absl::Status SetScene(const Scene&, uint64_t) override { return absl::OkStatus(); }
  absl::StatusOr<TickResult> Tick(double) override { return TickResult(); }
  void Relight() override {}
  std::shared_ptr<const void> Prepare(const Scene&, const Scene&) override { return nullptr; }
  void SetInterest(uint64_t client, Interest interest) override;
  absl::StatusOr<std::vector<std::optional<Spot>>> Cast(
      std::span<const SubmittedRay> rays) override;
  absl::StatusOr<std::vector<vec3>> MeasureDirect(std::span<const Spot> points) override {
    return std::vector(points.size(), vec3(0));
  }
  absl::Status TraceReference(ReferenceJob&, double) override { return absl::OkStatus(); }
  void Submit(std::span<const SubmittedSample> batch) override;
  absl::Status Restore(std::span<const KeyedCell> cells) override;

  Lattice grid;
  std::map<uint64_t, Interest> interests;
  int casts = 0;
  std::vector<SubmittedSample> samples;
  CellBits restored;
};

struct SimulatedClientOptions {
  uint32_t table_cells = kDefaultTableCells;
  BrickFormat format = kNewestBrickFormat;
  SessionMachineOptions machine{};
  SubscriptionOptions subscription{};
};

// A session machine, with both ends of its transport. It starts with a view from (0, 1, 0).
class SimulatedClient {
 public:
  explicit SimulatedClient(const SimulatedClientOptions& options);

  void MoveTo(dvec3 position_m, vec3 forward = {}, vec3 velocity_m_s = {});
  // Ends the stream at both ends. What is on its way is lost.
  void Cut(absl::Status status = absl::UnavailableError("the link is cut"));
  // Takes changes into `mirror`, as a GPU would.
  void Mirror(size_t most = SIZE_MAX);

  [[nodiscard]] SessionState state() const { return machine.state(); }
  // Whether nothing is on its way, and it has the final light for all that it has asked.
  [[nodiscard]] bool settled() const;

  const BrickFormat format;
  RequestQueue requests;
  Replica replica;
  SessionMachine machine;
  std::vector<ViewRequest> views;
  CellBits mirror;

  bool reachable = true;  // Off, no stream opens.
  bool reading = true;    // Off, the server's messages stay in `in_flight`.
  std::deque<std::string> in_flight;
  size_t bytes = 0;  // That the server has written, with framing.

 private:
  friend class Simulation;

  void RunClientEnd(Publisher& publisher, StreamTime now);
  void Execute(const TransportCommand& command, Publisher& publisher);
  void RunServerEnd();

  SubscriptionOptions subscription_;
  std::deque<TransportEvent> events_;
  std::unique_ptr<Subscriber> subscriber_;
  bool subscriber_ready_ = false;
};

class Simulation {
 public:
  Simulation() { Restart(); }

  SimulatedClient& Join(const SimulatedClientOptions& options = {});
  // Cuts every stream, and starts a world with no light.
  void Restart();

  // A tick that changes these cells, and leaves the world unsettled.
  void Tick(std::vector<KeyedCell> changes);
  // Announces a revision of the scene, with no tick.
  void SetScene(const v1::SceneState& scene, uint64_t revision);
  // Announces a new revision, and has a tick that changes these cells and calls it lit.
  void Edit(const v1::SceneState& scene, std::vector<KeyedCell> changes);
  // A tick with any result, which the ticks that clients then cause repeat but for its changes.
  void Publish(TickResult result);

  void Run(int duration_ms);
  // Settles the world, and runs until every client that reads is settled and the server has nothing
  // left to do. Then mirrors all. False if that takes minutes.
  [[nodiscard]] bool Settle();

  // The world's cells, as a client that wants them all should have them.
  [[nodiscard]] CellBits cells() const { return AsStreamed(history); }
  // The client has all that it wants, and nothing that it has differs from the server's.
  [[nodiscard]] bool Agrees(const SimulatedClient& client) const;

  [[nodiscard]] Publisher& publisher() const { return *publisher_; }
  [[nodiscard]] bool idle() const { return round_at_ == kNever && scene_at_ == kNever; }

  RecordingWorld world;
  bool ticking = true;  // Off, the world does not wake for what clients send.
  std::vector<KeyedCell> history;
  int exports = 0;    // Of the scene's state.
  int export_ms = 0;  // How long each takes.

 private:
  const tbb::global_control no_workers_{tbb::global_control::max_allowed_parallelism, 1};
  StreamTime now_ = StreamTime() + std::chrono::hours(1);
  StreamTime round_at_ = kNever;
  StreamTime scene_at_ = kNever;
  bool feed_due_ = false;
  TickResult last_tick_;
  uint64_t epoch_ = 0;
  uint64_t ticks_ = 0;
  uint64_t revision_ = 0;
  std::unique_ptr<Publisher> publisher_;
  std::deque<SimulatedClient> clients_;
};

}  // namespace remora::test
