#include "server/world/probe_choice.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "kernels/core/sampling.h"
#include "kernels/stages/discover.h"
#include "proto/codec/demand.h"

namespace remora {
namespace {

// The points of surface that a choice rests on, for all viewers together and for all spots. Fewer
// miss what is small on the screen; more make the tick wait.
constexpr size_t kViewerPoints = 2048;
constexpr size_t kMostSpotPoints = 2048;
// The share of a viewer's points that lie ahead, and the cosine of that cone. A smaller share or a
// wider cone spends bytes on what is behind; the opposite leaves a viewer that turns coarse probes.
constexpr float kAheadShare = 0.75f;
constexpr float kAheadCosine = 0.68f;
// The shares of a viewer's points that want the next coarser level, and the one above, to fall back
// on. Smaller leaves gaps without reflections; larger takes from the probes that are read.
constexpr float kParentShare = 0.2f;
constexpr float kGrandparentShare = 0.06f;
// A viewer that moves wants probes this many times as far apart. Smaller spends bytes on probes
// that it soon passes; larger changes its reflections more when it stops.
constexpr float kMovingCoarseness = 1.6f;
// A point that no probe of its level can see tries finer ones, this many times. Fewer leave closets
// without reflections; more only repeat the finest.
constexpr int kFinerTries = 2;
// A point looks for its probes from this far off its surface, in their spacings, as a shader does.
constexpr double kLiftSpacings = 0.01;
// A corner with less weight than this is not looked at. Smaller costs rays; larger leaves points in
// the corners of rooms without a probe.
constexpr float kLeastCornerWeight = 0.002f;
// A viewer's probe must serve this share of its points. Smaller spends bytes on specks; larger
// leaves more to coarser probes.
constexpr float kLeastViewerShare = 0.001f;
// Beside views, all spots together count as this share of them. Smaller leaves characters to the
// view's probes; larger takes those from the picture.
constexpr float kSpotsShare = 0.5f;
// One that was chosen last time counts this many times. Smaller sends probes that are soon dropped
// again; larger keeps those that are passed.
constexpr float kLoyalty = 2;
// A viewer that has moved or turned this far chooses again. Less takes the tick's time; more lets
// it outrun its probes.
constexpr double kMoveToChooseM = 0.4;
constexpr float kTurnToChooseCosine = 0.97f;
// The same for a spot's move, and for the change of its footprint as a share.
constexpr double kSpotMoveToChooseM = 0.1;
constexpr float kSpotFootprintChange = 0.2f;

struct Need {
  dvec3 position_m;
  vec3 normal;
  int level;
  float weight;
};

bool IsMoving(const Viewer& viewer) { return length(viewer.velocity_m_s) >= kStillSpeedMS; }

int LevelFor(const Lattice& lattice, float footprint_m) {
  const float lod = RemoraLod(footprint_m * kFootprintsPerProbeSpacing, lattice.cells_per_m());
  return std::max(static_cast<int>(lod), RemoraFinestProbeLevel(lattice.cells_per_m()));
}

absl::Status AddViewerNeeds(World& world, std::span<const Viewer> viewers,
                            std::vector<Need>& needs) {
  std::vector<SubmittedRay> rays;
  for (uint32_t i = 0; i < kViewerPoints && !viewers.empty(); ++i) {
    const Viewer& viewer = viewers[i % viewers.size()];
    Random random(Hash(i, 0));
    const vec2 u = Sobol(i / viewers.size(), 0);
    const bool is_ahead = viewer.forward != vec3(0) && random.Next() < kAheadShare;
    const vec3 lead = viewer.velocity_m_s * (kLookAheadSeconds * random.Next());
    rays.push_back(
        {viewer.position_m + dvec3(lead),
         is_ahead ? Basis(viewer.forward).ToWorld(SampleCap(u, kAheadCosine)) : SampleCap(u, -1)});
  }
  if (rays.empty()) return absl::OkStatus();
  const absl::StatusOr<std::vector<std::optional<Spot>>> landings = world.Cast(rays);
  if (!landings.ok()) return landings.status();
  for (uint32_t i = 0; i < rays.size(); ++i) {
    const std::optional<Spot>& landing = (*landings)[i];
    if (!landing) continue;
    const auto distance_m = static_cast<float>(distance(landing->position_m, rays[i].origin_m));
    const Viewer& viewer = viewers[i % viewers.size()];
    const float footprint_m = RemoraFootprintAt(distance_m) / viewer.resolution_scale *
                              (IsMoving(viewer) ? kMovingCoarseness : 1);
    const float lot = UnitFloat(Hash(i, 1));
    const int above =
        (lot < kParentShare + kGrandparentShare ? 1 : 0) + (lot < kGrandparentShare ? 1 : 0);
    needs.push_back({landing->position_m, landing->normal,
                     std::min(LevelFor(world.lattice(), footprint_m) + above, kRemoraLevels - 1),
                     1.0f / kViewerPoints});
  }
  return absl::OkStatus();
}

// Even a spot's slight probes are chosen, unless that would crowd out those of a view.
void AddSpotNeeds(const Lattice& lattice, const ProbeWish& wish, std::vector<Need>& needs) {
  const std::vector<Spot>& spots = wish.spots;
  const size_t count = std::min(spots.size(), kMostSpotPoints);
  const float most = wish.viewers.empty() ? 1 : kSpotsShare / static_cast<float>(count + 1);
  for (size_t i = 0; i < count; ++i) {
    const Spot& spot = spots[i * spots.size() / count];
    const float weight = std::min(kLeastViewerShare / kLeastCornerWeight, most);
    needs.push_back({spot.position_m, spot.normal, LevelFor(lattice, spot.footprint_m), weight});
  }
}

// Shares each need's weight among the probes that see it. Returns the needs that none sees.
absl::StatusOr<std::vector<Need>> Serve(const ProbeScout& scout, std::span<const Need> needs,
                                        absl::flat_hash_map<Key, float>& weights) {
  const Lattice& lattice = scout.world.lattice();
  std::vector<Key> keys;
  std::vector<float> tents;
  std::vector<SubmittedRay> rays;
  std::vector<size_t> ends;
  for (const Need& need : needs) {
    const double lift_m = kLiftSpacings * ProbeSpacingM(lattice, need.level);
    const dvec3 lifted_m = need.position_m + dvec3(need.normal) * lift_m;
    VisitProbesAround(lattice, lifted_m, need.level, [&](Key key, float tent) {
      if (tent < kLeastCornerWeight) return;
      keys.push_back(key);
      tents.push_back(tent);
      rays.push_back({lifted_m});
    });
    ends.push_back(keys.size());
  }
  if (keys.empty()) return std::vector<Need>();
  const absl::StatusOr<std::vector<uint32_t>> places = scout.place(keys);
  if (!places.ok()) return places.status();
  std::vector<double> lengths_m;
  for (size_t i = 0; i < keys.size(); ++i) {
    const dvec3 to = ProbePosition(lattice, keys[i], (*places)[i]) - rays[i].origin_m;
    lengths_m.push_back(length(to));
    rays[i].direction = lengths_m[i] > 0 ? vec3(to / lengths_m[i]) : vec3(0, 1, 0);
  }
  const absl::StatusOr<std::vector<std::optional<Spot>>> landings = scout.world.Cast(rays);
  if (!landings.ok()) return landings.status();

  std::vector<Need> unseen;
  for (size_t n = 0, begin = 0; n < needs.size(); begin = ends[n++]) {
    float total = 0;
    for (size_t i = begin; i < ends[n]; ++i) {
      const std::optional<Spot>& landing = (*landings)[i];
      if (landing && distance(landing->position_m, rays[i].origin_m) < lengths_m[i]) tents[i] = 0;
      total += tents[i];
    }
    for (size_t i = begin; i < ends[n]; ++i) {
      if (tents[i] > 0) weights[keys[i]] += needs[n].weight * tents[i] / total;
    }
    if (total == 0) unseen.push_back(needs[n]);
  }
  return unseen;
}

}  // namespace

absl::StatusOr<std::vector<Key>> ChooseProbes(const ProbeScout& scout, const ProbeWish& wish,
                                              const absl::flat_hash_set<Key>& last) {
  const Lattice& lattice = scout.world.lattice();
  std::vector<Need> needs;
  if (absl::Status status = AddViewerNeeds(scout.world, wish.viewers, needs); !status.ok()) {
    return status;
  }
  AddSpotNeeds(lattice, wish, needs);

  absl::flat_hash_map<Key, float> weights;
  const int finest = RemoraFinestProbeLevel(lattice.cells_per_m());
  for (int tries = 0; tries <= kFinerTries && !needs.empty(); ++tries) {
    absl::StatusOr<std::vector<Need>> unseen = Serve(scout, needs, weights);
    if (!unseen.ok()) return unseen.status();
    needs = *std::move(unseen);
    for (Need& need : needs) --need.level;
    std::erase_if(needs, [&](const Need& need) { return need.level < finest; });
  }

  std::vector<std::pair<float, Key>> ranking;
  for (auto [key, weight] : weights) {
    if (last.contains(key)) weight *= kLoyalty;
    if (weight >= kLeastViewerShare) ranking.emplace_back(weight, key);
  }
  std::ranges::sort(ranking, std::greater());
  ranking.resize(std::min<size_t>(ranking.size(), wish.count));
  std::vector<Key> keys;
  keys.reserve(ranking.size());
  for (const auto& [weight, key] : ranking) keys.push_back(key);
  return keys;
}

bool Differ(const ProbeWish& a, const ProbeWish& b) {
  const auto same_view = [](const Viewer& one, const Viewer& other) {
    return distance(one.position_m, other.position_m) < kMoveToChooseM &&
           IsMoving(one) == IsMoving(other) && one.resolution_scale == other.resolution_scale &&
           (one.forward == other.forward || dot(one.forward, other.forward) > kTurnToChooseCosine);
  };
  const auto same_spot = [](const Spot& one, const Spot& other) {
    return distance(one.position_m, other.position_m) < kSpotMoveToChooseM &&
           one.normal == other.normal &&
           std::abs(one.footprint_m - other.footprint_m) <= kSpotFootprintChange * one.footprint_m;
  };
  return a.count != b.count || !std::ranges::equal(a.viewers, b.viewers, same_view) ||
         !std::ranges::equal(a.spots, b.spots, same_spot);
}

}  // namespace remora
