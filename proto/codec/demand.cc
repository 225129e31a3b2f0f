#include "proto/codec/demand.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace remora {
namespace {

// A moving view or spot wants what it will read this much later too, up to a few bricks ahead. With
// less, a runner arrives before the light; with more, bytes go to places that it turns away from.
constexpr double kLookAheadS = 0.5;
constexpr double kMaxTravelCells = 64;

// A view may move this far before it counts as moved, in cells of level 0, and turn by the
// angle of this cosine (11 degrees). Less has a walker send its view in every frame; more widens
// the margin of bricks around it, and leaves what it turns to for last.
constexpr double kSlackCells = 2;
constexpr float kSlackTurnCosine = 0.98f;

// What lies within the angle of this cosine (60 degrees) of a view's direction is ahead. Narrower,
// the edges of a wide screen wait; wider, its middle does.
constexpr double kAheadCosine = 0.5;
// Beyond this one (41 degrees), only a wide screen shows it, and it counts as this share. With more
// of either, bytes go to what few players see; with less, the edges of their screens lag.
constexpr double kMiddleCosine = 0.75;
constexpr double kShareAside = 0.4;

// The filter reads a cell from up to this far outside it, and the view may have used its slack.
constexpr double kMarginCells = 1 + kSlackCells;

// The blend to the next level begins and ends at about these remotenesses. Lower, what a walker is
// about to read arrives late; higher, bricks are sent again and again before they show.
constexpr double kFullyReadRemoteness = 0.75;
constexpr double kUnreadRemoteness = 0.95;

// A spot ranks with what lies at half of a view's reach. Lower, spots push a view's bricks out of
// a full table; higher, they are the first to go.
constexpr float kSpotRemoteness = 0.5f;
// The filter reads the cells whose centres are within one cell, so those that reach within half a
// cell of the point. Less than that would miss a brick; more fetches ones that are never read.
constexpr double kSpotRadiusCells = 0.6;
// A moving spot stands for one at every so many cells along its way. Fewer cost time; more skip
// the bricks whose corners it cuts.
constexpr double kCellsPerStop = 2;

// Bricks that are not wanted leave one part in this many of a table free. A larger divisor has the
// table trimmed again at every step; a smaller one forgets bricks that a player comes back to.
constexpr uint32_t kFreeTableDivisor = 8;

dvec3 InCells(dvec3 metres, float cell_size_m) {
  return clamp(metres / double{cell_size_m}, -1.0e12, 1.0e12);
}

// Of a view or a spot.
template <typename Request>
dvec3 TravelCells(const Request& request, float cell_size_m) {
  const dvec3 travel = InCells(dvec3(request.velocity_m_s) * kLookAheadS, cell_size_m);
  return travel * (kMaxTravelCells / std::max(length(travel), kMaxTravelCells));
}

// Visits the low corner of each aligned block of `width` cells that meets a box, within the
// lattice.
template <typename Visit>
void ForEachBlock(dvec3 low, dvec3 high, int width, Visit visit) {
  constexpr double kLimit = kRemoraCoordinateLimit;
  const ivec3 first = ivec3(floor(clamp(low, -kLimit, kLimit))) & -width;
  const ivec3 last = ivec3(floor(clamp(high, -kLimit - 1, kLimit - 1)));
  for (int z = first.z; z <= last.z; z += width) {
    for (int y = first.y; y <= last.y; y += width) {
      for (int x = first.x; x <= last.x; x += width) visit(ivec3(x, y, z));
    }
  }
}

double DistanceToBlock(dvec3 point, dvec3 low, int width) {
  return length(point - clamp(point, low, low + static_cast<double>(width)));
}

double CellsPerFineCell(int level) { return 1.0 / (1 << level); }

// Tints are wanted wherever their air cells are.
bool IsInAir(BrickId id) { return BrickFacing(id) >= kRemoraAir; }

// The first of the ids in its block that are in the air, or of those that are not.
BrickId SpotKey(BrickId id) { return id & ~BrickId{IsInAir(id) ? 1u : 7u}; }

// The least remoteness that any spot gives to each brick, by its SpotKey.
absl::flat_hash_map<BrickId, float> SpotBricks(const Lattice& lattice,
                                               std::span<const SpotRequest> spots) {
  // Positions are in fixed point, so that a level is a shift.
  using Fixed = glm::vec<3, int64_t>;
  constexpr int64_t kOneCell = 1024;
  constexpr auto kRadius = static_cast<int64_t>(kSpotRadiusCells * kOneCell);
  // On all but the finest levels, a spot tends to want the very bricks that the one before did.
  struct Box {
    Fixed low{0};  // The low corners of its first and last brick.
    Fixed high{-1};
    float remoteness = 0;
  };
  std::array<std::array<Box, kRemoraLevels>, 2> last_boxes;

  absl::flat_hash_map<BrickId, float> bricks;
  const auto add = [&](Fixed position, int facing, int finest) {
    float remoteness = kSpotRemoteness;
    for (int level = finest; level < kRemoraLevels; ++level, remoteness /= 2) {
      const Fixed center = position >> int64_t{level};
      const Box box{(center - kRadius) & -(kBrickWidth * kOneCell),
                    (center + kRadius) & -(kBrickWidth * kOneCell), remoteness};
      Box& last = last_boxes[facing == kRemoraAir ? 1 : 0][level];
      if (box.low == last.low && box.high == last.high && remoteness >= last.remoteness) continue;
      last = box;
      ForEachBlock(
          dvec3(box.low / kOneCell), dvec3(box.high / kOneCell), kBrickWidth, [&](ivec3 low) {
            float& least =
                bricks.try_emplace(MakeBrickId(low, level, facing), remoteness).first->second;
            least = std::min(least, remoteness);
          });
    }
  };
  // However many move, their stops take no more time than the most spots do.
  const auto moving = std::ranges::count_if(
      spots, [](const SpotRequest& spot) { return spot.velocity_m_s != vec3(0); });
  const double most_stops = std::ceil(kMaxSpots / std::max(static_cast<double>(moving), 1.0));
  for (const SpotRequest& spot : spots) {
    const dvec3 cells = InCells(spot.position_m - lattice.origin_m, lattice.cell_size_m);
    const float lod = RemoraLod(spot.footprint_m, lattice.cells_per_m());
    const auto level = static_cast<int>(lod);
    const auto air_level = static_cast<int>(RemoraAirLod(lod, lattice.cells_per_m()));
    const bool is_in_air = spot.normal == vec3(0);
    const dvec3 travel = TravelCells(spot, lattice.cell_size_m);
    const double own_cells = length(travel) * CellsPerFineCell(is_in_air ? air_level : level);
    const auto stops = static_cast<int>(std::min(std::ceil(own_cells / kCellsPerStop), most_stops));
    for (int stop = 0; stop <= stops; ++stop) {
      const Fixed position((cells + travel * (stop / std::max<double>(stops, 1))) *
                           double{kOneCell});
      if (!is_in_air) add(position, 0, level);
      add(position, kRemoraAir, air_level);
    }
  }
  return bricks;
}

}  // namespace

Demand::Demand(const Lattice& lattice, std::span<const ViewRequest> views,
               std::span<const SpotRequest> spots)
    : lattice_(lattice), spot_remoteness_(SpotBricks(lattice, spots)) {
  SetViews(views);
}

void Demand::SetViews(std::span<const ViewRequest> views) {
  eyes_.clear();
  for (const ViewRequest& view : views) {
    const dvec3 position = InCells(view.position_m - lattice_.origin_m, lattice_.cell_size_m);
    // A level serves footprints of up to two of its cells.
    const double reach = 2 / RemoraFootprintAt(1) * view.bounded_scale();
    eyes_.push_back({position, view.forward, reach, view.is_still()});
    const dvec3 travel = TravelCells(view, lattice_.cell_size_m);
    if (length(travel) > kSlackCells)
      eyes_.push_back({position + travel, view.forward, reach, false, true});
  }
}

std::vector<BrickId> Demand::SetSpots(std::span<const SpotRequest> spots) {
  const absl::flat_hash_map<BrickId, float> before =
      std::exchange(spot_remoteness_, SpotBricks(lattice_, spots));

  std::vector<BrickId> changed;
  const auto list = [&](BrickId key) {
    const int facings = IsInAir(key) ? 2 : kRemoraAir;
    for (int i = 0; i < facings; ++i) changed.push_back(key + i);
  };
  for (const auto& [key, remoteness] : spot_remoteness_) {
    const auto old = before.find(key);
    if (old == before.end() || old->second != remoteness) list(key);
  }
  for (const auto& [key, remoteness] : before) {
    if (!spot_remoteness_.contains(key)) list(key);
  }
  return changed;
}

double Demand::Eye::Remoteness(BrickId id, dvec3 low) const {
  // Air cells are two levels coarser than the surface cells beside them.
  const double share = IsInAir(id) ? 0.25 : 1;
  return DistanceToBlock(position * CellsPerFineCell(BrickLevel(id)), low, kBrickWidth) /
         (reach * share + kMarginCells);
}

bool Demand::Eye::Faces(BrickId id, dvec3 low, double cosine) const {
  // The brick's own size widens the cone.
  const dvec3 offset = low + kBrickWidth / 2.0 - position * CellsPerFineCell(BrickLevel(id));
  return dot(offset, forward) + kBrickWidth * length(forward) >=
         cosine * length(offset) * length(forward);
}

float Demand::Remoteness(BrickId id) const {
  double least = std::numeric_limits<double>::infinity();
  if (const auto spot = spot_remoteness_.find(SpotKey(id)); spot != spot_remoteness_.end()) {
    least = spot->second;
  }
  const dvec3 low = BrickLowCell(id);
  for (const Eye& eye : eyes_) least = std::min(least, eye.Remoteness(id, low));
  return static_cast<float>(least);
}

Demand::Use Demand::UseOf(BrickId id) const {
  if (spot_remoteness_.contains(SpotKey(id))) return {1, false};
  const dvec3 low = BrickLowCell(id);
  Use use;
  for (const Eye& eye : eyes_) {
    if (eye.is_foreseen) continue;
    const double remoteness = eye.Remoteness(id, low);
    use.is_passing &= !eye.is_still || remoteness > 1;
    if (!eye.Faces(id, low, kAheadCosine)) continue;
    const double share =
        (kUnreadRemoteness - remoteness) / (kUnreadRemoteness - kFullyReadRemoteness);
    const double aside = eye.Faces(id, low, kMiddleCosine) ? 1 : kShareAside;
    use.share_ahead = std::max(use.share_ahead, static_cast<float>(std::min(share, 1.0) * aside));
  }
  return use;
}

bool Demand::WantsDetail() const { return std::ranges::any_of(eyes_, &Eye::is_still); }

bool Demand::ReadsDetail(BrickId id) const {
  const dvec3 low = BrickLowCell(id);
  return !IsInAir(id) && std::ranges::any_of(eyes_, [&](const Eye& eye) {
    return eye.is_still && eye.Remoteness(id, low) <= 1 << kRemoraFinerLevels &&
           eye.Faces(id, low, kAheadCosine);
  });
}

std::vector<RegionId> Demand::Regions(float remoteness) const {
  std::vector<RegionId> regions;
  for (const auto& [id, unused] : spot_remoteness_) regions.push_back(RegionOf(id));
  for (const Eye& eye : eyes_) {
    const double radius = remoteness * (eye.reach + kMarginCells);
    for (int level = 0; level < kRemoraLevels; ++level) {
      const dvec3 center = eye.position * CellsPerFineCell(level);
      ForEachBlock(center - radius - 1.0, center + radius, kRegionWidth, [&](ivec3 low) {
        if (DistanceToBlock(center, low, kRegionWidth) <= radius + 1) {
          regions.push_back(RegionOf(MakeBrickId(low, level, 0)));
        }
      });
    }
  }
  std::sort(regions.begin(), regions.end());
  regions.erase(std::unique(regions.begin(), regions.end()), regions.end());
  return regions;
}

double Demand::RegionsToSearch() const {
  double regions = 0;
  for (const Eye& eye : eyes_) {
    regions += kRemoraLevels * std::pow(2 * (eye.reach + kMarginCells) / kRegionWidth + 1, 3);
  }
  return regions;
}

bool Demand::Differ(std::span<const ViewRequest> a, std::span<const ViewRequest> b,
                    float cell_size_m) {
  const auto alike = [&](const ViewRequest& p, const ViewRequest& q) {
    const bool turned =
        dot(p.forward, q.forward) < kSlackTurnCosine * length(p.forward) * length(q.forward);
    return !turned && (p.forward == vec3(0)) == (q.forward == vec3(0)) &&
           p.bounded_scale() == q.bounded_scale() && p.is_still() == q.is_still() &&
           length(InCells(p.position_m - q.position_m, cell_size_m)) < kSlackCells &&
           length(TravelCells(p, cell_size_m) - TravelCells(q, cell_size_m)) < 2 * kSlackCells;
  };
  return !std::equal(a.begin(), a.end(), b.begin(), b.end(), alike);
}

size_t SelectForTable(std::span<RankedBrick> bricks, uint32_t table_cells) {
  auto kept_end = bricks.begin();
  uint64_t kept_cells = 0;
  for (auto undecided_end = bricks.end(); kept_end != undecided_end;) {
    const auto middle = kept_end + (undecided_end - kept_end) / 2;
    std::nth_element(kept_end, middle, undecided_end,
                     [](const RankedBrick& a, const RankedBrick& b) { return IsKeptBefore(a, b); });
    uint64_t cells = kept_cells;
    for (auto brick = kept_end; brick <= middle; ++brick) cells += TableCost(brick->cells);
    const bool is_wanted = middle->remoteness <= 1 || middle->is_detail;
    if (cells > table_cells - (is_wanted ? 0 : table_cells / kFreeTableDivisor)) {
      undecided_end = middle;
    } else {
      kept_end = middle + 1;
      kept_cells = cells;
    }
  }
  return kept_end - bricks.begin();
}

}  // namespace remora
