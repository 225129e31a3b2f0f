#include "server/stream/interest_feed.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace remora {
namespace {

// Rays that die within this time are forgotten together. Shorter, the interest is rebuilt on every
// tick; longer, dead rays keep cells lit.
constexpr std::chrono::milliseconds kExpiryGrace{100};

}  // namespace

void InterestFeed::Feed(World& world, InterestChange change,
                        std::span<const std::optional<Spot>> hits, StreamTime now) {
  const bool rays_changed = !change.rays.empty() || now >= next_expiry_;
  if (!change.replaced && !rays_changed) return;
  if (change.replaced) {
    views_ = std::move(change.views);
    spots_ = std::move(change.spots);
  }
  if (rays_changed) UpdateRaySpots(change.rays, hits, now);

  Interest interest;
  for (const ViewRequest& view : views_) {
    interest.viewers.push_back({view.position_m, view.forward, view.velocity_m_s,
                                view.resolution_scale, change.reads_detail && view.is_still()});
  }
  for (const SpotList& list : {spots_, ray_spots_}) {
    if (!list) continue;
    for (const SpotRequest& spot : *list) {
      interest.spots.push_back({spot.position_m, spot.normal, spot.footprint_m, spot.velocity_m_s});
    }
  }
  world.SetInterest(client_, std::move(interest));
}

void InterestFeed::UpdateRaySpots(std::span<const LiveRay> rays,
                                  std::span<const std::optional<Spot>> hits, StreamTime now) {
  std::erase_if(landed_, [&](const LandedRay& ray) { return ray.expiry < now; });
  for (size_t i = 0; i < rays.size(); ++i) {
    if (const std::optional<Spot>& hit = hits[i]) {
      landed_.push_back({{hit->position_m, hit->normal, hit->footprint_m}, rays[i].expiry});
    }
  }
  if (landed_.size() > kMaxLiveRays) landed_.erase(landed_.begin(), landed_.end() - kMaxLiveRays);

  auto spots = std::make_shared<std::vector<SpotRequest>>();
  spots->reserve(landed_.size());
  next_expiry_ = kNever;
  for (const LandedRay& ray : landed_) {
    spots->push_back(ray.spot);
    next_expiry_ = std::min(next_expiry_, ray.expiry + kExpiryGrace);
  }
  ray_spots_ = std::move(spots);
}

}  // namespace remora
