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
// A sweep that only reports has one in this many of a viewer's rays. Fewer overlook an unsettled
// corner; more take longer to judge.
constexpr uint32_t kRaysPerWatchingRay = 8;
// The share of the rays for discovery that a busy device gives to sweeps which keep watch. Smaller
// tells a client late that it has settled; larger takes paths from the light.
constexpr double kWatchingShare = 0.1;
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

void Interests::Set(uint64_t client, Interest interest, uint64_t revision) {
  const auto [entry, is_new] = clients_.try_emplace(client);
  Interest& known = entry->second.interest;
  const bool is_gone = interest.viewers.empty() && interest.spots.empty();
  const bool share_changed = ImportanceOf(known) != ImportanceOf(interest);
  const bool viewers_differ = share_changed || known.viewers != interest.viewers;
  const bool spots_differ = share_changed || known.spots != interest.spots;
  viewers_changed_ |= viewers_differ;
  // A client that comes or goes renumbers those after it.
  spots_changed_ |= spots_differ || is_new != is_gone;
  if (viewers_differ || spots_differ) {
    quiet_sweeps_ = sweeps_since_change_ = 0;
    is_overfull_ = false;
    entry->second.settling.Restart(revision);
  }
  known = std::move(interest);
  if (is_gone) clients_.erase(entry);
}

void Interests::Upload() {
  std::vector<ViewerView> viewers;
  std::vector<SpotView> spots;
  uint32_t index = 0;
  for (const auto& [id, client] : clients_) {
    const int importance = ImportanceOf(client.interest);
    for (uint32_t i = 0; i < client.interest.viewers.size(); ++i) {
      const Viewer& v = client.interest.viewers[i];
      viewers.push_back({vec3(v.position_m - origin_m_), v.forward, v.velocity_m_s,
                         v.resolution_scale, importance, v.wants_detail, index,
                         Hash(static_cast<uint32_t>(id), i)});
    }
    for (size_t i = 0; spots_changed_ && i < client.interest.spots.size(); ++i) {
      const Spot& s = client.interest.spots[i];
      spots.push_back({vec3(s.position_m - origin_m_), s.normal, s.footprint_m,
                       static_cast<uint32_t>(importance), index});
    }
    ++index;
  }
  viewers_.Assign(device_, viewers);
  if (spots_changed_) spots_.Assign(device_, spots);
  if (findings_.size() < index) findings_ = Buffer<Findings>(device_, size_t{2} * index);
  viewers_changed_ = spots_changed_ = false;
}

SweepPiece Interests::Advance(double rays, bool is_busy, uint64_t checked_revision) {
  if (viewers_changed_ || spots_changed_) Upload();
  if (findings_.size() > 0) device_.Zero(findings_.data(), findings_.size() * sizeof(Findings));
  if (must_mark() && !marks_) step_ = 0;
  if (step_ == 0) {
    marks_ = must_mark();
    is_owed_ = has_work();
    has_unseen_motion_ = has_seen_mover_ = false;
    began_at_.back() = checked_revision;
  }
  if (is_busy && !marks_) rays *= kWatchingShare;

  const uint32_t weight = marks_ ? 1 : kRaysPerWatchingRay;
  const uint32_t rays_per_step = kViewerRaysPerSweep / kStepsPerSweep / weight;
  const uint64_t visits = uint64_t{spots_.size()} * kSpotVisitsPerSweep;
  const double whole = static_cast<double>(viewers_.size()) * rays_per_step * kStepsPerSweep +
                       static_cast<double>(visits) * kRaysPerSpotVisit;
  const auto steps = static_cast<uint32_t>(
      std::clamp<double>(kStepsPerSweep * rays / std::max(whole, 1.0), 1, kStepsPerSweep - step_));
  const auto first_visit = static_cast<uint32_t>(visits * step_ / kStepsPerSweep);
  const auto end_visit = static_cast<uint32_t>(visits * (step_ + steps) / kStepsPerSweep);
  const SweepPiece piece{sweep_,
                         marks_,
                         (marks_ ? sweep_ : watches_) % kWantedSweeps,
                         {viewers_.view(), step_ * rays_per_step, steps * rays_per_step, weight},
                         {spots_.view(), first_visit, end_visit - first_visit},
                         findings_.data()};
  step_ = (step_ + steps) % kStepsPerSweep;
  return piece;
}

void Interests::Collect(uint64_t checked_revision) {
  const std::vector<Findings> findings = findings_.Download(clients_.size());
  auto client = clients_.begin();
  for (const Findings& found : findings) {
    has_seen_mover_ |= found.saw_mover != 0;
    (client++)->second.settling.NoteFindings(found, checked_revision);
  }
  if (step_ == 0) EndSweep();
}

void Interests::EndSweep() {
  for (auto& [id, client] : clients_) client.settling.EndSweep(marks_);
  if (!marks_) {
    ++watches_;
    return;
  }
  ++sweep_;
  for (uint32_t* count : {&quiet_sweeps_, &sweeps_since_change_, &sweeps_since_geometry_}) {
    *count = std::min(*count + 1, kMostSweepsForTangles);
  }
  std::shift_left(began_at_.begin(), began_at_.end(), 1);
}

std::vector<ClientProgress> Interests::Progress(uint64_t lit_revision, bool settled) {
  std::vector<ClientProgress> all;
  all.reserve(clients_.size());
  for (auto& [id, client] : clients_) {
    client.settling.NoteWorld(lit_revision, settled);
    all.push_back({id, client.settling.lit_revision(), client.settling.settled()});
  }
  return all;
}

}  // namespace remora
