#include "server/bake/plan.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <span>
#include <utility>

#include "server/bake/reach.h"

namespace remora {
namespace {

// The rest of the table is for the cells that paths end in. Larger fills buckets, which lose cells;
// smaller makes more parts, each of which traces its own bounces.
constexpr double kTableShareOfPart = 0.45;

// A site's footprint, in cells of its level. At 1, rounding could choose the finer level; much
// larger, the site would want the coarser one.
constexpr float kFootprintCells = 1.01f;

// A level shares its parts with the coarser ones only while together they have fewer sites. A
// smaller number starts worlds for little work; a larger one leaves a short bake no level to end
// on.
constexpr size_t kFewSites = 1 << 15;
// Coarse levels are what all others fall back on, and get more than their share of the time.
// With less, far light is noisy; with more, near light.
constexpr int kFirstCoarseLevel = 2;
constexpr double kCoarseFavour = 2;

}  // namespace

absl::StatusOr<BakePlan> BakePlan::Make(const Scene& scene, World& world,
                                        std::optional<dvec3> from_m, const KeepGoing& keep_going) {
  BakePlan plan;
  const Lattice& lattice = plan.lattice_ = world.lattice();
  absl::StatusOr<std::vector<Site>> fronts = SurfaceSites(scene, lattice, keep_going);
  if (!fronts.ok()) return fronts.status();
  absl::StatusOr<Reach> sites =
      from_m ? FindReach(world, *fronts, *from_m, keep_going) : Reach{*std::move(fronts), {}};
  if (!sites.ok()) return sites.status();

  plan.entries_.reserve(sites->surface.size() * (from_m ? 2 : 3));
  for (int level = 0; level < kRemoraLevels && keep_going(); ++level) {
    if (level >= FinestAirLevel(lattice)) {
      sites->air =
          from_m ? ThinSites(sites->air, lattice, level) : AirSites(sites->surface, lattice, level);
      plan.Add(sites->air, level, false);
    }
    if (level > 0) sites->surface = ThinSites(sites->surface, lattice, level);
    plan.Add(sites->surface, level, !from_m);
  }
  if (!keep_going()) return absl::CancelledError("the bake ended while it was being planned");
  if (plan.entries_.empty()) {
    return absl::InvalidArgumentError(from_m ? "no surface can be reached from the --from point"
                                             : "the scene has no surface to bake");
  }
  plan.Divide(static_cast<size_t>(kTableShareOfPart * static_cast<double>(world.stats().capacity)));
  return plan;
}

void BakePlan::Add(const std::vector<Site>& sites, int level, bool backs_too) {
  for (const Site& site : sites) {
    if (AirKeyAt(lattice_, site.position_m, level) == 0) continue;
    const BrickId block = MakeBrickId(CellAt(lattice_, site.position_m, level), level, 0);
    entries_.push_back({block, site});
    if (backs_too) entries_.push_back({block, {site.position_m, -site.normal}});
  }
}

void BakePlan::Divide(size_t sites_per_part) {
  tbb::parallel_sort(entries_, [](const Entry& a, const Entry& b) { return a.block > b.block; });
  const size_t coarse = std::ranges::count_if(
      entries_, [](const Entry& entry) { return BrickLevel(entry.block) >= kFirstCoarseLevel; });
  const double total =
      static_cast<double>(entries_.size()) + (kCoarseFavour - 1) * static_cast<double>(coarse);
  const auto divide = [&](size_t begin, size_t end, double favour) {
    const size_t count = (end - begin + sites_per_part - 1) / sites_per_part;
    for (size_t i = 0; i < count; ++i) {
      Part& part = parts_.emplace_back();
      part.begin = begin + (end - begin) * i / count;
      part.end = begin + (end - begin) * (i + 1) / count;
      part.bricks = {entries_[part.end - 1].block, entries_[part.begin].block + kRemoraTint};
      part.share = favour * static_cast<double>(part.end - part.begin) / total;
    }
  };
  for (size_t begin = 0, end = 1; end <= entries_.size(); ++end) {
    const bool ends_level = end == entries_.size() ||
                            BrickLevel(entries_[end].block) != BrickLevel(entries_[end - 1].block);
    if (ends_level && (end - begin >= kFewSites || end == coarse || end == entries_.size())) {
      divide(std::exchange(begin, end), end, end <= coarse ? kCoarseFavour : 1);
    }
  }
}

BakePlan::WorkLeft BakePlan::WorkFrom(size_t part) const {
  const int level = BrickLevel(parts_[part].bricks.first);
  WorkLeft left{level, {}, {}};
  for (const Part& later : std::span(parts_).subspan(part)) {
    const auto count = static_cast<double>(later.end - later.begin);
    const int later_level = BrickLevel(later.bricks.first);
    if (later_level == level) {
      left.in_level = {left.in_level.sites + count, left.in_level.parts + 1};
    } else if (BrickLevel(later.bricks.last) == level - 1 || later_level == level - 1) {
      left.in_finer = {left.in_finer.sites + count, left.in_finer.parts + 1};
    }
  }
  return left;
}

std::vector<Spot> BakePlan::SurfaceSpots(int level) const {
  std::vector<Spot> spots;
  for (const auto& [block, site] : entries_) {
    if (BrickLevel(block) < level) break;
    if (BrickLevel(block) > level || site.normal == vec3(0)) continue;
    spots.push_back({lattice_.origin_m + dvec3(site.position_m), site.normal});
  }
  return spots;
}

Interest BakePlan::InterestOf(const Part& part) const {
  Interest interest;
  interest.spots.reserve(part.end - part.begin);
  for (size_t i = part.begin; i < part.end; ++i) {
    const auto& [block, site] = entries_[i];
    // Air cells serve footprints two levels finer than themselves.
    const int level = BrickLevel(block) - (site.normal == vec3(0) ? 2 : 0);
    interest.spots.push_back({lattice_.origin_m + dvec3(site.position_m), site.normal,
                              kFootprintCells * CellSizeM(lattice_, level)});
  }
  return interest;
}

}  // namespace remora
