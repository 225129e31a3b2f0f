// The stages that survey new cells. SurveyCells runs beside the paths, so it touches no cell: its
// tasks are copied out of the cache before it, and their results into the cache after it.
#pragma once

#include "kernels/cache/survey.h"
#include "kernels/scene/scene_view.h"
#include "kernels/stages/admit.h"
#include "kernels/stages/want.h"

namespace remora {

struct SurveyTask {
  Key key;
  uint32_t record;
  SurveyProgress progress;
  SurveyResult result;
};

struct SurveyCounters {
  uint32_t due[kTopImportance + 1];  // By urgency, and of those the ones that have been queued.
  uint32_t queued[kTopImportance + 1];
  uint32_t paused;
};

// Parents come as early as their children, and so do the few cells that paths end in.
REMORA_FN int SurveyUrgency(const CellState& state) {
  const Rank rank = UnpackRank(state.rank);
  if (rank.importance == 0) return kTopImportance;
  const bool is_parent = !rank.is_primary && RemoraKeyFacing(SplitKey(state.key)) != kRemoraAir;
  return min(rank.importance + (is_parent ? kParentSteps : 0), int{kTopImportance});
}

REMORA_FN void CallForSurvey(CellState& state, SurveyCounters& counters) {
  state.flags |= CellState::kSurveyDue;
  AtomicAdd(counters.due[SurveyUrgency(state)], 1u);
}

// A counting sort, so that a full queue drops the least urgent.
struct QueueSurveys {
  // Writes:
  CellTable cells;  // Whether a survey is due.
  Stream<SurveyTask> tasks;
  SurveyCounters* counters;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    if (!state.Is(CellState::kSurveyDue)) return;
    state.flags &= ~CellState::kSurveyDue;
    const int urgency = SurveyUrgency(state);
    uint32_t place = AtomicAdd(counters->queued[urgency], 1u);
    for (int above = urgency + 1; above <= kTopImportance; ++above) place += counters->due[above];
    if (place < tasks.items.size) {
      SurveyTask& task = tasks.items[place];
      task.key = state.key;
      task.record = record;
      task.progress = cells.bounce[record].survey;
    }
    AtomicAdd(*tasks.count, 1u);
  }
};

struct SurveyCells {
  SceneView scene;
  Grid grid;
  bool must_finish;
  // Writes:
  Stream<SurveyTask> tasks;  // Their progress and results.
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return tasks.size(); }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    SurveyTask& task = tasks.items[index];
    SurveyProgress progress = task.progress;
    const SurveyResult result =
        Survey<Tracer>(scene.surfaces, grid, tracer, task.key).Run(progress, must_finish);
    if (!tracer.is_first_lane()) return;
    task.progress = progress;
    task.result = result;
  }
};

struct ApplySurveys {
  Stream<SurveyTask> tasks;
  // Writes:
  CellTable cells;
  CellSurfaces surfaces;
  CellLight light;  // The prior of a cell that was restored, or has no surface.
  Stream<KeyedCell> changes;
  SurveyCounters* counters;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return tasks.size(); }

  REMORA_FN void Run(uint32_t index) const {
    const uint32_t record = tasks.items[index].record;
    const SurveyResult& found = tasks.items[index].result;
    CellState& state = cells.state[record];
    CellBounce& bounce = cells.bounce[record];
    if (!found.is_finished) {
      bounce.survey = tasks.items[index].progress;
      AtomicAdd(counters->paused, 1u);
      return;
    }
    if (found.point_count == 0) {
      if (!Withdraw(state, changes)) return;
      light.shown[record] = light.prior[record] = {};
      bounce.is_lit = false;
    }
    state.flags |= CellState::kSurveyed;
    state.points = found.point_count;
    vec3 position(0);
    vec3 normal(0, 0, 1e-6f);
    for (uint32_t i = 0; i < found.point_count; ++i) {
      surfaces.points[record * kPointsPerCell + i] = found.points[i];
      position += found.points[i].position() / static_cast<float>(found.point_count);
      normal += found.points[i].normal();
    }
    surfaces.middle[record] = {position, normalize(normal)};
    if (state.Is(CellState::kRestored) && found.point_count > 0) {
      // Only now is the normal known for which the saved light was measured.
      const bool in_air = RemoraKeyFacing(SplitKey(state.key)) == kRemoraAir;
      const vec3 mean = in_air ? vec3(0) : normal / static_cast<float>(found.point_count);
      light.prior[record].color = RemoraEvaluate(light.published[record].light, mean);
      light.shown[record] = light.prior[record];
    }
    bounce.walls = found.walls;
    bounce.has_walls = true;
    bounce.has_next_part = found.has_next_part;
    bounce.is_uneven = false;
  }
};

}  // namespace remora
