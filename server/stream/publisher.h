// Who gets what. A publisher stands between one world and its clients, and is where their threads
// meet. It knows no transport, and has no thread and no clock of its own.
//
//   the tick thread           Feed(world), world.Tick(), Publish(result), and again
//   a PublisherThread         Round(): changes into bricks, and bricks into each client's messages
//                             PackScene(), on a second thread: the scene's state, for followers
//   the transports' threads   the methods of Subscriber
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/files/cache_file.h"
#include "server/stream/scene_feed.h"
#include "server/stream/subscription.h"
#include "server/world/world.h"

namespace remora {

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

// The functions are called on any thread, and must not block or call the publisher.
struct PublisherOptions {
  Lattice lattice;
  uint64_t epoch = 1;  // As in stream.proto's Welcome.
  std::function<StreamTime()> now;
  std::function<void()> on_feed_due;  // It should wake an idle tick thread.
  std::function<void()> on_round_due;
  std::function<void()> on_scene_due;
  int threads = 0;  // The most that a round takes. Zero is a third of the machine's.
};

// A client's Subscription, made thread-safe and joined to its publisher. This is all that a
// transport needs. No call waits for a tick or a round.
//
// Destroying it ends the subscription: that waits for an `on_ready` in progress, and none follows.
// So don't destroy it inside `on_ready`, or under a lock that `on_ready` takes.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // Takes the client's next message. An error is the rule that it broke, for which the stream is
  // now closed.
  virtual absl::Status Receive(std::string_view bytes) = 0;
  virtual void OnWritten() = 0;
  virtual void Close(absl::Status status) = 0;

  // Call it until it returns nothing, after any of those and after `on_ready`.
  virtual std::optional<SubscriptionCommand> Poll() = 0;
};

class Publisher {
 public:
  // Subscribers must be destroyed before their publisher.
  static std::unique_ptr<Publisher> Create(PublisherOptions options);
  virtual ~Publisher() = default;

  // For the tick thread.

  // Starts the world and the stream from a file on the same lattice, before the first tick. After
  // an error, neither has any of it.
  virtual absl::Status Restore(const CacheReader& file, World& world) = 0;

  // Announces the scene: once at the start, and after each World::SetScene.
  virtual void SetScene(SceneSource source, uint64_t revision) = 0;

  // Before each tick: hands the world the interests, rays and samples that have come in.
  virtual absl::Status Feed(World& world) = 0;

  // After each tick, with the time of its end in microseconds of Unix time. It only queues the
  // result, unless millions of cells are queued already.
  virtual void Publish(TickResult result, uint64_t tick_time_us) = 0;

  // For any thread.

  // Takes in what was published, and gives each client its next message if one is due. Returns when
  // the next round is due, unless `on_round_due` is called before.
  virtual StreamTime Round() = 0;

  // Makes the scene states that followers are due, which holds up neither ticks nor rounds. Returns
  // when to call it again, unless `on_scene_due` is called before. One thread at a time calls it.
  virtual StreamTime PackScene() = 0;

  // A round calls `on_ready` when the subscriber may have a command. It may call Poll, and must not
  // block. A transport that polls by itself can leave it empty.
  virtual std::unique_ptr<Subscriber> Subscribe(const SubscriptionOptions& options,
                                                std::function<void()> on_ready) = 0;

  // Samples from a client that has no stream.
  virtual absl::Status SubmitSamples(const v1::SampleBatch& batch, v1::SubmitCounts* counts) = 0;

  // Adds every cell published so far. The encoding is done on the calling thread, and stalls no
  // other.
  virtual void Save(CacheWriter& file) = 0;

  [[nodiscard]] virtual PublisherStats stats() const = 0;
};

}  // namespace remora
