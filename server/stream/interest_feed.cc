#include "server/stream/interest_feed.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace remora {
namespace {

// Rays that die within this time are forgotten together. Shorter, the interest is rebuilt on every
// tick; longer, dead rays keep cells lit.
constexpr std::chrono::milliseconds kExpiryGrace{100};

// Among others, a party may hand the world this many spots in the mean tick, and a ray that has to
// be cast counts as several. With fewer, a game's spots lag behind its characters; with more, one
// that keeps replacing many spots or rays makes everyone's ticks longer.
constexpr double kSpotsPerTick = 8192;
constexpr double kSpotsPerRay = 4;

// One in this many of a client's probes is left for those that it has just passed. With fewer left,
// one that turns back is sent them again; with more, it gets fewer for what it sees.
constexpr uint32_t kProbesPerUnwanted = 4;

void AppendSpots(const SpotList& list, std::vector<Spot>& spots) {
  if (!list) return;
  for (const SpotRequest& spot : *list) {
    spots.push_back({spot.position_m, spot.normal, spot.footprint_m, spot.velocity_m_s});
  }
}

}  // namespace

bool InterestFeed::TakeTurn(size_t streams) {
  debt_ = std::max(debt_ - kSpotsPerTick / static_cast<double>(streams), 0.0);
  return debt_ == 0;
}

void InterestFeed::Feed(World& world, InterestChange change,
                        std::span<const std::optional<Spot>> hits, StreamTime now) {
  serial_ = change.serial;
  const bool rays_changed = !change.rays.empty() || now >= next_expiry_;
  if (!change.replaced && !rays_changed) return;
  if (change.replaced) {
    views_ = std::move(change.views);
    spots_ = std::move(change.spots);
  }
  if (rays_changed) UpdateRaySpots(change.rays, hits, now);

  Interest interest{{}, {}, party_};
  for (const ViewRequest& view : views_) {
    interest.viewers.push_back({view.position_m, view.forward, view.velocity_m_s,
                                view.resolution_scale, change.reads_detail && view.is_still()});
  }
  AppendSpots(spots_, interest.spots);
  if (change.probes > 0 && !(interest.viewers.empty() && interest.spots.empty())) {
    interest.probes = {change.probes - change.probes / kProbesPerUnwanted, interest.viewers,
                       interest.spots};
  }
  AppendSpots(ray_spots_, interest.spots);
  debt_ = static_cast<double>(interest.spots.size()) +
          kSpotsPerRay * static_cast<double>(change.rays.size());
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
