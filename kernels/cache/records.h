// What the server keeps for each cell.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

// How much a cell is wanted.
struct Rank {
  uint8_t importance;       // Its share of the paths goes with 2^(importance / 2). 0: for bounces.
  uint8_t nearness;         // Decides who stays in a full bucket.
  bool is_primary;          // Someone shades with it, as opposed to falling back on it.
  uint8_t hits_needed = 0;  // How many more rays must find it before it counts as wanted.
};
inline constexpr int kTopImportance = 32;

REMORA_FN uint32_t PackRank(Rank rank) {
  return rank.importance | uint32_t{rank.nearness} << 8 | (rank.is_primary ? 1u << 16 : 0) |
         uint32_t{rank.hits_needed} << 24;
}
REMORA_FN Rank UnpackRank(uint32_t bits) {
  return {static_cast<uint8_t>(bits), static_cast<uint8_t>(bits >> 8), (bits >> 16 & 1) != 0,
          static_cast<uint8_t>(bits >> 24)};
}

// A sweep is one round of every interest's rays. A cell stays wanted for this many after a ray last
// found it. With fewer, small cells drop out between hits; with more, a view takes longer to
// settle.
inline constexpr uint32_t kWantedSweeps = 16;

// What the scans over all records read.
struct alignas(32) CellState {
  enum Flag : uint8_t {
    kSurveyed = 1,
    kPublished = 2,  // Clients may hold it.
    kStale = 4,      // An edit came after the light that they hold.
    kRestored = 8,   // Its prior is a saved estimate of this very scene.
    kAgreesWithPrior = 16,
    kSurveyDue = 32,  // In this tick.
  };

  Key key;
  uint32_t sweep;  // When it was last wanted.
  uint32_t rank;   // A Rank.
  uint32_t reads;  // A decaying sample of the paths that ended in it.
  float variance;  // Of its estimate, relative to the estimate's square.
  uint32_t paths;  // Handed out since the last edit.
  uint8_t flags;
  uint8_t points;    // 0 after the survey: it has no surface, and is dead.
  uint16_t touched;  // Set when it has new samples for Resolve.

  [[nodiscard]] REMORA_FN bool Is(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] REMORA_FN bool is_dead() const { return Is(kSurveyed) && points == 0; }
  [[nodiscard]] REMORA_FN bool is_for_clients() const {
    return (rank & 255) != 0 && rank >> 24 == 0;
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

// Samples that clients submitted, dealt into three groups: irradiance x weight, and weight.
struct alignas(16) SubmittedTally {
  vec4 groups[3];
};

}  // namespace remora
