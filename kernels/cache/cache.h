// The server's cells. The table maps a key to a slot, and a slot owns a record: an index into the
// arrays below. Records are handed out in order, so memory is touched only as far as it is used.
#pragma once

#include "kernels/cache/guide.h"
#include "kernels/cache/table.h"

namespace remora {

// How much a cell is wanted.
struct Rank {
  uint8_t importance;  // Its share of the paths goes with 2^(importance / 2). 0: for bounces.
  uint8_t nearness;    // Decides who stays in a full bucket.
  bool is_primary;     // Someone shades with it, as opposed to falling back on it.
  uint8_t doubt = 0;   // How many more rays must find it before it counts as wanted.
};
inline constexpr int kTopImportance = 32;

// A sweep is one round of every interest's rays. A cell stays wanted for this many.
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
  uint16_t touched;  // Set when it has news for Resolve.

  [[nodiscard]] REMORA_FN bool Is(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] REMORA_FN bool is_dead() const { return Is(kSurveyed) && points == 0; }
  [[nodiscard]] REMORA_FN bool is_for_clients() const {
    return (rank & 255) != 0 && rank >> 24 == 0;
  }
};
inline constexpr float kUnknownVariance = 16;

// Paths end in cells this many levels above the finest, or more: 50 cm by default.
inline constexpr int kBounceLevel = 3;

// How far a cell's survey has come. All zero at its start.
struct SurveyProgress {
  uint16_t taken;  // The points that earlier rounds took, a bit each.
  uint16_t parts;  // How many parts they made.
};

// What a path reads when it lands in a cell. It does not end in an uneven one, where the mean may
// be far from the light of the part that can be seen: the ceiling behind a lamp, for instance.
struct alignas(32) CellBounce {
  enum Flag : uint32_t { kHasWalls = 1, kNextPart = 2, kLit = 4, kUneven = 8 };

  uvec3 walls;
  uint32_t flags;
  vec3 irradiance;  // An unbiased estimate for the present scene, if kLit.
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

// A key that is not in the table yet.
struct Request {
  Key key;
  uint32_t rank;
  uint32_t next;  // In the list of a full bucket.
};

struct CacheView {
  TableView table;
  uint32_t* record_of_slot = nullptr;
  uint32_t* records = nullptr;  // How many are in use.
  float cell_size_m = 0;

  CellState* state = nullptr;
  CellBounce* bounce = nullptr;
  CellPoint* points = nullptr;       // kPointsPerCell a record.
  CellPoint* middle = nullptr;       // Their mean.
  float* light_at_points = nullptr;  // Sums of luminance since the last edit, from kBounceLevel up.
  Tally* fresh = nullptr;            // This tick's paths.
  Tally* history = nullptr;          // The paths since the last edit.
  Estimate* row = nullptr;           // Those, shared with the neighbours along one axis.
  Estimate* shown = nullptr;         // The best that is known.
  Estimate* prior = nullptr;         // What was shown before the last edit.
  RemoraCell* published = nullptr;
  SubmittedTally* submitted = nullptr;  // Null until a client submits a sample.

  Stream<Request> requests;

  [[nodiscard]] REMORA_FN uint32_t Find(Key key) const {
    const uint32_t slot = table.Find(key);
    return slot == kNone ? kNone : record_of_slot[slot];
  }

  [[nodiscard]] REMORA_FN float cells_per_m() const { return 1 / cell_size_m; }
  [[nodiscard]] REMORA_FN float SizeOf(int level) const {
    return cell_size_m * static_cast<float>(1 << level);
  }

  [[nodiscard]] REMORA_FN RemoraPlace Locate(vec3 position, int level) const {
    return RemoraLocate(position, ivec3(0), vec3(0), 1 / SizeOf(level));
  }
};

// The box of a key, in metres.
struct CellBox {
  vec3 center;
  float size;

  REMORA_FN CellBox(const CacheView& cache, Key key)
      : size(cache.SizeOf(RemoraKeyLevel(SplitKey(key)))) {
    center = (vec3(RemoraKeyCell(SplitKey(key))) + 0.5f) * size;
  }

  [[nodiscard]] REMORA_FN vec3 ToMetres(vec3 local) const { return center + local * size; }
  [[nodiscard]] REMORA_FN vec3 ToLocal(vec3 position) const { return (position - center) / size; }
};

REMORA_FN uint32_t PackRank(Rank rank) {
  return rank.importance | uint32_t{rank.nearness} << 8 | (rank.is_primary ? 1u << 16 : 0) |
         uint32_t{rank.doubt} << 24;
}
REMORA_FN Rank UnpackRank(uint32_t bits) {
  return {static_cast<uint8_t>(bits), static_cast<uint8_t>(bits >> 8), (bits >> 16 & 1) != 0,
          static_cast<uint8_t>(bits >> 24)};
}

REMORA_FN Key NextPart(Key key) {
  return JoinKey(RemoraKeyWithPart(SplitKey(key), RemoraKeyPart(SplitKey(key)) + 1));
}

// The part of a cell that reaches a point.
struct Part {
  Key key;          // Zero if there is none.
  uint32_t record;  // kNone if that key has yet to be inserted.
};

// Follows the parts of `key` to the first that reaches the point, or whose walls aren't known yet.
// `pass` sees the records before it.
template <typename Pass>
REMORA_FN Part FindPart(const CacheView& cache, Key key, vec3 position, vec3 normal, Pass pass) {
  while (key != 0) {
    const uint32_t record = cache.Find(key);
    if (record == kNone) return {key, kNone};
    const CellBounce& cell = cache.bounce[record];
    if ((cell.flags & CellBounce::kHasWalls) == 0 ||
        RemoraReach(cell.walls, CellBox(cache, key).ToLocal(position), normal) > 0) {
      return {key, record};
    }
    pass(record);
    key = (cell.flags & CellBounce::kNextPart) != 0 ? NextPart(key) : 0;
  }
  return {0, kNone};
}

}  // namespace remora
