// How a stage says that a cell is wanted.
#pragma once

#include "kernels/cache/cache.h"
#include "kernels/scene/lights.h"

namespace remora {

// A viewer's cell counts once this many rays have found it, less one for every other sweep. One
// that covers only a few pixels never does, and leaves them to its neighbours and its parent.
// Fewer light and send cells that nobody sees; more leave thin things to coarser cells.
inline constexpr int kRaysToBeWanted = 4;

// How far a cell's importance lies below that of the cell which is shaded with. Two steps halve its
// paths. Smaller takes paths from what is seen; larger leaves a client's fall-backs noisy.
inline constexpr int kEarlierPartSteps = 4;
inline constexpr int kParentSteps = 6;
inline constexpr int kDetailSteps = 2;

// Parents are wanted up to this many levels above. Fewer leave misses after a quick move; more add
// cells that are never read.
inline constexpr int kParentLevels = 3;
// Each level makes a parent this much nearer. Smaller, a full table loses the cells that all
// others fall back on; larger, far parents push out near cells.
inline constexpr int kNearnessPerLevel = 8;

// What each level of detail takes from a cell's nearness. Smaller, a full table keeps detail and
// loses ordinary cells a little further off; larger loses detail before cells far out of sight.
inline constexpr int kNearnessLostByDetail = 64;

REMORA_FN Rank MakeRank(int importance, int nearness, bool is_primary, int hits_needed = 0) {
  return {static_cast<uint8_t>(max(importance, 1)), static_cast<uint8_t>(clamp(nearness, 0, 255)),
          is_primary, static_cast<uint8_t>(max(hits_needed, 0))};
}

// The rank that many tiers higher, short of the last.
REMORA_FN Rank RaiseTier(Rank rank, int tiers) {
  rank.surplus =
      static_cast<uint8_t>(kSurplusPerTier * min(TierOf(rank) + max(tiers, 0), kTiers - 2));
  return rank;
}

// What one client's rays found in a tick.
struct Findings {
  uint32_t unsettled;  // In viewers' rays. It stops counting soon after kUnsettledRays.
  uint32_t lag;  // The most revisions that the light of a cell which it shades with is behind.
  uint32_t saw_mover;  // Not zero if a ray hit one.
};
// A client is settled while no more of a sweep's rays than this find an unsettled cell or a mover:
// a thousandth of one viewer's. Smaller, a bird on the horizon keeps it waiting; larger, it is
// settled while part of its picture is not.
inline constexpr uint32_t kUnsettledRays = 256;

// Where a ray reports, if it is a client's.
struct Witness {
  Findings* findings = nullptr;
  uint32_t weight = 0;  // In viewers' rays.
  // Its cells may lie behind walls, so the client does not wait for them to follow an edit.
  bool is_blind = false;

  REMORA_FN void ReportUnsettled() const {
    if (AtomicLoad(findings->unsettled) <= kUnsettledRays) AtomicAdd(findings->unsettled, weight);
  }
  REMORA_FN void ReportMover() const {
    ReportUnsettled();
    AtomicStore(findings->saw_mover, 1u);
  }
};

// The levels of detail at a point.
struct Lods {
  float read;      // That the client shades with.
  float fair = 0;  // That its share of the table would give it. Each level below is a tier higher.
};

// Writes the rank and sweep of the cells that are in the table, and requests the others.
struct CellMarker {
  CellTable cells;
  Stream<Request> requests;
  uint32_t sweep;
  bool marks;  // Off, it only reports.
  const CellPast* past;
  uint32_t revision;  // The newest whose changes the cells have been told of.
  // For each tier, how many cells have been requested in this tick. If it is null, any tier may
  // fill the queue.
  uint32_t* requests_of_tier = nullptr;
  Witness witness{};

  [[nodiscard]] REMORA_FN CellMarker For(Witness client) const {
    CellMarker marker = *this;
    marker.witness = client;
    return marker;
  }

  // Wants the part of a cell that reaches `point`, and the parts that lead a client to it. Returns
  // its record, or kNone.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  REMORA_FN uint32_t Want(Key key, const Receiver& point, Rank rank) const {
    const Part part = cells.FindPart(key, point.position, point.normal, [&](uint32_t record) {
      Mark(record, StepDown(rank, kEarlierPartSteps, 0, 0));
    });
    if (part.record != kNone) {
      Mark(part.record, rank);
      if (witness.findings != nullptr) Report(part.record, rank);
    } else if (part.key != 0 && marks && MayRequest(TierOf(rank))) {
      requests.Push({part.key, PackRank(rank), 0});
    }
    return part.record;
  }

  // Wants one of the cells that the filter reads at a surface point, as often as it counts there.
  // If the rank may refine, it goes on to the finer cells that their flags lead to.
  REMORA_FN void WantSurface(const Receiver& point, Lods lod, Rank rank, Random& random) const {
    int level = ChooseLevel(lod.read, random);
    rank = RaiseTier(rank, static_cast<int>(lod.fair) - level);
    const int finest = rank.may_refine ? max(level - kRemoraFinerLevels, 0) : level;
    const int facing = ChooseFacing(point.normal, random);
    // It is slid along the facing's axis onto the surface, unless that may move there next.
    vec3 offset = random.Next3() - 0.5f;
    const vec3 axis = AxisOf(facing / 2);
    if (!rank.is_on_mover) offset -= axis * (dot(offset, point.normal) / dot(axis, point.normal));
    for (;; --level) {
      rank.may_refine = level > finest;
      const vec3 position = point.position + offset * cells.grid.SizeOf(level);
      const uint32_t record = Want(cells.grid.KeyAt(position, level, facing), point, rank);
      if (!rank.may_refine || record == kNone) return;
      const CellState& state = cells.state[record];
      if (!state.Is(rank.is_detail ? CellState::kRough : CellState::kFiner)) return;
      if (level <= static_cast<int>(lod.read)) rank = DetailRank(rank, state.Is(CellState::kRough));
    }
  }

  // Wants one of the coarser cells that a client falls back on. The coarsest of those always lies
  // within its share.
  REMORA_FN void WantParent(const Receiver& point, Lods lod, Rank rank, Random& random) const {
    const int above = 1 + static_cast<int>(kParentLevels * Square(random.Next()));
    const auto fair_level = static_cast<int>(lod.fair);
    int level = min(static_cast<int>(lod.read) + above, kRemoraLevels - 1);
    if (above >= kParentLevels) level = max(level, fair_level);
    Want(cells.grid.KeyAt(point.position, level, ChooseFacing(point.normal, random)), point,
         StepDown(RaiseTier(rank, fair_level - level), kParentSteps, kNearnessPerLevel * above,
                  above));
  }

  REMORA_FN void WantAir(vec3 position, Lods lod, Rank rank, Random& random) const {
    const float cells_per_m = cells.grid.cells_per_m();
    const int level = ChooseLevel(RemoraAirLod(lod.read, cells_per_m), random);
    rank = RaiseTier(rank, static_cast<int>(RemoraAirLod(lod.fair, cells_per_m)) - level);
    const vec3 offset = (random.Next3() - 0.5f) * cells.grid.SizeOf(level);
    Want(cells.grid.KeyAt(position + offset, level, kRemoraAir), {position, vec3(0)}, rank);
  }

 private:
  // Requests that the table refuses come again in every tick, so each tier has its own part of the
  // queue: a quarter for tier 1, an eighth for the next, and so on.
  [[nodiscard]] REMORA_FN bool MayRequest(int tier) const {
    return tier == 0 || requests_of_tier == nullptr ||
           AtomicAdd(requests_of_tier[tier], 1u) <= requests.items.size >> (tier + 1);
  }

  // The rank of a cell that only leads to the one of `rank`, or stands in for it.
  REMORA_FN static Rank StepDown(Rank rank, int steps, int nearer, int fewer_hits) {
    Rank lower = MakeRank(rank.importance - steps, rank.nearness + nearer, false,
                          rank.hits_needed - fewer_hits);
    lower.is_on_mover = rank.is_on_mover;
    lower.is_detail = rank.is_detail;
    lower.surplus = rank.surplus;
    return lower;
  }

  // The rank of a cell that refines the one of `rank`. Under a rough one, a single ray is enough.
  REMORA_FN static Rank DetailRank(Rank rank, bool is_rough) {
    Rank detail = MakeRank(rank.importance - (rank.is_detail ? 0 : kDetailSteps),
                           rank.nearness - kNearnessLostByDetail, !is_rough,
                           is_rough ? 0 : kRaysToBeWanted - 1);
    detail.is_detail = true;
    detail.surplus = rank.surplus;
    return detail;
  }

  REMORA_FN void Report(uint32_t record, Rank rank) const {
    const CellState& state = cells.state[record];
    if (witness.is_blind && past != nullptr && past[record].has_changed()) return;
    if (state.Is(CellState::kAwake)) witness.ReportUnsettled();
    if (state.HoldsBackRevision(rank)) {
      AtomicMax(witness.findings->lag, past[record].Lag(revision));
    }
  }

  // A rank that no ray renews decays with each sweep. Threads may overwrite each other's ranks: the
  // next ray mends it.
  REMORA_FN void Mark(uint32_t record, Rank rank) const {
    if (!marks) return;
    CellState& state = cells.state[record];
    const int age = static_cast<int>(min(sweep - AtomicLoad(state.sweep), 255u));
    const uint32_t old_bits = AtomicLoad(state.rank);
    const Rank old = UnpackRank(old_bits);
    rank.is_primary |= old.is_primary && old.importance - age > rank.importance;
    rank.is_on_mover |= old.is_on_mover;
    const bool is_in_use = old.importance > 0 && age <= static_cast<int>(kWantedSweeps);
    rank.may_refine |= is_in_use && old.may_refine;
    if (is_in_use) rank.surplus = min<int>(rank.surplus, old.surplus + age);
    if (rank.is_detail && is_in_use && !old.is_detail && old.hits_needed == 0)
      rank.is_detail = false;
    const int regrown = min((age + static_cast<int>(sweep % 2)) / 2, kRaysToBeWanted);
    if (old.importance > 0) {
      rank.hits_needed =
          old.hits_needed == 0 ? 0 : min<int>(rank.hits_needed, old.hits_needed + regrown - 1);
    }
    rank.importance = max<int>(rank.importance, old.importance - age);
    rank.nearness = max<int>(rank.nearness, old.nearness - age);
    if (PackRank(rank) != old_bits) AtomicStore(state.rank, PackRank(rank));
    if (age != 0) AtomicStore(state.sweep, sweep);
  }

  // One of the facings that the filter reads for a normal, as often as it counts there.
  REMORA_FN static int ChooseFacing(vec3 normal, Random& random) {
    const vec3 weights = RemoraFacingWeights(normal);
    const float u = random.Next() * (weights.x + weights.y + weights.z);
    return RemoraFacingOnAxis(normal, u < weights.x ? 0 : (u < weights.x + weights.y ? 1 : 2));
  }

  REMORA_FN static int ChooseLevel(float lod, Random& random) {
    const int level = static_cast<int>(lod) + (random.Next() < RemoraLevelBlend(lod) ? 1 : 0);
    return min(level, kRemoraLevels - 1);
  }
};

}  // namespace remora
