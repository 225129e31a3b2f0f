// The stages that survey new cells. SurveyCells runs beside the paths, so it touches no cell: its
// tasks are copied out of the cache before it, and their results into the cache after it.
#pragma once

#include "kernels/cache/past.h"
#include "kernels/cache/survey.h"
#include "kernels/scene/scene_view.h"
#include "kernels/stages/admit.h"
#include "kernels/stages/want.h"

namespace remora {

struct SurveyTask {
  Key key;
  uint32_t record;
  bool for_movers;
  SurveyProgress progress;
  SurveyResult result;
};

// Cells of this level and above are few, and every view falls back on them. Their surveys are this
// many steps more urgent. With a higher level or fewer steps, a crowd's views have gaps for longer.
// With a lower level or more steps, the cells that fill the pictures wait.
inline constexpr int kFallbackLevel = 4;
inline constexpr int kFallbackSteps = 4;
inline constexpr int kTopUrgency = kTopImportance + kFallbackSteps;

struct SurveyCounters {
  uint32_t due[kTopUrgency + 1];  // By urgency, and of those the ones that have been queued.
  uint32_t queued[kTopUrgency + 1];
  uint32_t wanted;    // Not zero if a cell that is due is wanted,
  uint32_t pressing;  // and if one fills the picture.
  uint32_t paused;
  uint32_t forgotten;  // Not zero once a survey has made a cell start over.
};

// Parents come as early as their children, and so do the few cells that paths end in.
REMORA_FN int SurveyUrgency(const CellState& state) {
  const Rank rank = UnpackRank(state.rank);
  if (rank.importance == 0) return kTopImportance;
  const uvec2 key = SplitKey(state.key);
  const bool is_parent = !rank.is_primary && RemoraKeyFacing(key) != kRemoraAir;
  return min(rank.importance + (is_parent ? kParentSteps : 0), int{kTopImportance}) +
         (RemoraKeyLevel(key) >= kFallbackLevel ? kFallbackSteps : 0);
}

REMORA_FN void CallForSurvey(CellState& state, bool is_wanted, SurveyCounters& counters) {
  state.Set(CellState::kSurveyDue);
  AtomicAdd(counters.due[SurveyUrgency(state)], 1u);
  if (!is_wanted) return;
  AtomicStore(counters.wanted, 1u);
  if (FillsPicture(UnpackRank(state.rank))) AtomicStore(counters.pressing, 1u);
}

// A counting sort, so that a full queue drops the least urgent.
struct QueueSurveys {
  uint32_t fewest;  // Unless one is pressing, it queues none while fewer are due.
  // Writes:
  CellTable cells;  // Whether a survey is due.
  Stream<SurveyTask> tasks;
  SurveyCounters* counters;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    if (!state.Is(CellState::kSurveyDue)) return;
    state.Clear(CellState::kSurveyDue);
    const int urgency = SurveyUrgency(state);
    if (IsTooFew()) return;
    uint32_t place = AtomicAdd(counters->queued[urgency], 1u);
    for (int above = urgency + 1; above <= kTopUrgency; ++above) place += counters->due[above];
    if (place < tasks.items.size) {
      SurveyTask& task = tasks.items[place];
      task.key = state.key;
      task.record = record;
      task.for_movers = (state.rank & kOnMoverBit) != 0;
      task.progress = cells.bounce[record].survey;
    }
    AtomicAdd(*tasks.count, 1u);
  }

 private:
  [[nodiscard]] REMORA_FN bool IsTooFew() const {
    uint32_t due = 0;
    for (const uint32_t count : counters->due) due += count;
    return counters->pressing == 0 && due < fewest;
  }
};

struct SurveyCells {
  SceneView scene;
  Grid grid;
  // Writes:
  Stream<SurveyTask> tasks;  // Their progress and results.
  uint64_t* ray_count;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return tasks.size(); }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    SurveyTask& task = tasks.items[index];
    SurveyProgress progress = task.progress;
    const SurveyResult result =
        Survey<Tracer>(scene.surfaces, grid, tracer, task.key).Run(progress, task.for_movers);
    if (!tracer.is_first_lane()) return;
    task.progress = progress;
    task.result = result;
  }
};

struct ApplySurveys {
  Settings settings;
  Stream<SurveyTask> tasks;
  // Writes:
  CellTable cells;
  CellSurfaces surfaces;
  CellLight light;  // Of a cell that was restored, or whose surface has changed.
  Stream<KeyedCell> changes;
  SurveyCounters* counters;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return tasks.size(); }

  REMORA_FN void Run(uint32_t index) const {
    const SurveyTask& task = tasks.items[index];
    const uint32_t record = task.record;
    const SurveyResult& found = task.result;
    CellState& state = cells.state[record];
    CellBounce& bounce = cells.bounce[record];
    if (!found.is_finished) {
      bounce.survey = task.progress;
      AtomicAdd(counters->paused, 1u);
      return;
    }
    if (found.point_count == 0 && !Withdraw(state, changes)) return;
    const bool differs = !IsKnown(record, found);
    if (differs && state.points > 0) StartOver(record, found);
    state.Set(CellState::kSurveyed);
    state.SetIf(CellState::kSurveyedForMovers, task.for_movers);
    if (differs) {
      Keep(record, found);
    } else if (!found.is_for_movers) {
      bounce.is_lit = light.counts[record].fresh + light.counts[record].trusted > 0;
    }
    if (found.point_count == 0) {
      light.shown[record] = light.prior[record] = {};
      light.counts[record] = {};
      bounce.is_lit = false;
      state.variance = kUnknownVariance;
    } else if (state.Is(CellState::kRestored)) {
      // Only now is the normal known for which the saved light was measured.
      light.prior[record].color =
          RemoraEvaluate(light.published[record].light, surfaces.MeanNormal(record, state));
      light.shown[record] = light.prior[record];
    }
  }

 private:
  [[nodiscard]] REMORA_FN bool IsKnown(uint32_t record, const SurveyResult& found) const {
    const CellState& state = cells.state[record];
    const CellBounce& bounce = cells.bounce[record];
    bool same = bounce.has_walls && state.points == found.point_count &&
                bounce.walls == found.walls && bounce.has_next_part == found.has_next_part &&
                state.Is(CellState::kForMovers) == found.is_for_movers;
    for (uint32_t i = 0; same && i < found.point_count; ++i) {
      same = surfaces.points[record * kPointsPerCell + i] == found.points[i];
    }
    return same;
  }

  // A cell that was surveyed before has been through an edit, so it has a past.
  REMORA_FN void StartOver(uint32_t record, const SurveyResult& found) const {
    const bool same_walls = cells.bounce[record].walls == found.walls;
    Forget(settings, cells, light, record, {kWholeTurnover}, light.past[record].lit_revision);
    // Between other walls it may be another room's part.
    if (!same_walls) {
      light.shown[record] = light.prior[record] = {};
      light.counts[record] = {};
    }
    AtomicStore(counters->forgotten, 1u);
  }

  REMORA_FN void Keep(uint32_t record, const SurveyResult& found) const {
    CellState& state = cells.state[record];
    state.points = found.point_count;
    state.SetIf(CellState::kForMovers, found.is_for_movers);
    for (uint32_t i = 0; i < found.point_count; ++i) {
      surfaces.points[record * kPointsPerCell + i] = found.points[i];
    }
    surfaces.FindMiddle(record, found.point_count);
    CellBounce& bounce = cells.bounce[record];
    bounce.walls = found.walls;
    bounce.has_walls = true;
    bounce.has_next_part = found.has_next_part;
    bounce.is_uneven = false;
  }
};

}  // namespace remora
