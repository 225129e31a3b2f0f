// Keeps one client's interest in the world up to date: its views, its spots, and the spots where
// its living rays landed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "server/stream/client_state.h"

namespace remora {

// For the tick thread.
class InterestFeed {
 public:
  // `party` is as in Interest.
  InterestFeed(uint64_t client, uint64_t party) : client_(client), party_(party) {}

  // Call it once before each tick. False while the client must wait, because its last interest took
  // more than its share of a tick to feed. That share is divided among its party's `streams`.
  bool TakeTurn(size_t streams);

  // Takes in the new rays, forgets the dead ones, and tells the world if anything changed. `hits`
  // says where each of the new ones landed.
  void Feed(World& world, InterestChange change, std::span<const std::optional<Spot>> hits,
            StreamTime now);

  [[nodiscard]] const SpotList& ray_spots() const { return ray_spots_; }
  [[nodiscard]] uint64_t serial() const { return serial_; }  // Of the interest that it has fed.

 private:
  struct LandedRay {
    SpotRequest spot;
    StreamTime expiry;
  };

  void UpdateRaySpots(std::span<const LiveRay> rays, std::span<const std::optional<Spot>> hits,
                      StreamTime now);

  const uint64_t client_;
  const uint64_t party_;
  uint64_t serial_ = 0;
  double debt_ = 0;  // In spots.
  std::vector<ViewRequest> views_;
  SpotList spots_;
  SpotList ray_spots_;
  std::vector<LandedRay> landed_;
  StreamTime next_expiry_ = kNever;
};

}  // namespace remora
