#include "server/world/interests.h"

#include <algorithm>
#include <cmath>

namespace remora {
namespace {

// A tick takes a whole number of these steps. With fewer, one step of a crowd overruns the tick;
// with more, a step holds less than a warp of a viewer's rays.
constexpr uint32_t kStepsPerSweep = 4096;
// This many spots want about as many cells as a viewer. Smaller favours viewers; larger, spots.
constexpr double kSpotsLikeAViewer = 8192;
// What a visit costs, with its look-ups. Smaller overruns the tick; larger slows the sweep.
constexpr double kRaysPerSpotVisit = 3;
// The most steps of importance that a greedy client loses. Fewer let it starve the others; more
// leave no steps to rank its own cells by.
constexpr double kMostGreedSteps = 20;

// Asking for n times the cells makes each count 1/n^2 as much, which gives it 1/n of the paths.
int ImportanceOf(const Interest& interest) {
  double viewers = static_cast<double>(interest.spots.size()) / kSpotsLikeAViewer;
  for (const Viewer& viewer : interest.viewers) viewers += Square(viewer.resolution_scale);
  return kTopImportance -
         static_cast<int>(std::min(2 * std::log2(std::max(viewers, 1.0)), kMostGreedSteps));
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

SweepPiece Interests::Advance(double rays) {
  if (viewers_changed_ || spots_changed_) Upload();
  SweepPiece piece;
  piece.sweep = sweep_;
  if (is_explored()) return piece;

  const uint64_t visits = uint64_t{spots_.size()} * kSpotVisitsPerSweep;
  const double whole = static_cast<double>(viewers_.size()) * kViewerRaysPerSweep +
                       static_cast<double>(visits) * kRaysPerSpotVisit;
  const auto steps = static_cast<uint32_t>(
      std::clamp<double>(kStepsPerSweep * rays / std::max(whole, 1.0), 1, kStepsPerSweep - step_));
  constexpr uint32_t kRaysPerStep = kViewerRaysPerSweep / kStepsPerSweep;
  piece.viewer_rays = {viewers_.view(), step_ * kRaysPerStep, steps * kRaysPerStep};
  const auto first_visit = static_cast<uint32_t>(visits * step_ / kStepsPerSweep);
  const auto end_visit = static_cast<uint32_t>(visits * (step_ + steps) / kStepsPerSweep);
  piece.spot_visits = {spots_.view(), first_visit, end_visit - first_visit};

  step_ = (step_ + steps) % kStepsPerSweep;
  if (step_ != 0) return piece;
  ++sweep_;
  ++quiet_sweeps_;
  ++sweeps_since_change_;
  ++sweeps_since_edit_;
  return piece;
}

}  // namespace remora
