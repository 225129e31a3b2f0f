// Who gets what. A publisher stands between one world and its clients, and knows nothing of gRPC.
//
//   the tick thread    Feed(world), world.Tick(), Publish(result), and again
//   its own thread     turns changes into bricks, and bricks into each subscriber's messages
//   the RPC threads    Subscriber::Receive and Subscriber::Next
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "proto/files/cache_file.h"
#include "server/world/world.h"

namespace remora {

namespace v1 {
class ClientMessage;
class SampleBatch;
class SceneState;
class ServerMessage;
class SubmitCounts;
}  // namespace v1

// Totals since the publisher was made, except where a field says otherwise.
struct PublisherStats {
  uint64_t subscribers = 0;  // Now.
  uint64_t bricks = 0;       // Now.
  uint64_t cells = 0;        // Now.
  uint64_t messages_sent = 0;
  uint64_t bytes_sent = 0;
  uint64_t bricks_sent = 0;
  uint64_t cells_sent = 0;
  uint64_t bricks_encoded = 0;  // Fewer than those sent, as subscribers share the work.
  uint64_t rays_accepted = 0;
  uint64_t rays_invalid = 0;
  uint64_t samples_accepted = 0;
  uint64_t samples_stale = 0;
  uint64_t samples_invalid = 0;
  uint64_t samples_overflowed = 0;
  double max_lag_ms = 0;  // Now: the age of the oldest unacknowledged message.
};

struct SubscriberOptions {
  bool may_submit_samples = true;

  // Called on the publisher's thread when Next has a message. It may call Next, and must not block.
  std::function<void()> on_message;
};

// One client's stream. Thread-safe, and no call waits for a tick. Destroying it ends the
// subscription: that waits for an `on_message` in progress, and none follows. So don't destroy it
// inside `on_message`, or under a lock that `on_message` takes.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // Takes the client's next message. An error is the status to end the stream with.
  virtual absl::Status Receive(const v1::ClientMessage& message) = 0;

  // The next message to write, or false if there is none for now. Few ever wait here, because the
  // client's acknowledgements pace them.
  virtual bool Next(v1::ServerMessage* message) = 0;
};

class Publisher {
 public:
  // `on_work` is called, on any thread and with no lock held, when there is something to Feed: it
  // should wake an idle tick thread. Subscribers must be destroyed before their publisher.
  static std::unique_ptr<Publisher> Create(const Lattice& lattice, std::function<void()> on_work);
  virtual ~Publisher() = default;

  // For the tick thread.

  // Starts the world and the stream from a file on the same lattice, before the first tick. After
  // an error, neither has any of it.
  virtual absl::Status Restore(const CacheReader& file, World& world) = 0;

  // Announces the scene: once at the start, and after each World::SetScene.
  virtual void SetScene(const v1::SceneState& state, uint64_t revision) = 0;

  // Before each tick: hands the world the interests, rays and samples that have come in.
  virtual absl::Status Feed(World& world) = 0;

  // After each tick. It only queues the result, unless millions of cells are queued already.
  virtual void Publish(TickResult result) = 0;

  // For any thread.

  virtual std::unique_ptr<Subscriber> Subscribe(SubscriberOptions options) = 0;

  // Samples from a client that has no stream.
  virtual absl::Status SubmitSamples(const v1::SampleBatch& batch, v1::SubmitCounts* counts) = 0;

  // Adds every cell published so far. The work is done on the calling thread, and stalls no other.
  virtual void Save(CacheWriter& file) = 0;

  [[nodiscard]] virtual PublisherStats stats() const = 0;
};

}  // namespace remora
