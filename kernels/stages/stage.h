// A stage is one parallel step of a tick. It is a struct whose members are all that it can see:
// first what it only reads, then what it writes. Count() says how many items it has, and is read on
// the back end, so that the host never waits for it.
#pragma once

#include "kernels/cache/records.h"

namespace remora {

// A plain stage has Run(item). One that casts rays has Run(tracer, item), where tracer.Trace(ray)
// gives a Hit in its `scene`. The back end adds the rays to `*ray_count`, unless that is null.
template <typename S>
concept RayStage = requires(const S& stage) {
  stage.ray_count;
};

// One that traces paths counts jobs, and says how each of a job's paths begins, goes on and ends.
// The back end drives the paths.
template <typename S>
concept PathStage = RayStage<S> && requires {
  typename S::Origin;
};

// One that adds up each job's paths has TallyOf(origin), which the back end adds to.
template <typename S>
concept SummingStage = PathStage<S> && requires {
  &S::TallyOf;
};

// One that must know what each ray has brought has Watch(path, ray, hit, origin), which follows
// Continue.
template <typename S>
concept WatchingStage = PathStage<S> && requires {
  &S::Watch;
};

// A job is a run of paths from one place: a warp's worth.
inline constexpr uint32_t kPathsPerJob = 32;

// The relative variance at which a cell that clients only fall back on sleeps, in units of the
// settled variance. Smaller spends paths out of sight; larger shows as noise when the cell is read.
inline constexpr float kFallbackTolerance = 4;

// The same for a detail cell, which is sent only then, and for one under a rough cell, whose blur
// is worse than any such noise. Smaller takes longer to settle; larger adds more noise than detail.
inline constexpr float kDetailTolerance = 2;
inline constexpr float kRoughDetailTolerance = 4;

REMORA_FN float ToleranceOf(Rank rank) {
  if (rank.is_detail) return rank.is_primary ? kDetailTolerance : kRoughDetailTolerance;
  return rank.is_primary ? 1 : kFallbackTolerance;
}

// How a world lights its cells. It never changes.
struct Settings {
  float settled_variance = 0;  // The relative variance at which a cell in view sleeps.
  bool trace = true;           // Off, only submitted samples light the cells.
  bool plain = false;  // The baseline: no guides, strata or sharing, and no path ends in a cell.

  [[nodiscard]] REMORA_FN bool IsAsleep(const CellState& state, float tolerance) const {
    return state.variance <= tolerance * settled_variance || state.Is(CellState::kExhausted);
  }
};

}  // namespace remora
