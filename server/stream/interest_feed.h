// Keeps one client's interest in the world up to date: its views, its spots, and the spots where
// its living rays landed.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "server/stream/client_state.h"

namespace remora {

// For the tick thread.
class InterestFeed {
 public:
  explicit InterestFeed(uint64_t client) : client_(client) {}

  // Casts the new rays, forgets the dead ones, and tells the world if anything changed. An error
  // is the world's.
  absl::Status Feed(World& world, InterestChange change, StreamTime now);

  [[nodiscard]] const SpotList& ray_spots() const { return ray_spots_; }

 private:
  struct LandedRay {
    SpotRequest spot;
    StreamTime expiry;
  };

  absl::Status UpdateRaySpots(World& world, std::span<const LiveRay> rays, StreamTime now);

  const uint64_t client_;
  std::vector<ViewRequest> views_;
  SpotList spots_;
  SpotList ray_spots_;
  std::vector<LandedRay> landed_;
  StreamTime next_expiry_ = kNever;
};

}  // namespace remora
