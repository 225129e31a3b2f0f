#include "server/world/shares.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace remora {
namespace {

// This many spots want about as many cells as a viewer. Smaller favours viewers; larger, spots.
constexpr double kSpotsLikeAViewer = 8192;
// Spots outrank all but a viewer's nearest cells, so in a small table a party's share has one spot
// for this many of its slots. With fewer slots, spots push out the far cells of others' views; with
// more, they lose their cells while the party holds less than its part of the table.
constexpr double kSlotsPerSpot = 24;

// The most steps of importance that a greedy party loses. Fewer let it starve the others; more
// leave no steps to rank its own cells by.
constexpr double kMostGreedSteps = 20;

// Among others, a party gets at most this many viewers' rays in a sweep: four views and some spots.
// Fewer blur a split screen; more make everyone's sweeps longer.
constexpr double kMostViewersOfRays = 4.5;

// A view that has moved by this many of the finest cells wants all of its cells anew. Fewer take
// short hops for greed; more let them pass.
constexpr double kNewPlaceCells = 256;
// This much of each move is no jump. Less takes a runner for greedy; more lets a client roam at
// that much a tick.
constexpr double kStrideM = 0.5;
// A party may have left, or be about to want, this many times its present cells before that counts
// as greed. Fewer punish a camera's cut or a fast car; more let jumps fill the table.
constexpr double kFreePlaces = 1.5;
// What a sweep leaves of a trail, whose cells rank lower with each. Less forgets them while they
// still outrank others' far cells; more punishes a party for long after.
constexpr double kTrailKept = 7.0 / 8;
constexpr double kFaintestTrail = 0.05;  // In viewers, or in spots.
// Only visited spots leave cells, so their trail is at most this many times their number. Less lets
// ever new spots fill the table; more takes the short-lived rays of a game's misses for greed.
constexpr double kLongestSpotTrail = 24;
// A spot is left behind if no new one lies in its cell this many levels up. With fewer, spots that
// sway leave a trail; with more, spots that hop leave none.
constexpr int kSpotPlaceLevels = 3;

double PlacesIn(double distance_m, const Lattice& lattice) {
  return std::max(distance_m - kStrideM, 0.0) / (kNewPlaceCells * lattice.cell_size_m);
}

double PlacesAhead(vec3 velocity_m_s, const Lattice& lattice) {
  return PlacesIn(length(dvec3(velocity_m_s)) * kLookAheadSeconds, lattice);
}

// In ordinary viewers.
double ViewsLeftBehind(std::span<const Viewer> before, std::span<const Viewer> now,
                       const Lattice& lattice) {
  double left = 0;
  for (const Viewer& old : before) {
    const double ahead = PlacesAhead(old.velocity_m_s, lattice);
    double places = 1 + ahead;
    for (const Viewer& viewer : now) {
      const double jump =
          std::min(PlacesIn(distance(old.position_m, viewer.position_m), lattice), 1.0);
      // A walker that turns keeps its cells.
      const double swerve =
          ahead > 1 ? PlacesAhead(viewer.velocity_m_s - old.velocity_m_s, lattice) : 0;
      places = std::min(places, jump * (1 + ahead) + swerve);
    }
    left += places * Square(old.resolution_scale);
  }
  return left;
}

double SpotsLeftBehind(std::span<const Spot> before, std::span<const Spot> now,
                       const Lattice& lattice) {
  // A client's rays come and go a few at a time, and those that stay keep their order. Passing over
  // them keeps a crowd's ticks short.
  std::vector<const Spot*> gone;
  for (const Spot& spot : before) {
    if (!now.empty() && spot == now.front()) {
      now = now.subspan(1);
    } else {
      gone.push_back(&spot);
    }
  }
  if (gone.empty()) return 0;
  const Grid grid{lattice.cell_size_m};
  const auto place_of = [&](const Spot& spot) {
    const auto level = static_cast<int>(RemoraLod(spot.footprint_m, grid.cells_per_m()));
    return grid.KeyAt(vec3(spot.position_m - lattice.origin_m),
                      std::min(level + kSpotPlaceLevels, kRemoraLevels - 1), 0);
  };
  absl::flat_hash_set<Key> places(now.size());
  for (const Spot& spot : now) places.insert(place_of(spot));
  return static_cast<double>(std::ranges::count_if(
      gone, [&](const Spot* spot) { return !places.contains(place_of(*spot)); }));
}

}  // namespace

void Shares::Set(uint64_t client, const Interest& before, const Interest& now,
                 size_t spots_and_stops) {
  const bool is_gone = now.viewers.empty() && now.spots.empty();
  const uint64_t number = is_gone ? before.party : now.party;
  const Party party{number, number == 0 ? client : 0};
  // A named party keeps its trail, so that new streams don't rid it of that.
  if (!is_gone || number != 0) ExtendTrail(party, before, now);
  if (is_gone) {
    clients_.erase(client);
    return;
  }
  Appetite appetite{.views = static_cast<double>(now.viewers.size()),
                    .spots = static_cast<double>(spots_and_stops)};
  for (const Viewer& viewer : now.viewers) {
    appetite.viewers += Square(viewer.resolution_scale);
    appetite.ahead += Square(viewer.resolution_scale) * PlacesAhead(viewer.velocity_m_s, lattice_);
  }
  clients_[client] = {party, appetite};
}

void Shares::ExtendTrail(const Party& party, const Interest& before, const Interest& now) {
  const double viewers = ViewsLeftBehind(before.viewers, now.viewers, lattice_);
  const double spots = SpotsLeftBehind(before.spots, now.spots, lattice_);
  if (viewers + spots == 0) return;
  Trail& trail = trails_[party];
  trail.viewers += viewers;
  const double longest = kLongestSpotTrail * static_cast<double>(before.spots.size());
  trail.spots = std::max(trail.spots, std::min(trail.spots + spots, longest));
}

bool Shares::FadeTrails() {
  const bool had_trails = !trails_.empty();
  for (auto& [party, trail] : trails_)
    trail = {trail.viewers * kTrailKept, trail.spots * kTrailKept};
  std::erase_if(trails_, [](const auto& entry) {
    return entry.second.viewers + entry.second.spots < kFaintestTrail;
  });
  return had_trails;
}

Shares::Division Shares::Divide() const {
  absl::flat_hash_map<Party, Appetite> parties(clients_.size());
  for (const auto& [id, client] : clients_) {
    Appetite& sum = parties[client.party];
    sum.views += client.appetite.views;
    sum.viewers += client.appetite.viewers;
    sum.ahead += client.appetite.ahead;
    sum.spots += client.appetite.spots;
  }
  Division division{{}, parties.size()};
  division.shares.reserve(clients_.size());
  for (const auto& [id, client] : clients_) {
    const auto trail = trails_.find(client.party);
    division.shares.push_back(ShareOf(
        parties[client.party], trail == trails_.end() ? Trail() : trail->second, parties.size()));
  }
  return division;
}

Share Shares::ShareOf(const Appetite& appetite, const Trail& trail, size_t parties) const {
  Share share;
  const double viewers_passed =
      std::max(trail.viewers + appetite.ahead - kFreePlaces * appetite.viewers, 0.0);
  // The tiers are kept up for a party that is alone too, so that a newcomer finds room at once.
  share.fair_resolution =
      static_cast<float>(1 / std::sqrt(std::max(appetite.viewers + viewers_passed, 1.0)));
  const double slots = cells_ / static_cast<double>(std::max<size_t>(parties, 2));
  share.spot_excess = static_cast<float>((appetite.spots + trail.spots) /
                                         std::min(kSpotsLikeAViewer, slots / kSlotsPerSpot));

  double greed = appetite.viewers + appetite.spots / kSpotsLikeAViewer;
  if (parties > 1) {
    const double viewers_of_rays = appetite.views + appetite.spots * kSpotVisitsPerSweep *
                                                        kRaysPerSpotVisit / kViewerRaysPerSweep;
    share.thinning = static_cast<uint32_t>(std::ceil(viewers_of_rays / kMostViewersOfRays));
    // Each cell then gets as many rays as it would have.
    share.resolution = 1 / std::sqrt(static_cast<float>(share.thinning));
    greed = (appetite.viewers + viewers_passed) / share.thinning +
            appetite.spots / kSpotsLikeAViewer +
            std::max(trail.spots / kSpotsLikeAViewer - kFreePlaces, 0.0);
  }
  // Asking for n times the cells makes each count 1/n^2 as much, which gives it 1/n of the paths.
  share.importance -=
      static_cast<int>(std::min(2 * std::log2(std::max(greed, 1.0)), kMostGreedSteps));
  return share;
}

}  // namespace remora
