// Neighbouring cells share their paths: a blur along the surface, by rows and then by columns.
//
// It never crosses a wall. It is as wide as the noise calls for, and takes in only what the noise
// can explain, so it fades as paths come in and leaves real edges alone. Neighbours count in
// opposite pairs, which keeps a gradient as it is.
#pragma once

#include "kernels/cache/estimate.h"
#include "kernels/stages/frame.h"

namespace remora {

// The record that continues a cell's surface one step along an axis, or kNone.
REMORA_FN uint32_t Beside(const CacheView& cache, uint32_t record, vec3 step) {
  const Key own_key = cache.state[record].key;
  const uvec2 key = SplitKey(own_key);
  const int facing = RemoraKeyFacing(key);
  const vec3 middle = cache.middle[record].position();
  const vec3 normal = cache.middle[record].normal();
  const vec3 up = AxisOf(facing / 2);
  step += up * rintf(dot(middle, up) - dot(step, normal) / dot(up, normal));

  const Key next =
      JoinKey(RemoraKey(RemoraKeyCell(key) + ivec3(step), RemoraKeyLevel(key), facing));
  const vec3 position = CellBox(cache, own_key).ToMetres(middle);
  const uint32_t found = FindPart(cache, next, position, normal, [](uint32_t) {}).record;
  if (found == kNone || cache.state[found].points == 0) return kNone;
  const CellPoint other = cache.middle[found];
  const bool continues =
      dot(other.normal(), normal) > 0.8f &&
      RemoraReach(cache.bounce[record].walls, step + other.position(), other.normal()) > 0;
  return continues ? found : kNone;
}

// A weighted mean of independent estimates.
class Pool {
 public:
  REMORA_FN void Add(const Estimate& estimate, float weight) {
    if (!(weight > 0 && estimate.paths > 0)) return;
    color_ += weight * estimate.color;
    slope_ += weight * estimate.slope;
    variance_ += Square(weight) * estimate.variance;
    scarcity_ += Square(weight) / estimate.paths;
    weight_ += weight;
  }

  [[nodiscard]] REMORA_FN Estimate Result() const {
    if (weight_ == 0) return {};
    return {color_ / weight_, variance_ / Square(weight_), slope_ / weight_,
            Square(weight_) / scarcity_};
  }

 private:
  vec3 color_{0};
  vec3 slope_{0};
  float variance_ = 0;
  float scarcity_ = 0;
  float weight_ = 0;
};

// How far two estimates may be of the same light, from 0 to 1.
REMORA_FN float Agreement(const Estimate& a, const Estimate& b) {
  const float unseen = RemoraLuminance(a.color + b.color) * (1 / a.paths + 1 / b.paths);
  const float noise = sqrtf(a.variance + b.variance + Square(unseen)) + 1e-20f;
  return 1 - glm::smoothstep(1.2f, 2.4f, RemoraLuminance(abs(a.color - b.color)) / noise);
}

// `read` gives a record's estimate. `turn` is 1 for rows and 2 for columns.
template <typename Read>
REMORA_FN Estimate Smooth(const Frame& frame, uint32_t record, int turn, Read read) {
  constexpr int kMostSteps = 6;
  const CellState& state = frame.cache.state[record];
  const int facing = RemoraKeyFacing(SplitKey(state.key));
  const Estimate own = read(record);
  if (own.paths == 0 || facing == kRemoraAir || frame.plain || !state.is_for_clients()) return own;

  const vec3 axis = AxisOf((facing / 2 + turn) % 3);
  uint32_t before = record;
  uint32_t after = record;
  float error = 0;
  float width = 1;
  Pool pool;
  pool.Add(own, 1);
  for (int step = 1; step <= kMostSteps && static_cast<float>(step) < 2.5f * width; ++step) {
    if (before != kNone) before = Beside(frame.cache, before, -axis);
    if (after != kNone) after = Beside(frame.cache, after, axis);
    const Estimate left = before == kNone ? Estimate{} : read(before);
    const Estimate right = after == kNone ? Estimate{} : read(after);
    Pool pair;
    pair.Add(left, 1);
    pair.Add(right, 1);
    const Estimate others = pair.Result();
    if (step == 1) {  // A cell alone can't tell its noise: it may have missed what is bright.
      pair.Add(own, 1);
      const Estimate around = pair.Result();
      error = fminf(sqrtf(RelativeVariance(around) * around.paths / own.paths), 1);
      width = (turn == 1 ? 1 : 1.3f) * powf(error * 10, 0.7f);
    }
    if (others.paths == 0) continue;
    const float balance =
        left.paths > 0 && right.paths > 0 ? 1 : glm::smoothstep(0.0f, 0.15f, error);
    const float window = expf(-0.5f * Square(static_cast<float>(step) / width));
    pool.Add(others, others.paths / own.paths * balance * window * Agreement(own, others));
  }
  return pool.Result();
}

struct SmoothRows {
  REMORA_FN static uint32_t Count(const Frame& frame) { return *frame.cache.records; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t record) {
    const CacheView& cache = frame.cache;
    if (cache.state[record].touched == 0) return;
    cache.row[record] = Smooth(frame, record, 1, [&](uint32_t other) {
      Tally tally = cache.history[other];
      tally.Add(cache.fresh[other]);
      return Mean(tally);
    });
  }
};

}  // namespace remora
