// What clients send, checked and gathered until the tick thread and the publisher's thread take it.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "remora/v1/stream.pb.h"
#include "server/stream/holdings.h"
#include "server/stream/pacer.h"
#include "server/stream/publisher.h"
#include "server/world/world.h"

namespace remora {

// A world's submitted samples, until its next tick, and its totals of samples and rays.
// Thread-safe.
class SampleQueue {
 public:
  // Queues the samples that are sound and of the present revision, and adds to `counts`. `source`
  // names the sender, which gets no more than its share of the queue.
  absl::Status Add(uint64_t source, const v1::SampleBatch& batch, v1::SubmitCounts& counts);
  void CountRays(uint64_t accepted, uint64_t invalid);

  // Drops what is queued, since it is light of the scene before.
  void SetRevision(uint64_t revision);

  std::vector<SubmittedSample> Take();
  void Report(PublisherStats& stats) const;

 private:
  mutable std::mutex mutex_;
  uint64_t revision_ = 0;
  std::vector<SubmittedSample> samples_;
  absl::flat_hash_map<uint64_t, size_t> queued_by_source_;
  PublisherStats totals_;
};

// What a client has asked for so far, as its sender needs it.
struct ClientWishes {
  bool greeted = false;
  bool follow_scene = false;
  uint64_t acknowledged = 0;
  StreamClock::time_point acknowledged_at;
  uint32_t bytes_per_second = kDefaultBytesPerSecond;
  uint32_t table_cells = kDefaultTableCells;
  uint64_t serial = 0;
  std::vector<ViewRequest> views;
  // Its own spots, and those where its rays landed. A change makes a new list.
  std::shared_ptr<const std::vector<SpotRequest>> spots;
  std::shared_ptr<const std::vector<SpotRequest>> ray_spots;
  v1::SubmitCounts submitted;

  // Each is handed over once.
  std::vector<BrickClaim> held;
  std::vector<BrickClaim> offered;
};

// One client's messages. Thread-safe.
class Inbox {
 public:
  Inbox(uint64_t client, const Lattice& lattice, bool may_submit_samples, SampleQueue& samples)
      : client_(client),
        lattice_(lattice),
        may_submit_samples_(may_submit_samples),
        samples_(samples) {}

  // `sent` is how many messages the client has been sent.
  absl::Status Receive(const v1::ClientMessage& message, uint64_t sent,
                       StreamClock::time_point now);

  ClientWishes TakeWishes();

  // For the tick thread: casts new rays, forgets dead ones, and updates the client's interest.
  // Returns the serial of the interest that the world now has.
  absl::StatusOr<uint64_t> Feed(World& world, StreamClock::time_point now);

 private:
  struct LiveRay {
    SubmittedRay ray;
    StreamClock::time_point expiry;
  };
  struct LandedRay {
    SpotRequest spot;
    StreamClock::time_point expiry;
  };

  // These need the lock.
  absl::Status ReceiveHello(const v1::Hello& hello);
  absl::Status ReceiveInterest(const v1::InterestUpdate& interest);
  absl::Status ReceiveRays(const v1::RayBatch& batch, StreamClock::time_point now);

  // Returns whether `landed_` changed.
  absl::StatusOr<bool> LandRays(World& world, const std::deque<LiveRay>& rays,
                                StreamClock::time_point now);

  const uint64_t client_;
  const Lattice lattice_;
  const bool may_submit_samples_;
  SampleQueue& samples_;

  std::mutex mutex_;
  ClientWishes wishes_;
  bool interest_changed_ = false;
  std::deque<LiveRay> new_rays_;

  // The tick thread's own.
  std::vector<LandedRay> landed_;
  StreamClock::time_point next_expiry_ = StreamClock::time_point::max();
};

}  // namespace remora
