// How an air cell measures its tint. See remora_tint.glsl.
#pragma once

#include "kernels/cache/records.h"
#include "shaders/tint.h"

namespace remora {

REMORA_FN bool IsAirKey(Key key) { return RemoraKeyFacing(SplitKey(key)) == kRemoraAir; }

// Co and Cg.
REMORA_FN vec2 Chroma(vec3 rgb) { return {0.5f * (rgb.x - rgb.z), rgb.y - RemoraLuminance(rgb)}; }

// Sums over an air cell's history. They take the place of a surface cell's sums at its points.
struct TintSums {
  vec4 slopes[2];  // Of Co and Cg, in lux. The first one's w counts the paths.

  REMORA_FN static TintSums& Of(float* at_points, uint32_t record) {
    return reinterpret_cast<TintSums*>(at_points)[record];
  }

  // For light that one path found in one direction. `paths` is 1 for the last of that path's.
  REMORA_FN void AddAtomically(vec3 lux, vec3 slope_per_lux, float paths) {
    const vec2 chroma = Chroma(lux);
    AtomicAdd(slopes[0], vec4(chroma.x * slope_per_lux, paths));
    AtomicAdd(slopes[1], vec4(chroma.y * slope_per_lux, 0));
  }
};
static_assert(sizeof(TintSums) == kPointsPerCell * sizeof(float));

// An air cell's tint: a slope for Co and one for Cg in each.
class alignas(32) CellTint {
 public:
  // Call it when the cell's history starts afresh. What it has shown becomes its prior.
  REMORA_FN void KeepAsPrior() {
    for (int i = 0; i < 2; ++i) prior_[i] = shown_[i];
  }

  // `own` is the mean of the history, and `shown` joins that with the cell's prior.
  REMORA_FN void Measure(const TintSums& sums, const Estimate& own, const Estimate& shown) {
    const float paths = sums.slopes[0].w;
    const float own_lux = RemoraLuminance(own.color);
    const float shown_lux = RemoraLuminance(shown.color);
    if (!(paths > 0 && own_lux > 0 && shown_lux > 0)) return;
    const float own_share = fminf(own.paths / shown.paths * (own_lux / shown_lux), 1);
    const vec2 hue = Chroma(own.color) / own_lux;
    for (int i = 0; i < 2; ++i) {
      const vec3 slope = (vec3(sums.slopes[i]) / paths - hue[i] * own.slope) / own_lux;
      if (!(dot(slope, slope) < kFar)) continue;  // The sums have overflowed.
      const vec3 steps = clamp(slope * kRemoraTintSteps, -kMostSteps, float{kMostSteps});
      shown_[i] = glm::round(mix(vec3(prior_[i]), steps * float{kPerStep}, own_share));
    }
  }

  // How far what clients hold is off, as a share of the luminance.
  [[nodiscard]] REMORA_FN float Moved() const {
    return MaxComponent(max(abs(Steps(0) - vec3(held_[0])), abs(Steps(1) - vec3(held_[1])))) /
           kRemoraTintSteps;
  }

  [[nodiscard]] REMORA_FN RemoraCell ToCell() const {
    return MakeTintCell(ivec3(glm::round(Steps(0))), ivec3(glm::round(Steps(1))));
  }

  // Notes what clients hold.
  REMORA_FN void Hold(const RemoraCell& cell) {
    for (int i = 0; i < 2; ++i) {
      held_[i] = clamp(vec3(RemoraTintSlope(cell.light[i])), -kMostSteps, float{kMostSteps});
    }
  }

  REMORA_FN void Restore(const RemoraCell& cell) {
    Hold(cell);
    for (int i = 0; i < 2; ++i) shown_[i] = prior_[i] = vec3(held_[i]) * float{kPerStep};
  }

 private:
  static constexpr float kMostSteps = 127;
  static constexpr float kPerStep = 256;  // The unit of the first two members.

  [[nodiscard]] REMORA_FN vec3 Steps(int i) const { return vec3(shown_[i]) / float{kPerStep}; }

  glm::i16vec3 shown_[2];
  glm::i16vec3 prior_[2];
  glm::i8vec3 held_[2];  // In steps.
};

}  // namespace remora
