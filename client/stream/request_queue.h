// What the application asks of a session, checked at once and kept until the machine takes it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "client/stream/session.h"

namespace remora {

// The views and spots of one moment. A copy is cheap.
struct InterestSnapshot {
  uint64_t serial = 0;  // Grows with each change, and with each batch of rays.
  std::vector<ViewRequest> views;
  // A change makes a new list.
  std::shared_ptr<const std::vector<SpotRequest>> spots =
      std::make_shared<const std::vector<SpotRequest>>();
};

struct QueuedSamples {
  std::vector<RadianceSample> samples;
  uint64_t revision = 0;
};

// What the mirror has asked for again.
struct Redeliveries {
  bool all = false;
  bool wanted = false;
  std::vector<Key> keys;

  [[nodiscard]] bool any() const { return all || wanted || !keys.empty(); }
};

struct SessionRequests {
  // As they are now.
  InterestSnapshot interest;
  uint32_t bytes_per_second = kDefaultBytesPerSecond;

  // Each is handed over once.
  std::vector<RayRequest> rays;
  std::vector<QueuedSamples> samples;
  Redeliveries redeliveries;
};

// Not thread-safe. Every method is quick, so a render thread can afford the lock around it.
// Session's methods of the same names have the contracts.
class RequestQueue {
 public:
  RequestQueue(uint32_t table_cells, uint32_t bytes_per_second) : table_cells_(table_cells) {
    requests_.bytes_per_second = bytes_per_second;
  }

  // The views and spots must have passed CheckViews and CheckSpots.
  void SetViews(std::span<const ViewRequest> views, float cell_size_m);
  void SetSpots(std::span<const SpotRequest> spots);
  void SetBytesPerSecond(uint32_t bytes_per_second);
  absl::Status SubmitRays(std::span<const RayRequest> rays);
  // `samples_done` is the machine's count of that name.
  absl::Status SubmitSamples(std::span<const RadianceSample> samples, uint64_t revision,
                             uint64_t samples_done);
  void Redeliver(std::span<const Key> keys);
  void RedeliverWanted() { changed_ = requests_.redeliveries.wanted = true; }
  void RedeliverAll() { changed_ = requests_.redeliveries.all = true; }

  // Whether Take has anything new.
  [[nodiscard]] bool changed() const { return changed_; }
  SessionRequests Take();

  [[nodiscard]] uint64_t interest_serial() const { return requests_.interest.serial; }
  [[nodiscard]] const Redeliveries& redeliveries() const { return requests_.redeliveries; }

 private:
  const uint32_t table_cells_;
  SessionRequests requests_;
  uint64_t samples_submitted_ = 0;
  bool changed_ = true;
};

}  // namespace remora
