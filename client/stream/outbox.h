// What a client asks for, kept so that each new stream can be told again.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "client/stream/session.h"
#include "remora/v1/stream.pb.h"

namespace remora {

// The views and spots of one moment. A copy is cheap.
struct InterestSnapshot {
  uint64_t serial = 0;
  std::vector<ViewRequest> views;
  std::shared_ptr<const std::vector<SpotRequest>> spots =
      std::make_shared<const std::vector<SpotRequest>>();
};

// What is due to be sent, taken out so that it can be serialised under no lock.
struct Outgoing {
  struct Samples {
    std::vector<RadianceSample> samples;
    uint64_t revision = 0;
  };

  uint64_t acknowledged = 0;
  std::optional<uint32_t> bytes_per_second;
  std::optional<InterestSnapshot> interest;
  bool with_spots = false;
  std::vector<RayRequest> rays;
  Samples samples;

  // Under 4 MiB, since spots and samples never go together.
  [[nodiscard]] v1::ClientMessage ToMessage(uint32_t table_cells) const;
};

// Not thread-safe.
class Outbox {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Outbox(uint32_t bytes_per_second) : bytes_per_second_(bytes_per_second) {}

  // Each returns whether it changed the interest.
  bool SetViews(std::span<const ViewRequest> views, float cell_size_m);
  bool SetSpots(std::span<const SpotRequest> spots);

  void SetBytesPerSecond(uint32_t bytes_per_second);
  void AddRays(std::span<const RayRequest> rays);
  absl::Status AddSamples(std::span<const RadianceSample> samples, uint64_t revision);
  void Acknowledge() { ++applied_; }

  // A new stream has had the budget with its hello, and needs the interest and the living rays
  // again.
  void Restart();
  void DropSamples();

  [[nodiscard]] bool due() const;
  Outgoing Take();

  [[nodiscard]] uint32_t bytes_per_second() const { return bytes_per_second_; }
  [[nodiscard]] const InterestSnapshot& interest() const { return interest_; }

 private:
  struct TimedRay {
    RayRequest ray;
    Clock::time_point since;  // When its lifetime began.
  };

  uint32_t bytes_per_second_;
  InterestSnapshot interest_;
  std::deque<TimedRay> rays_;
  std::deque<Outgoing::Samples> samples_;
  size_t queued_samples_ = 0;
  uint64_t applied_ = 0;

  // What this stream has been told.
  bool budget_sent_ = false;
  uint64_t serial_sent_ = 0;
  bool spots_sent_ = false;
  size_t unsent_rays_ = 0;  // The last of `rays_`.
  uint64_t acknowledged_ = 0;
};

}  // namespace remora
