#include "server/world/interests.h"

#include <algorithm>
#include <cmath>
#include <utility>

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

// A moving spot is also visited at stops on its way, as far ahead as a viewer looks. Shorter, it
// outruns its light; longer, it gets cells that it never reaches.
constexpr double kSpotLookAheadS = 0.7;
// They lie a cell apart, up to this many, and further apart up to the second number of cells. Fewer
// leave gaps before a fast spot; more make each sweep longer.
constexpr double kMostStops = 64;
constexpr double kMostCellsAhead = 128;
// The stops of one client. Fewer leave gaps before a crowd; more let it slow everyone's sweeps.
constexpr double kMostStopsInAll = 1 << 15;
// The steps of importance that a stop lies below its spot. Fewer take paths from the light that
// shows now; more leave the light ahead noisy.
constexpr int kStopSteps = 2;

// Calls `visit` with each spot that moves and the position of each of its stops.
template <typename Visit>
void ForEachStop(std::span<const Spot> spots, const Lattice& lattice, Visit visit) {
  const auto moves = [](const Spot& spot) { return spot.velocity_m_s != vec3(0); };
  const auto moving = static_cast<double>(std::ranges::count_if(spots, moves));
  const double most_stops =
      std::min(std::ceil(kMostStopsInAll / std::max(moving, 1.0)), kMostStops);
  for (const Spot& spot : spots) {
    if (!moves(spot)) continue;
    float lod = RemoraLod(spot.footprint_m, lattice.cells_per_m());
    if (spot.normal == vec3(0)) lod = RemoraAirLod(lod, lattice.cells_per_m());
    const dvec3 travel_m = dvec3(spot.velocity_m_s) * kSpotLookAheadS;
    const double cells = length(travel_m) / std::ldexp(lattice.cell_size_m, static_cast<int>(lod));
    const auto stops = static_cast<int>(std::min(std::ceil(cells), most_stops));
    for (int stop = 1; stop <= stops; ++stop) {
      visit(spot,
            spot.position_m + travel_m * (std::min(kMostCellsAhead / cells, 1.0) * stop / stops));
    }
  }
}

// Asking for n times the cells makes each count 1/n^2 as much, which gives it 1/n of the paths.
int ImportanceOf(const Interest& interest, const Lattice& lattice) {
  size_t spots = interest.spots.size();
  ForEachStop(interest.spots, lattice, [&](const Spot& /*spot*/, dvec3 /*stop_m*/) { ++spots; });
  double viewers = static_cast<double>(spots) / kSpotsLikeAViewer;
  for (const Viewer& viewer : interest.viewers) viewers += Square(viewer.resolution_scale);
  return kTopImportance -
         static_cast<int>(std::min(2 * std::log2(std::max(viewers, 1.0)), kMostGreedSteps));
}

}  // namespace

void Interests::Set(uint64_t client, Interest interest, uint64_t revision) {
  const auto [entry, is_new] = clients_.try_emplace(client);
  Interest& known = entry->second.interest;
  const bool is_gone = interest.viewers.empty() && interest.spots.empty();
  const int importance = ImportanceOf(interest, lattice_);
  const bool share_changed = std::exchange(entry->second.importance, importance) != importance;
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
    const int importance = client.importance;
    for (uint32_t i = 0; i < client.interest.viewers.size(); ++i) {
      const Viewer& v = client.interest.viewers[i];
      viewers.push_back({vec3(v.position_m - lattice_.origin_m), v.forward, v.velocity_m_s,
                         v.resolution_scale, importance, v.wants_detail, index,
                         Hash(static_cast<uint32_t>(id), i)});
    }
    const auto add = [&](const Spot& s, dvec3 position_m, int steps_down) {
      spots.push_back({vec3(position_m - lattice_.origin_m), s.normal, s.footprint_m,
                       static_cast<uint32_t>(importance - steps_down), index});
    };
    if (spots_changed_) {
      for (const Spot& spot : client.interest.spots) add(spot, spot.position_m, 0);
      ForEachStop(client.interest.spots, lattice_,
                  [&](const Spot& spot, dvec3 stop_m) { add(spot, stop_m, kStopSteps); });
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
