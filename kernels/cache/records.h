// What the server keeps for each cell.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

// How much a cell is wanted.
struct Rank {
  uint8_t importance;        // Its share of the paths goes with 2^(importance / 2). 0: for bounces.
  uint8_t nearness;          // Decides who stays in a full bucket.
  bool is_primary;           // Someone shades with it, as opposed to falling back on it.
  uint8_t hits_needed = 0;   // How many more rays must find it before it counts as wanted.
  bool is_on_mover = false;  // A ray has found a mover there.
  bool may_refine = false;   // A viewer would read finer cells here, if it had the flag for them.
  bool is_detail = false;    // It is wanted only because a coarser cell has that flag.
  uint8_t surplus = 0;       // How far it lies beyond the share of all who want it. See below.
};
inline constexpr int kTopImportance = 32;
inline constexpr uint32_t kHitsNeededBits = 15 << 20;
inline constexpr uint32_t kOnMoverBit = 1 << 17;
inline constexpr uint32_t kMayRefineBit = 1 << 18;
inline constexpr uint32_t kDetailBit = 1 << 19;

REMORA_FN uint32_t PackRank(Rank rank) {
  return rank.importance | uint32_t{rank.nearness} << 8 | (rank.is_primary ? 1u << 16 : 0) |
         (rank.is_on_mover ? kOnMoverBit : 0) | (rank.may_refine ? kMayRefineBit : 0) |
         (rank.is_detail ? kDetailBit : 0) | uint32_t{rank.hits_needed} << 20 |
         uint32_t{rank.surplus} << 24;
}
REMORA_FN Rank UnpackRank(uint32_t bits) {
  return {static_cast<uint8_t>(bits), static_cast<uint8_t>(bits >> 8),
          (bits >> 16 & 1) != 0,      static_cast<uint8_t>((bits & kHitsNeededBits) >> 20),
          (bits & kOnMoverBit) != 0,  (bits & kMayRefineBit) != 0,
          (bits & kDetailBit) != 0,   static_cast<uint8_t>(bits >> 24)};
}

// An ordinary cell fills the picture within this many steps of the top importance. Its survey does
// not wait for a batch, and its first light is sent eagerly. With fewer steps, cells in the picture
// wait; with more, each tick waits for some tangled speck.
inline constexpr int kPictureSteps = 3;

REMORA_FN bool FillsPicture(Rank rank) {
  return rank.is_primary && !rank.is_detail && rank.importance > kTopImportance - kPictureSteps;
}

// A sweep is one round of every interest's rays. A cell stays wanted for this many after a ray last
// found it. With fewer, small cells drop out between hits; with more, a view takes longer to
// settle.
inline constexpr uint32_t kWantedSweeps = 16;

// A client's cells lie in tiers, and a full table keeps every client's lower tiers first. Tier 0 is
// its share: about as many cells as an ordinary viewer wants. Each further tier holds four times as
// many. The last is for cells that only submitted samples want.
inline constexpr int kTiers = 16;
// A rank's surplus is its tier times this. It grows by one for each sweep in which only a higher
// tier wants the cell, which so moves up once the lower one has stopped wanting it.
inline constexpr int kSurplusPerTier = kWantedSweeps;

REMORA_FN int TierOf(Rank rank) { return rank.surplus / kSurplusPerTier; }

// What the scans over all records read.
struct alignas(32) CellState {
  enum Flag : uint16_t {
    kSurveyed = 1 << 0,
    kSurveyDue = 1 << 1,          // In this tick.
    kSurveyedForMovers = 1 << 2,  // Its survey knew that a mover had been seen in it.
    kForMovers = 1 << 3,          // It has no resting surface, and lights those that pass through.
    kPublished = 1 << 4,          // Clients may hold it.
    kStale = 1 << 5,              // An edit has changed the light that they hold.
    kRestored = 1 << 6,           // Its prior is a saved estimate of this very scene.
    kAwake = 1 << 7,              // Whoever wants it is not settled.
    kToppingUp = 1 << 8,          // It was settled, and makes up for a slight change.
    kExhausted = 1 << 9,          // It has had all the paths that a cell may have.
    kDormant = 1 << 10,           // It has nowhere to start paths from, until something moves.
    kFiner = 1 << 11,             // The filter blurs its light, so finer cells are read as well.
    kRough = 1 << 12,             // It blurs it badly.
    kJudged = 1 << 13,            // Those two follow from all its paths so far.
    kTinted = 1 << 14,            // Clients may hold its tint.
  };

  Key key;
  uint32_t sweep;  // When it was last wanted.
  uint32_t rank;   // A Rank.
  uint32_t reads;  // A decaying sample of the paths that ended in it.
  float variance;  // Of its estimate, relative to the estimate's square.
  uint32_t paths;  // Handed out since its light last changed.
  uint16_t flags;
  uint8_t points;   // 0 after the survey: it has no surface, and is dead.
  uint8_t touched;  // Set when it has new samples for Resolve.

  [[nodiscard]] REMORA_FN bool Is(Flag flag) const { return (flags & flag) != 0; }
  REMORA_FN void Set(int bits) { flags |= bits; }
  REMORA_FN void Clear(int bits) { flags &= ~bits; }
  REMORA_FN void SetIf(Flag flag, bool holds) { holds ? Set(flag) : Clear(flag); }
  REMORA_FN void Sleep() {
    Set(kDormant);
    Clear(kStale | kAwake);
  }

  [[nodiscard]] REMORA_FN bool is_dead() const { return Is(kSurveyed) && points == 0; }
  [[nodiscard]] REMORA_FN bool is_detail() const { return (rank & kDetailBit) != 0; }
  // Clients hold walls that geometry has since come or gone near.
  [[nodiscard]] REMORA_FN bool needs_resurvey() const {
    return (flags & (kSurveyed | kPublished | kRestored)) == kPublished;
  }
  [[nodiscard]] REMORA_FN bool is_outdated() const { return Is(kStale) || needs_resurvey(); }
  // Whether the edits are not lit yet for someone who wants it in that way.
  [[nodiscard]] REMORA_FN bool HoldsBackRevision(Rank wanted) const {
    return (Is(kStale) && wanted.is_primary) || needs_resurvey();
  }
  [[nodiscard]] REMORA_FN bool is_for_clients() const {
    return (rank & 255) != 0 && (rank & kHitsNeededBits) == 0;
  }
  [[nodiscard]] REMORA_FN bool IsWantedIn(uint32_t present_sweep) const {
    return is_for_clients() && present_sweep - sweep <= kWantedSweeps;
  }
};

// The relative variance of a cell that has no samples.
inline constexpr float kUnknownVariance = 16;

// Paths end in cells this many levels above the finest, or more: 50 cm by default. Finer ones
// take more paths to light; coarser ones blur the bounced light.
inline constexpr int kBounceLevel = 3;

// How far a cell's survey has come. All zero at its start.
struct SurveyProgress {
  uint16_t taken;  // The points that earlier rounds took, a bit each.
  uint16_t parts;  // How many parts they made.
};

// What a path reads when it lands in a cell. It does not end in an uneven one, where the mean may
// be far from the light of the part that can be seen: the ceiling behind a lamp, for instance.
struct alignas(32) CellBounce {
  uvec3 walls;
  // Not bits of one word: Resolve writes a cell's last two while its neighbours read the first two.
  bool has_walls;
  bool has_next_part;
  bool is_lit;
  bool is_uneven;
  vec3 irradiance;  // An unbiased estimate for the present scene, if it is lit.
  SurveyProgress survey;
};

// Where a cell's paths start: a position in cells from its centre, and a normal.
class CellPoint {
 public:
  CellPoint() = default;
  REMORA_FN CellPoint(vec3 position, vec3 normal)
      : position_(glm::round(clamp(position, -0.999f, 0.999f) * 32768.0f)),
        normal_(glm::round(RemoraToOctahedron(normal) * 127.0f)) {}

  [[nodiscard]] REMORA_FN vec3 position() const { return vec3(position_) / 32768.0f; }
  [[nodiscard]] REMORA_FN vec3 normal() const {
    return RemoraFromOctahedron(vec2(normal_) / 127.0f);
  }

  REMORA_FN bool operator==(const CellPoint& other) const {
    return position_ == other.position_ && normal_ == other.normal_;
  }

 private:
  alignas(8) glm::i16vec3 position_;
  glm::i8vec2 normal_;
};
inline constexpr uint32_t kPointsPerCell = 8;

// Sums over paths.
struct alignas(32) Tally {
  vec4 color_square;  // Irradiance, and its luminance squared.
  vec4 slope_count;   // The change of luminance with the normal, and the number of paths.

  [[nodiscard]] REMORA_FN float count() const { return slope_count.w; }
  REMORA_FN void Add(const Tally& other) {
    color_square += other.color_square;
    slope_count += other.slope_count;
  }
  REMORA_FN void AddAtomically(const Tally& other) {
    AtomicAdd(color_square, other.color_square);
    AtomicAdd(slope_count, other.slope_count);
  }
};

// A cell's light, and how sure it is.
struct alignas(32) Estimate {
  vec3 color;
  float variance;  // Of the luminance, in lux^2.
  vec3 slope;
  float paths;  // 0: nothing is known.
};

// What a cell's estimate rests on, in paths. Sharing with neighbours counts as more of them.
struct alignas(16) PathCounts {
  float valid;    // Of its prior: those that the changes since have left standing.
  float trusted;  // Those, as far as the newer paths bear them out.
  float fresh;    // The newer paths, and what they say alone.
  float fresh_luminance;
};

// The share by which new paths exceeded a prior, summed over those paths.
struct Innovation {
  float sum;
  float paths;
};

// How a cell keeps up with a moving sun. See pool_trend.h.
struct PoolTrend {
  Innovation innovation;  // That its pool has yet to be told of.
  float lux;              // Its luminance at the last comparison.
  float growth_per_s;     // Of its pool, as a share of the light.
  float pending;          // The growth that its light has yet to take on.
};

// What edits have done to a cell. See past.h.
struct CellPast {
  vec3 drift;  // The changes that it has yet to act on.
  float turnover;
  float balance;
  // The drift of its luminance and its turnover in a second, as a stream of edits has lately had
  // them.
  float drift_per_s;
  float turnover_per_s;
  PoolTrend pooled;
  float share_lost;  // Of its paths, to slight changes, since it was last asleep.
  // Moving sums of how far new paths lay from its light: weighted by their number, that number, and
  // the variance of the first sum.
  float residual;
  float residual_paths;
  float residual_variance;
  // While it is outdated: the low bits of the last revision that it is right for.
  uint32_t lit_revision;
  uint32_t paths_while_stale;
  uint32_t changes_awake;  // Those that it has acted on since it last slept.
  // Since it last began to lag or, if it lights movers, a ray found one in it.
  uint32_t quiet_comparisons;
  bool may_lag;  // It has followed a stream of edits, and has not started over since.

  [[nodiscard]] REMORA_FN bool has_changed() const { return changes_awake > 0; }

  // Beside more turnover, drift is no guide: a patch of sunlight may grow brighter while it
  // shrinks.
  [[nodiscard]] REMORA_FN bool is_drifting() const { return turnover_per_s < fabsf(drift_per_s); }

  // The share by which its light grows in a second, or zero if that is not known.
  [[nodiscard]] REMORA_FN float trend() const {
    return is_drifting() ? drift_per_s : pooled.growth_per_s;
  }

  REMORA_FN void DropTrend() {
    drift_per_s = 0;
    pooled = {};
  }

  // Changes keep coming. Fewer treat a few edits as motion; more are slow to adapt to it.
  [[nodiscard]] REMORA_FN bool is_restless() const {
    constexpr uint32_t kChangesToBeRestless = 3;
    return changes_awake >= kChangesToBeRestless;
  }

  // How many revisions before `revision` that is.
  [[nodiscard]] REMORA_FN uint32_t Lag(uint32_t revision) const {
    return max(static_cast<int32_t>(revision - lit_revision), 0);
  }
};

// Pools lie up to this many levels above a cell, as far as parents are wanted.
inline constexpr int kPoolLevels = 3;
// The cells that one cell takes bounced change from, and the bounces that it is followed for. Fewer
// miss a room that only a crack lights; more cost rays and look-ups.
inline constexpr uint32_t kCellsSeen = 4;
inline constexpr uint32_t kChangeBounces = 3;

// Sums over checks, in lux.
struct CheckSums {
  vec4 drift_turnover;  // See Change.
  // The known luminance of the cells that they started in, their number, and the balance.
  vec4 light_count_balance;

  [[nodiscard]] REMORA_FN float light() const { return light_count_balance.x; }
  [[nodiscard]] REMORA_FN float count() const { return light_count_balance.y; }
  [[nodiscard]] REMORA_FN float balance() const { return light_count_balance.z; }
};

// What the checks of one comparison found. All zero at its start. See check.h.
struct alignas(16) CellCheck {
  CheckSums sums;                 // Its own, and those of the cells that pool in it.
  uint32_t pools[kPoolLevels];    // Records plus one, finest first, and then zeros.
  uint32_t members;               // The cells whose coarsest pool it is.
  uint32_t seen[kCellsSeen];      // Where some rays from it landed: records plus one.
  float albedo;                   // Of those landings, over the number of rays.
  float bounced[kChangeBounces];  // The change that its members see after each bounce, summed.
  uint32_t seers;                 // The members that those sums are over.
  float growth;                   // Of its members since the last comparison, summed.
  Innovation innovation;          // Theirs too.
  bool is_linked;
};

// Samples that clients submitted, dealt into three groups: irradiance x weight, and weight.
struct alignas(16) SubmittedTally {
  vec4 groups[3];
};

}  // namespace remora
