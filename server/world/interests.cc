#include "server/world/interests.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace remora {
namespace {

// A tick takes a whole number of these steps. With fewer, one step of a crowd overruns the tick;
// with more, a step holds less than a warp of a viewer's rays.
constexpr uint32_t kStepsPerSweep = 4096;
// A sweep that only reports has one in this many of a viewer's rays. Fewer overlook an unsettled
// corner; more take longer to judge.
constexpr uint32_t kRaysPerWatchingRay = 8;
// The share of the rays for discovery that a busy device gives to sweeps which keep watch. Smaller
// tells a client late that it has settled; larger takes paths from the light.
constexpr double kWatchingShare = 0.1;

// A moving spot is also visited at stops on its way, as far ahead as a viewer looks. They lie a
// cell apart, up to this many, and further apart up to the second number of cells. Fewer leave gaps
// before a fast spot; more make each sweep longer.
constexpr double kMostStops = 64;
constexpr double kMostCellsAhead = 128;
// The stops of one client. Fewer leave gaps before a crowd; more let it slow everyone's sweeps.
constexpr double kMostStopsInAll = 1 << 15;
// The steps of importance that a stop lies below its spot. Fewer take paths from the light that
// shows now; more leave the light ahead noisy.
constexpr uint32_t kStopSteps = 2;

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
    const dvec3 travel_m = dvec3(spot.velocity_m_s) * double{kLookAheadSeconds};
    const double cells = length(travel_m) / std::ldexp(lattice.cell_size_m, static_cast<int>(lod));
    const auto stops = static_cast<int>(std::min(std::ceil(cells), most_stops));
    for (int stop = 1; stop <= stops; ++stop) {
      visit(spot,
            spot.position_m + travel_m * (std::min(kMostCellsAhead / cells, 1.0) * stop / stops));
    }
  }
}

}  // namespace

void Interests::Set(uint64_t client, Interest interest, uint64_t revision) {
  const auto entry = clients_.try_emplace(client).first;
  Client& known = entry->second;
  const bool is_gone = interest.viewers.empty() && interest.spots.empty();
  const bool spots_differ = known.interest.spots != interest.spots;
  if (spots_differ) {
    known.spots_set_at = ++spot_changes_;
    known.spots_and_stops = interest.spots.size();
    ForEachStop(interest.spots, lattice_,
                [&](const Spot& /*spot*/, dvec3 /*stop_m*/) { ++known.spots_and_stops; });
  }
  if (spots_differ || known.interest.viewers != interest.viewers) {
    shares_.Set(client, known.interest, interest, known.spots_and_stops);
    shares_changed_ = true;
    quiet_sweeps_ = sweeps_since_change_ = 0;
    is_overfull_ = false;
    known.settling.Restart(revision_ = revision);
  }
  known.interest = std::move(interest);
  if (is_gone) clients_.erase(entry);
}

void Interests::Upload() {
  const Shares::Division division = shares_.Divide();
  std::vector<ViewerView> viewers;
  std::vector<SpotShare> spot_shares;
  viewers_worth_ = spots_worth_ = 0;
  uint32_t index = 0;
  for (auto& [id, client] : clients_) {
    const Share& share = division.shares[index];
    // Thinning changes the cells that it wants.
    if (std::exchange(client.thinning, share.thinning) != share.thinning) {
      client.settling.Restart(revision_);
    }
    for (uint32_t i = 0; i < client.interest.viewers.size(); ++i) {
      const Viewer& v = client.interest.viewers[i];
      viewers.push_back({vec3(v.position_m - lattice_.origin_m), v.forward, v.velocity_m_s,
                         v.resolution_scale * share.resolution,
                         v.resolution_scale * share.fair_resolution, share.importance,
                         share.thinning, v.wants_detail, index,
                         Hash(static_cast<uint32_t>(id), i)});
    }
    if (std::exchange(client.index, index) != index) client.spots_set_at = ++spot_changes_;
    spot_shares.push_back({share.importance, share.thinning, share.spot_excess});
    viewers_worth_ += static_cast<double>(client.interest.viewers.size()) / share.thinning;
    spots_worth_ += static_cast<double>(client.spots_and_stops) / share.thinning;
    ++index;
  }
  viewers_.Assign(device_, viewers);
  if (uploaded_spot_changes_ != spot_changes_) UploadSpots();
  if (spot_count_ > 0) spot_shares_.Assign(device_, spot_shares);
  if (findings_.size() < index) findings_ = Buffer<Findings>(device_, size_t{2} * index);
  is_shared_ = division.parties > 1;
  shares_changed_ = false;
}

// The spots that have stayed the same for longest lie first, and stay where they are. So one
// client's many spots cost no time when another's few change.
void Interests::UploadSpots() {
  std::vector<Client*> order;
  size_t count = 0;
  for (auto& [id, client] : clients_) {
    if (client.spots_and_stops > 0) order.push_back(&client);
    count += client.spots_and_stops;
  }
  std::ranges::sort(order, {}, &Client::spots_set_at);
  const bool must_grow = count > spots_.size();
  if (must_grow) {
    spots_ = {};  // Freed first, for a device that is nearly full.
    spots_ = Buffer<SpotView>(device_, count);
  }

  size_t kept = 0;
  std::vector<SpotView> spots;
  for (Client* client : order) {
    if (!must_grow && spots.empty() && client->first_spot == kept &&
        client->spots_set_at <= uploaded_spot_changes_) {
      kept += client->spots_and_stops;
      continue;
    }
    client->first_spot = kept + spots.size();
    const auto add = [&](const Spot& s, dvec3 position_m, uint32_t steps_down) {
      spots.push_back({vec3(position_m - lattice_.origin_m), s.normal, s.footprint_m, steps_down,
                       client->index});
    };
    for (const Spot& spot : client->interest.spots) add(spot, spot.position_m, 0);
    ForEachStop(client->interest.spots, lattice_,
                [&](const Spot& spot, dvec3 stop_m) { add(spot, stop_m, kStopSteps); });
  }
  // The buffer is empty if the device had no room for it.
  spot_count_ = static_cast<uint32_t>(std::min<size_t>(count, spots_.size()));
  if (spot_count_ > kept)
    device_.Upload(spots_.data() + kept, spots.data(), spots.size() * sizeof(SpotView));
  uploaded_spot_changes_ = spot_changes_;
}

SweepPiece Interests::Advance(double rays, bool is_busy, uint64_t checked_revision) {
  if (shares_changed_) Upload();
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
  const uint64_t visits = uint64_t{spot_count_} * kSpotVisitsPerSweep;
  const double whole = viewers_worth_ * rays_per_step * kStepsPerSweep +
                       spots_worth_ * kSpotVisitsPerSweep * kRaysPerSpotVisit;
  const auto steps = static_cast<uint32_t>(
      std::clamp<double>(kStepsPerSweep * rays / std::max(whole, 1.0), 1, kStepsPerSweep - step_));
  const auto first_visit = static_cast<uint32_t>(visits * step_ / kStepsPerSweep);
  const auto end_visit = static_cast<uint32_t>(visits * (step_ + steps) / kStepsPerSweep);
  const SweepPiece piece{
      sweep_,
      marks_,
      is_shared_,
      (marks_ ? sweep_ : watches_) % kWantedSweeps,
      {viewers_.view(), step_ * rays_per_step, steps * rays_per_step, weight},
      {{spots_.data(), spot_count_}, spot_shares_.data(), first_visit, end_visit - first_visit},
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
  shares_changed_ |= shares_.FadeTrails();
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
