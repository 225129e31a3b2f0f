#include "server/world/interests.h"

#include <algorithm>
#include <cmath>

namespace remora {
namespace {

constexpr uint32_t kStepsPerSweep = 4096;
constexpr double kSpotsLikeAViewer = 8192;  // These want about as many cells.
constexpr double kRaysPerSpotVisit = 3;

// Asking for n times the cells makes each count 1/n^2 as much, which gives it 1/n of the paths.
int ImportanceOf(const Interest& interest) {
  double viewers = static_cast<double>(interest.spots.size()) / kSpotsLikeAViewer;
  for (const Viewer& viewer : interest.viewers) viewers += Square(viewer.resolution_scale);
  return kTopImportance - static_cast<int>(std::min(2 * std::log2(std::max(viewers, 1.0)), 20.0));
}

}  // namespace

void Interests::Set(uint64_t client, Interest interest) {
  Interest& known = clients_[client];
  const bool share_changed = ImportanceOf(known) != ImportanceOf(interest);
  const bool viewers_differ = share_changed || known.viewers != interest.viewers;
  const bool spots_differ = share_changed || known.spots != interest.spots;
  viewers_changed_ |= viewers_differ;
  spots_changed_ |= spots_differ;
  if (viewers_differ || spots_differ) quiet_sweeps_ = sweeps_since_change_ = 0;
  known = std::move(interest);
  if (known.viewers.empty() && known.spots.empty()) clients_.erase(client);
}

void Interests::Upload() {
  std::vector<ViewerView> viewers;
  std::vector<SpotView> spots;
  for (const auto& [client, interest] : clients_) {
    const int importance = ImportanceOf(interest);
    for (const Viewer& v : interest.viewers) {
      viewers.push_back({vec3(v.position_m - origin_m_), v.forward, v.velocity_m_s,
                         v.resolution_scale, importance});
    }
    if (!spots_changed_) continue;
    for (const Spot& s : interest.spots) {
      spots.push_back({vec3(s.position_m - origin_m_), s.normal, s.footprint_m, importance});
    }
  }
  viewers_.Assign(device_, viewers);
  if (spots_changed_) spots_.Assign(device_, spots);
  viewers_changed_ = spots_changed_ = false;
}

void Interests::Advance(double rays, Frame& frame) {
  if (viewers_changed_ || spots_changed_) Upload();
  frame.sweep = sweep_;
  if (is_explored()) return;

  const uint64_t visits = uint64_t{spots_.size()} * kSpotVisitsPerSweep;
  const double whole = static_cast<double>(viewers_.size()) * kViewerRaysPerSweep +
                       static_cast<double>(visits) * kRaysPerSpotVisit;
  const auto steps = static_cast<uint32_t>(
      std::clamp<double>(kStepsPerSweep * rays / std::max(whole, 1.0), 1, kStepsPerSweep - step_));
  frame.viewers = viewers_.view();
  frame.first_viewer_ray = step_ * (kViewerRaysPerSweep / kStepsPerSweep);
  frame.rays_per_viewer = steps * (kViewerRaysPerSweep / kStepsPerSweep);
  frame.spots = spots_.view();
  frame.first_spot_visit = visits * step_ / kStepsPerSweep;
  frame.spot_visits = visits * (step_ + steps) / kStepsPerSweep - frame.first_spot_visit;

  step_ = (step_ + steps) % kStepsPerSweep;
  if (step_ != 0) return;
  ++sweep_;
  ++quiet_sweeps_;
  ++sweeps_since_change_;
  ++sweeps_since_edit_;
}

}  // namespace remora
