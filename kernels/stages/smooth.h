// Neighbouring cells share their paths: a blur along the surface, by rows and then by columns.
//
// It never crosses a wall. It is as wide as the noise calls for, and takes in only what the noise
// can explain, so it fades as paths come in and leaves real edges alone. Neighbours count in
// opposite pairs, which keeps a gradient as it is.
#pragma once

#include "kernels/cache/cache.h"
#include "kernels/cache/estimate.h"

namespace remora {

// A neighbour continues a surface if their normals are within 37 degrees. Stricter leaves curved
// surfaces noisy; looser blurs light round them.
inline constexpr float kSameSurfaceCosine = 0.8f;

// Neighbours count in full while they differ by less than the first number of standard errors, and
// not at all past the second. Smaller leaves blotches; larger blurs shadows' edges.
inline constexpr float kSigmasToShare = 1.2f;
inline constexpr float kSigmasNotToShare = 2.4f;

// The Gaussian is (error / kErrorPerCellOfBlur) ^ kBlurExponent cells wide, by the relative error
// of a cell's own paths. Columns are wider by a factor, as they blur rows that are smooth already.
// It is cut off after kBlurCutOff widths or kMostBlurSteps cells. Narrower shows noise in new
// light; wider costs look-ups and hides detail for longer.
inline constexpr float kErrorPerCellOfBlur = 0.1f;
inline constexpr float kBlurExponent = 0.7f;
inline constexpr float kColumnWidening = 1.3f;
inline constexpr float kBlurCutOff = 2.5f;
inline constexpr int kMostBlurSteps = 6;

// From this relative error on, a neighbour with no opposite counts in full. Smaller shifts
// gradients at the ends of a surface; larger leaves those ends noisy.
inline constexpr float kErrorToShareOneSided = 0.15f;

// The share of a prior's paths that counts towards a narrower blur. Smaller blurs detail for as
// long as things move; larger leaves the new paths too noisy to follow the light.
inline constexpr float kPriorShareOfBlur = 0.1f;
// A cell with a prior has few new paths, and counts a pair of neighbours as this many times those
// at most. Smaller shares less; larger lets sleeping neighbours replace its light.
inline constexpr float kMostWorthWithPrior = 4;

// The cell into which a cell's surface would lead, one step along an axis.
struct Neighbour {
  uint32_t record;  // kNone if the table lacks it.
  bool continues;   // Its survey has found that surface.
};

REMORA_FN Neighbour FindNeighbour(const CellTable& cells, const CellPoint* middles, uint32_t record,
                                  vec3 step) {
  const Key own_key = cells.state[record].key;
  const uvec2 key = SplitKey(own_key);
  const int facing = RemoraKeyFacing(key);
  const vec3 middle = middles[record].position();
  const vec3 normal = middles[record].normal();
  const vec3 up = AxisOf(facing / 2);
  step += up * rintf(dot(middle, up) - dot(step, normal) / dot(up, normal));

  const Key next =
      JoinKey(RemoraKey(RemoraKeyCell(key) + ivec3(step), RemoraKeyLevel(key), facing));
  const vec3 position = CellBox(cells.grid, own_key).ToMetres(middle);
  const uint32_t found = cells.FindPart(next, position, normal).record;
  if (found == kNone || cells.state[found].points == 0) return {found, false};
  const CellPoint other = middles[found];
  const bool continues =
      dot(other.normal(), normal) > kSameSurfaceCosine &&
      RemoraReach(cells.bounce[record].walls, step + other.position(), other.normal()) > 0;
  return {found, continues};
}

// That neighbour if it continues the surface, or kNone.
REMORA_FN uint32_t Beside(const CellTable& cells, const CellPoint* middles, uint32_t record,
                          vec3 step) {
  const Neighbour neighbour = FindNeighbour(cells, middles, record, step);
  return neighbour.continues ? neighbour.record : kNone;
}

// A weighted mean of independent estimates.
class Pool {
 public:
  REMORA_FN void Add(const Estimate& estimate, float weight) {
    if (!(weight > 0 && estimate.paths > 0)) return;
    color_ += weight * estimate.color;
    slope_ += weight * estimate.slope;
    variance_ += Square(weight) * estimate.variance;
    inverse_paths_ += Square(weight) / estimate.paths;
    weight_ += weight;
  }

  [[nodiscard]] REMORA_FN Estimate Result() const {
    if (weight_ == 0) return {};
    return {color_ / weight_, variance_ / Square(weight_), slope_ / weight_,
            Square(weight_) / inverse_paths_};
  }

 private:
  vec3 color_{0};
  vec3 slope_{0};
  float variance_ = 0;
  float inverse_paths_ = 0;
  float weight_ = 0;
};

// How far two estimates may be of the same light, from 0 to 1.
REMORA_FN float Agreement(const Estimate& a, const Estimate& b) {
  const float unseen = RemoraLuminance(a.color + b.color) * (1 / a.paths + 1 / b.paths);
  const float noise = sqrtf(a.variance + b.variance + Square(unseen)) + 1e-20f;
  return 1 - glm::smoothstep(kSigmasToShare, kSigmasNotToShare,
                             RemoraLuminance(abs(a.color - b.color)) / noise);
}

// `read` gives a record's estimate. `turn` is 1 for rows and 2 for columns. The blur is
// narrower for a cell that has `prior_paths` to average the result with.
template <typename Read>
REMORA_FN Estimate Smooth(const CellTable& cells, const CellPoint* middles, uint32_t record,
                          int turn, float prior_paths, Read read) {
  const CellState& state = cells.state[record];
  const int facing = RemoraKeyFacing(SplitKey(state.key));
  const Estimate own = read(record);
  if (own.paths == 0 || facing == kRemoraAir || !state.is_for_clients()) return own;

  const vec3 axis = AxisOf((facing / 2 + turn) % 3);
  uint32_t before = record;
  uint32_t after = record;
  float error = 0;
  float width = 1;
  Pool pool;
  pool.Add(own, 1);
  for (int step = 1; step <= kMostBlurSteps && static_cast<float>(step) < kBlurCutOff * width;
       ++step) {
    if (before != kNone) before = Beside(cells, middles, before, -axis);
    if (after != kNone) after = Beside(cells, middles, after, axis);
    const Estimate left = before == kNone ? Estimate{} : read(before);
    const Estimate right = after == kNone ? Estimate{} : read(after);
    Pool pair;
    pair.Add(left, 1);
    pair.Add(right, 1);
    const Estimate others = pair.Result();
    if (step == 1) {  // A cell alone can't tell its noise: it may have missed what is bright.
      pair.Add(own, 1);
      const Estimate around = pair.Result();
      error = fminf(sqrtf(RelativeVariance(around) * around.paths /
                          (own.paths + kPriorShareOfBlur * prior_paths)),
                    1);
      width = (turn == 1 ? 1 : kColumnWidening) *
              powf(error * (1 / kErrorPerCellOfBlur), kBlurExponent);
    }
    if (others.paths == 0) continue;
    const float balance =
        left.paths > 0 && right.paths > 0 ? 1 : glm::smoothstep(0.0f, kErrorToShareOneSided, error);
    const float window = expf(-0.5f * Square(static_cast<float>(step) / width));
    const float worth =
        fminf(others.paths / own.paths, prior_paths > 0 ? kMostWorthWithPrior : kFar);
    pool.Add(others, worth * balance * window * Agreement(own, others));
  }
  return pool.Result();
}

struct SmoothRows {
  CellTable cells;
  const CellPoint* middles;
  const Tally* history;
  const Tally* fresh;
  const PathCounts* counts;
  bool plain;
  // Writes:
  Estimate* rows;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    if (cells.state[record].touched == 0) return;
    const auto read = [&](uint32_t other) {
      Tally tally = history[other];
      tally.Add(fresh[other]);
      return Mean(tally);
    };
    rows[record] =
        plain ? read(record) : Smooth(cells, middles, record, 1, counts[record].trusted, read);
  }
};

}  // namespace remora
