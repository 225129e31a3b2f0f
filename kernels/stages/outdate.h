// The stages that follow an edit.
#pragma once

#include "kernels/cache/estimate.h"
#include "kernels/stages/frame.h"

namespace remora {

// What a cell knew becomes its prior, and it starts to measure again. After a slight edit, such as
// one step of a turning sun, it keeps some of its paths.
struct OutdateCells {
  REMORA_FN static uint32_t Count(const Frame& frame) { return *frame.cache.records; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t record) {
    const CacheView& cache = frame.cache;
    CellState& state = cache.state[record];
    if (state.Is(CellState::kPublished)) state.flags |= CellState::kStale;
    if (HasMoved(frame, CellBox(cache, state.key))) {
      state.flags &= ~CellState::kSurveyed;
      state.points = 0;
      cache.bounce[record].survey = {};
    }
    if (cache.submitted != nullptr) cache.submitted[record] = {};
    if (state.variance == kUnknownVariance) return;

    Tally& history = cache.history[record];
    cache.shown[record] = Doubt(cache.shown[record], frame.doubt);
    cache.row[record] = {};
    const float kept = frame.history_kept * fminf(kMostPathsKept / fmaxf(history.count(), 1), 1);
    const bool keeps_paths = kept * history.count() >= kPathsPerJob / 4.0f;
    // A prior that took in paths which are kept as well would count them twice.
    if (!keeps_paths || state.variance <= frame.settled_variance) {
      cache.prior[record] = cache.shown[record];
      state.flags |= CellState::kAgreesWithPrior;
    } else if (!state.Is(CellState::kAgreesWithPrior)) {
      cache.prior[record] = {};
    }
    const float scale = keeps_paths ? kept : 0;
    history = {history.color_square * scale, history.slope_count * scale};
    for (uint32_t i = 0; i < kPointsPerCell; ++i)
      cache.light_at_points[record * kPointsPerCell + i] *= scale;
    state.flags &= ~CellState::kRestored;
    state.paths = static_cast<uint32_t>(history.count()) / kPathsPerJob * kPathsPerJob;
    state.variance = RelativeVariance(Mean(history));
    if (keeps_paths) {
      state.variance = fmaxf(state.variance, 32 * frame.settled_variance);
    } else {
      cache.bounce[record].flags &= ~CellBounce::kLit;
    }
  }

 private:
  static constexpr float kMostPathsKept = 1024;

  // Whether geometry came or went within sight of the cell's survey.
  REMORA_FN static bool HasMoved(const Frame& frame, const CellBox& cell) {
    for (uint32_t i = 0; i < frame.moved_boxes.size; ++i) {
      const Aabb& box = frame.moved_boxes[i];
      const vec3 gap = max(box.low - cell.center, cell.center - box.high);
      if (MaxComponent(gap) < 2 * cell.size) return true;
    }
    return false;
  }
};

// A guide keeps its aim until new paths correct it.
struct OutdateGuides {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.guides.guides.size; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t index) {
    GuideTraining& training = frame.guides.training[index];
    if (training.paths_at_last_fit == 0) return;
    for (float& energy : frame.guides.guides[index].energy) energy *= frame.history_kept;
    training = {static_cast<uint32_t>(static_cast<float>(training.paths) * frame.history_kept), 0};
  }
};

}  // namespace remora
