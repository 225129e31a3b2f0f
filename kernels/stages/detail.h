// The stage that lets the size of cells follow the light.
//
// A cell whose light the filter can't reproduce is flagged. Where shaders meet the flag they also
// read the next finer level, and a viewer's rays follow it in the same way, to want those cells.
#pragma once

#include "kernels/cache/past.h"
#include "kernels/stages/smooth.h"

namespace remora {

struct FlagDetail {
  Settings settings;
  uint32_t sweep;
  CellSurfaces surfaces;
  CellLight light;
  // Writes:
  CellTable cells;    // Their flags. A cell that gains one is touched, so that clients hear of it.
  uint32_t* flagged;  // Not zero once one has.

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    if (!IsDue(record)) return;
    const Blur blur = BlurOf(record);
    if (blur.is_final) state.Set(CellState::kJudged);
    const float lux = RemoraLuminance(light.shown[record].color);
    const float error = lux > 0 ? sqrtf(blur.variance) / lux : 0;
    if (error < kErrorToRefine) return;
    const bool is_rough = error >= kErrorOfRough;
    if ((state.Is(CellState::kFiner) || state.is_detail()) && !is_rough) return;
    state.Set(CellState::kFiner | (is_rough ? CellState::kRough : 0));
    state.touched = 1;
    AtomicStore(*flagged, 1u);
  }

 private:
  // The relative error of the filter from which a cell is flagged, and from which it counts as
  // rough. Only rough detail is refined again. Smaller costs cells and bytes; larger leaves blur.
  static constexpr float kErrorToRefine = 0.008f;
  static constexpr float kErrorOfRough = 0.04f;
  // A cell is judged once its own relative error is this. Smaller delays the detail; larger starts
  // on it while the ordinary cells still need the paths.
  static constexpr float kErrorToJudge = 0.025f;
  // Differences count beyond this many standard errors, and the variance among a cell's points
  // beyond this many times its noise. Smaller takes noise for detail; larger misses soft shadows.
  static constexpr float kSigmasOfDetail = 2.5f;
  static constexpr float kPointNoiseFactor = 3;

  // How the light changes along one axis of the surface.
  struct Trend {
    float gradient;  // In lux for each cell.
    float blur;      // By how many lux the filter is off for it.
    bool is_final;   // False while a neighbour is to come.
  };

  struct Blur {
    float variance;  // The mean square of the filter's error over the cell, in lux^2.
    bool is_final;   // Otherwise it may yet grow.
  };

  [[nodiscard]] REMORA_FN bool IsDue(uint32_t record) const {
    const CellState& state = cells.state[record];
    const Rank rank = UnpackRank(state.rank);
    constexpr int kBars = CellState::kJudged | CellState::kRough | CellState::kStale |
                          CellState::kForMovers | CellState::kDormant;
    constexpr int kNeeds = CellState::kSurveyed | CellState::kPublished;
    return (state.flags & (kBars | kNeeds)) == kNeeds && rank.may_refine &&
           state.IsWantedIn(sweep) && state.points > 0 &&
           (state.variance <= Square(kErrorToJudge) ||
            settings.IsAsleep(state, ToleranceOf(rank))) &&
           (light.past == nullptr || !light.past[record].may_lag);
  }

  [[nodiscard]] REMORA_FN Blur BlurOf(uint32_t record) const {
    const int facing = RemoraKeyFacing(SplitKey(cells.state[record].key));
    vec3 gradient(0);
    Blur blur{0, true};
    for (int turn = 1; turn <= 2; ++turn) {
      const vec3 axis = AxisOf((facing / 2 + turn) % 3);
      const Trend trend = TrendAlong(record, axis);
      gradient += axis * trend.gradient;
      blur.variance += Square(trend.blur);
      blur.is_final &= trend.is_final;
    }
    if (blur.is_final) blur.variance += UnexplainedVariance(record, gradient);
    return blur;
  }

  // Whether it has yet to get light for the present scene. Its lack must not pass for the end of
  // the surface, nor its old light for a shadow's edge.
  [[nodiscard]] REMORA_FN bool IsToCome(Neighbour neighbour) const {
    if (neighbour.record == kNone) return false;
    const CellState& state = cells.state[neighbour.record];
    if (!state.Is(CellState::kSurveyed)) {
      return state.IsWantedIn(sweep) || sweep - state.sweep <= 1;
    }
    return neighbour.continues &&
           (light.shown[neighbour.record].paths == 0 || state.Is(CellState::kStale));
  }

  // Averaging over a cell and then interpolating flattens a curve by an eighth of its second
  // difference. Where the surface ends, the filter goes on level for up to half a cell.
  [[nodiscard]] REMORA_FN Trend TrendAlong(uint32_t record, vec3 axis) const {
    const Estimate& own = light.shown[record];
    const float noise = sqrtf(own.variance);
    float rise[2] = {};
    float variance = 0;
    int sides = 0;
    for (int side = 0; side < 2; ++side) {
      const Neighbour neighbour =
          FindNeighbour(cells, surfaces.middle, record, side == 0 ? -axis : axis);
      if (IsToCome(neighbour)) return {0, 0, false};
      if (!neighbour.continues) continue;
      const uint32_t other = neighbour.record;
      rise[side] = RemoraLuminance(light.shown[other].color - own.color);
      variance += light.shown[other].variance;
      ++sides;
    }
    if (sides == 0) return {0, 0, true};
    const float error = sqrtf(variance + Square(static_cast<float>(sides) * noise));
    const float difference = fmaxf(fabsf(rise[0] + rise[1]) - kSigmasOfDetail * error, 0);
    return {(rise[1] - rise[0]) / static_cast<float>(sides), difference / (sides == 2 ? 8 : 4),
            true};
  }

  // Among the cell's points, beyond their noise, the gradient and the slope.
  [[nodiscard]] REMORA_FN float UnexplainedVariance(uint32_t record, vec3 gradient) const {
    const CellState& state = cells.state[record];
    const Estimate own = Mean(light.history[record]);
    if (own.paths < kPathsToTestPrior) return 0;
    const float points = state.points;
    const vec3 middle = surfaces.middle[record].position();
    const vec3 normal = surfaces.MeanNormal(record, state);
    float variance = 0;
    for (uint32_t i = record * kPointsPerCell; i < record * kPointsPerCell + state.points; ++i) {
      const CellPoint point = surfaces.points[i];
      const float expected = RemoraLuminance(own.color) + dot(gradient, point.position() - middle) +
                             dot(own.slope, point.normal() - normal);
      variance += Square(light.at_points[i] * points / own.paths - expected) / points;
    }
    return fmaxf(variance - kPointNoiseFactor * (points - 1) * own.variance, 0);
  }
};

}  // namespace remora
