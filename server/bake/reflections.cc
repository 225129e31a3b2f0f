#include "server/bake/reflections.h"

#include <algorithm>

#include "kernels/cache/records.h"

namespace remora {
namespace {

constexpr uint64_t kProbeClient = 1;
// Probes lie up to this many levels above the finest: 16 m apart. Fewer leave far surfaces without
// reflections; more add probes that are never read.
constexpr int kCoarsestProbeLevel = 4;
// A level is left out if more sites than this need it, and the finest already from the second
// figure. About one in eight makes a probe of 2 kB. Fewer blur a large scene's reflections; more
// make its file large and its bake long.
constexpr size_t kMostProbeSites = 1 << 17;
constexpr size_t kMostFinestProbeSites = 1 << 12;
// A world is asked for the probes of this many at a time. Fewer trace those on the border twice;
// more may need more probes than a wish can have.
constexpr size_t kSitesPerWish = 1024;

// Probes read cells of the size that paths end in, and those one level finer.
std::vector<KeyedCell> CellsForProbes(const BakedBricks& bricks, size_t most) {
  std::vector<KeyedCell> cells;
  for (auto own = bricks.rbegin(); own != bricks.rend() && cells.size() < most; ++own) {
    if (BrickLevel(own->first) < kBounceLevel - 1) break;
    for (const QuantizedCell& cell : own->second.cells)
      cells.push_back(Dequantize(own->first, cell));
  }
  return cells;
}

}  // namespace

absl::StatusOr<bool> BakedProbes::Bake(const BakePlan& plan, const BakedBricks& bricks,
                                       World& world, double tick_ms, const KeepGoing& keep_going) {
  absl::Status status = world.Restore(CellsForProbes(bricks, world.stats().capacity / 2));
  if (!status.ok()) return status;
  const Lattice& lattice = world.lattice();
  const int finest = RemoraFinestProbeLevel(lattice.cells_per_m());
  std::vector<Spot> missing;
  std::vector<Spot> known;
  for (int level = std::min(finest + kCoarsestProbeLevel, kRemoraLevels - 1); level >= finest;
       --level) {
    std::vector<Spot> spots = plan.SurfaceSpots(std::max(level - 1, 0));
    if (spots.size() > (level == finest ? kMostFinestProbeSites : kMostProbeSites)) break;
    for (Spot& spot : spots) {
      spot.footprint_m = 1.5f * CellSizeM(lattice, level) / kFootprintsPerProbeSpacing;
      (HasProbeNear(lattice, spot, level) ? known : missing).push_back(spot);
    }
  }
  missing.insert(missing.end(), known.begin(), known.end());
  return BakeSpots(missing, world, tick_ms, keep_going);
}

bool BakedProbes::HasProbeNear(const Lattice& lattice, const Spot& spot, int level) const {
  bool has = false;
  VisitProbesAround(lattice, spot.position_m, level,
                    [&](Key key, float /*weight*/) { has |= probes_.contains(key); });
  return has;
}

absl::StatusOr<bool> BakedProbes::BakeSpots(std::span<const Spot> spots, World& world,
                                            double tick_ms, const KeepGoing& keep_going) {
  while (!spots.empty()) {
    const std::span<const Spot> some = spots.first(std::min(spots.size(), kSitesPerWish));
    spots = spots.subspan(some.size());
    world.SetInterest(kProbeClient,
                      {{}, {}, 0, {8 * kSitesPerWish, {}, {some.begin(), some.end()}}});
    for (bool is_idle = false; !is_idle;) {
      if (!keep_going()) return false;
      const absl::StatusOr<TickResult> tick = world.Tick(tick_ms);
      if (!tick.ok()) return tick.status();
      for (const ProbeUpdate& update : tick->probes) {
        if (update.probe != nullptr) Add(update.probe);
      }
      is_idle = tick->idle;
    }
  }
  return true;
}

std::vector<ProbePtr> BakedProbes::All() const {
  std::vector<ProbePtr> all;
  all.reserve(probes_.size());
  for (const auto& [key, probe] : probes_) all.push_back(probe);
  return all;
}

}  // namespace remora
