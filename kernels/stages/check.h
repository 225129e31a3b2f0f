// The stages that measure what edits did to each cell's light.
//
// A check is one path, traced twice with the same random numbers: in the scene before the edits and
// in the scene after them. It is the temporal gradient of Schied, Peters and Dachsbacher (2018).
// The two results are equal unless the path meets something that changed. A check never ends in the
// cache, so it finds a change after any number of bounces.
#pragma once

#include "kernels/cache/check.h"
#include "kernels/cache/pool_trend.h"
#include "kernels/stages/trace.h"

namespace remora {

struct CheckTask {
  uint32_t record;
  uint32_t seed;
};

struct CheckCounters {
  uint32_t cells;      // That have light to check.
  uint32_t tasks;      // In this tick.
  uint32_t differing;  // Not zero once a check has differed by enough to matter.
  uint32_t forgotten;  // Not zero once a cell has forgotten anything, or begun to lag.
  uint32_t changed;    // The wanted cells whose change was more than slight.
  uint32_t unlit;      // The cells that paths could end in before the change but no longer can.
  uint64_t rays;
};

// Whether a cell's light is in use, and it has points of its own that stay where they are.
REMORA_FN bool TakesChecks(const CellState& state) {
  return state.points > 0 && !state.Is(CellState::kForMovers) &&
         (state.Is(CellState::kPublished) || state.reads > 0);
}

REMORA_FN Receiver ReceiverAt(const CellTable& cells, const CellPoint* points, uint32_t record,
                              Random& random) {
  const CellState& state = cells.state[record];
  return ReceiverOf(cells.grid, state.key,
                    points[record * kPointsPerCell + random.Bits() % state.points]);
}

struct LinkCells {
  CellTable cells;
  const CellPoint* points;
  const Estimate* shown;
  bool is_sun_moving;
  // Writes:
  CellPast* past;
  CheckPools pools;
  CheckCounters* counters;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    const CellState& state = cells.state[record];
    // It will start over unchecked, and so must new cells whose paths have ended in it.
    if (state.Is(CellState::kRestored) && !TakesChecks(state)) AtomicStore(counters->differing, 1u);
    if (!TakesChecks(state)) return;
    pools.Link(cells, points, record);
    CellCheck& top = pools.Top(record);
    AtomicAdd(top.members, 1u);
    AtomicAdd(counters->cells, 1u);
    if (is_sun_moving) TellPool(past[record], shown[record], top);
  }
};

// Queues the checks of a run of records, and finds some cells that each of them sees.
struct PlanChecks {
  SceneView scene;
  CellTable cells;
  const CellPoint* points;
  uint32_t first_record;
  uint32_t records;
  float checks_per_cell;  // It may be less than one.
  uint32_t sweep;
  uint32_t seed;
  // Writes:
  CheckPools pools;
  Stream<CheckTask> tasks;
  uint64_t* ray_count;

  // A pool has at least this many checks, and no cell needs more than the second number for that.
  // With fewer, lone cells sleep through changes; more cost rays at every edit.
  static constexpr float kChecksPerPool = 8;
  static constexpr float kChecksAlone = 4;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return records; }

  template <typename Tracer>
  REMORA_FN void Run(Tracer& tracer, uint32_t index) const {
    const uint32_t record = first_record + index;
    const CellState& state = cells.state[record];
    CellCheck& check = pools.checks[record];
    if (!check.is_linked || state.points == 0) return;
    Random random(Hash(record, seed));
    const auto members = static_cast<float>(pools.Top(record).members);
    const bool is_in_use = state.IsWantedIn(sweep) || state.reads > 0;
    const auto count = static_cast<uint32_t>(
        fmaxf(is_in_use ? checks_per_cell : 0, fminf(kChecksPerPool / members, kChecksAlone)) +
        random.Next());
    if (count == 0) return;
    for (uint32_t i = 0; i < count; ++i) tasks.Push({record, random.Bits()});
    const uint32_t rays = min(count, uint32_t{kCellsSeen});
    for (uint32_t i = 0; i < rays; ++i) {
      check.albedo += Look(tracer, record, random, check.seen[i]) / static_cast<float>(rays);
    }
    AtomicAdd(pools.Top(record).seers, 1u);
  }

 private:
  // Returns the albedo where a ray lands, if a cell with checks is there.
  template <typename Tracer>
  REMORA_FN float Look(Tracer& tracer, uint32_t record, Random& random, uint32_t& seen) const {
    const Receiver from = ReceiverAt(cells, points, record, random);
    const Ray ray = LightRay(from.position, SampleDirection(from, random.Next2()));
    const Hit hit = tracer.Trace(ray);
    if (!hit) return 0;
    const SurfacePoint at = Land(scene.surfaces, ray, hit);
    const int own_level = RemoraKeyLevel(SplitKey(cells.state[record].key));
    const Key key =
        cells.grid.KeyAt(at.position, max(own_level, int{kBounceLevel}), RemoraFacing(at.normal));
    const uint32_t found = cells.FindPart(key, at.position, at.normal).record;
    if (found == kNone || !pools.checks[found].is_linked) return 0;
    seen = found + 1;
    return RemoraLuminance(
        vec3(scene.surfaces.BaseColor(scene.surfaces.FacetOf(hit), hit.barycentric)));
  }
};

// One side of the checks.
struct TraceChecks {
  SceneView scene;
  Stream<CheckTask> tasks;
  CellTable cells;
  const CellPoint* points;
  GuidesView guides;
  // Writes:
  vec4* results;  // The irradiance, and 1. All zero for a path that starts inside a mover.
  uint64_t* ray_count;

  struct Origin {
    uint32_t task;
  };

  [[nodiscard]] REMORA_FN uint32_t Count() const {
    return (tasks.size() + kPathsPerJob - 1) / kPathsPerJob;
  }

  // Half follow the guide to the light that there was, and half look for light anywhere.
  REMORA_FN Path Begin(uint32_t job, uint32_t lane, Origin& origin) const {
    origin = {job * kPathsPerJob + lane};
    const CheckTask task = tasks.items[min(origin.task, tasks.size() - 1)];
    Random random(task.seed);
    const Receiver start = ReceiverAt(cells, points, task.record, random);
    Guide::Sample first{random.Next2(), 1};
    if (random.Next() < 0.5f) {
      first = guides.guides[guides.IndexOf(cells.state[task.record].key)].Warp(first.u);
    }
    return {start, first, {kRemoraLevels, false}, random.Bits()};
  }

  REMORA_FN void Continue(Path& path, const Ray& ray, const Hit& hit) const {
    if (path.Receive(scene, ray, hit)) path.EndIfShutIn();
  }

  REMORA_FN void End(const Path& path, Origin origin) const {
    const Tally result = path.Result();
    if (origin.task < tasks.size())
      results[origin.task] = {vec3(result.color_square), result.count()};
  }
};

struct PoolChecks {
  Stream<CheckTask> tasks;
  const vec4* before;
  const vec4* after;
  const Estimate* shown;
  const RemoraCell* published;
  // Writes:
  CheckPools pools;
  CheckCounters* counters;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return tasks.size(); }

  REMORA_FN void Run(uint32_t index) const {
    const uint32_t record = tasks.items[index].record;
    const float known = RemoraLuminance(
        shown[record].paths > 0 ? shown[record].color : RemoraLightColor(published[record].light));
    const vec3 difference = vec3(after[index] - before[index]);
    const float light = fmaxf(known, RemoraLuminance(vec3(max(after[index], before[index]))));
    const float size = after[index].w == before[index].w ? RemoraLuminance(abs(difference)) : light;
    const bool is_drift = size <= kLargestDrift * light;
    pools.Add(record, {is_drift ? vec4(difference, 0) : vec4(0, 0, 0, size),
                       {known, 1, is_drift ? 0 : RemoraLuminance(difference), 0}});
    if (size > kLeastThatMatters * light) AtomicStore(counters->differing, 1u);
  }

 private:
  // A check that differs by up to this share of its light counts as drift. Smaller, a flickering
  // lamp adds up as if it went one way; larger, the edges of moving shadows make the drift noisy.
  static constexpr float kLargestDrift = 0.15f;
  // Cells that have no checks start over if any check differs by this share. Smaller, they do so
  // for nothing; larger, they miss a change.
  static constexpr float kLeastThatMatters = 0.005f;
};

// Passes change on from the cells that a cell sees, as if it were light. Few checks find a crack in
// a door, but this takes what they found all round the room behind it.
struct SpreadChange {
  const uint32_t* records;
  const CheckCounters* counters;
  uint32_t bounce;
  // Writes:
  CheckPools pools;  // Their sums for that bounce.

  [[nodiscard]] REMORA_FN uint32_t Count() const { return counters->differing != 0 ? *records : 0; }

  REMORA_FN void Run(uint32_t record) const {
    const CellCheck& check = pools.checks[record];
    float sum = 0;
    float count = 0;
    for (const uint32_t seen : check.seen) {
      if (seen == 0) continue;
      sum += pools.Turnover(seen - 1, pools.Mean(seen - 1), bounce);
      ++count;
    }
    if (sum > 0) AtomicAdd(pools.Top(record).bounced[bounce], check.albedo * sum / count);
  }
};

}  // namespace remora
