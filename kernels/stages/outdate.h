// The stages that follow an edit.
#pragma once

#include "kernels/cache/cache.h"
#include "kernels/cache/estimate.h"
#include "kernels/cache/guide.h"
#include "kernels/scene/aabb.h"
#include "kernels/stages/stage.h"

namespace remora {

// What a cell knew becomes its prior, and it starts to measure again. After a slight edit, such as
// one step of a turning sun, it keeps some of its paths.
struct OutdateCells {
  Array<const Aabb> moved;  // Where triangles came or went.
  float history_kept;       // The share of the paths so far that still count.
  float added_error;        // A relative error that is added to what cells knew.
  float settled_variance;
  // Writes:
  CellTable cells;
  CellLight light;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    if (state.Is(CellState::kPublished)) state.flags |= CellState::kStale;
    if (HasMoved(CellBox(cells.grid, state.key))) {
      state.flags &= ~CellState::kSurveyed;
      state.points = 0;
      cells.bounce[record].survey = {};
    }
    if (light.submitted != nullptr) light.submitted[record] = {};
    if (state.variance == kUnknownVariance) return;

    Tally& history = light.history[record];
    light.shown[record] = InflateVariance(light.shown[record], added_error);
    light.row[record] = {};
    const float kept = history_kept * fminf(kMostPathsKept / fmaxf(history.count(), 1), 1);
    const bool keeps_paths = kept * history.count() >= kFewestPathsKept;
    // A prior that took in paths which are kept as well would count them twice.
    if (!keeps_paths || state.variance <= settled_variance) {
      light.prior[record] = light.shown[record];
      state.flags |= CellState::kAgreesWithPrior;
    } else if (!state.Is(CellState::kAgreesWithPrior)) {
      light.prior[record] = {};
    }
    const float scale = keeps_paths ? kept : 0;
    history = {history.color_square * scale, history.slope_count * scale};
    for (uint32_t i = 0; i < kPointsPerCell; ++i)
      light.at_points[record * kPointsPerCell + i] *= scale;
    state.flags &= ~CellState::kRestored;
    state.paths = static_cast<uint32_t>(history.count()) / kPathsPerJob * kPathsPerJob;
    state.variance = RelativeVariance(Mean(history));
    if (keeps_paths) {
      state.variance = fmaxf(state.variance, kVarianceToWake * settled_variance);
    } else {
      cells.bounce[record].is_lit = false;
    }
  }

 private:
  // The paths that a cell keeps through a slight edit. With a smaller most, a turning sun is noisy;
  // with a larger, its light lags. With fewer than the fewest, it starts afresh.
  static constexpr float kMostPathsKept = 1024;
  static constexpr float kFewestPathsKept = 8;
  // The least variance that such a cell is given, in units of the settled variance. Smaller, it
  // sleeps through the change; larger, it takes paths from cells that are really noisy.
  static constexpr float kVarianceToWake = 32;
  // A cell is surveyed again if geometry moved within this many of its widths from its centre.
  // Smaller leaves walls that are gone; larger repeats surveys that can't have changed.
  static constexpr float kSurveyRangeCells = 2;

  [[nodiscard]] REMORA_FN bool HasMoved(const CellBox& cell) const {
    for (uint32_t i = 0; i < moved.size; ++i) {
      const Aabb& box = moved[i];
      const vec3 gap = max(box.low - cell.center, cell.center - box.high);
      if (MaxComponent(gap) < kSurveyRangeCells * cell.size) return true;
    }
    return false;
  }
};

// A guide keeps its aim until new paths correct it.
struct OutdateGuides {
  float history_kept;
  // Writes:
  GuidesView guides;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return guides.guides.size; }

  REMORA_FN void Run(uint32_t index) const {
    GuideTraining& training = guides.training[index];
    if (training.paths_at_last_fit == 0) return;
    for (float& energy : guides.guides[index].energy) energy *= history_kept;
    training = {static_cast<uint32_t>(static_cast<float>(training.paths) * history_kept), 0};
  }
};

}  // namespace remora
