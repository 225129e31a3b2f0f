// Everything that a stage can see, passed to each by value.
//
// A stage is a struct with a static Count(frame), read on the back end so that the host never
// waits for it, and a static Run(frame, tracer, index). A tracer has Trace(ray), which gives a Hit.
#pragma once

#include "kernels/cache/cache.h"
#include "kernels/scene/lights.h"

namespace remora {

struct ViewerView {
  vec3 position;
  vec3 forward;
  vec3 velocity;
  float resolution_scale;
  int importance;
};

struct alignas(16) SpotView {
  vec3 position;
  vec3 normal;
  float footprint_m;
  int importance;
};

struct SampleView {
  vec3 position;
  vec3 normal;
  float footprint_m;
  vec3 irradiance;  // pi x radiance.
  float weight;     // The cosine's density over the sample's.
};

struct Aabb {
  vec3 low{kFar};
  vec3 high{-kFar};

  REMORA_FN void Include(vec3 point) {
    low = min(low, point);
    high = max(high, point);
  }
};

// A run of paths from one cell: a warp's worth.
struct Job {
  uint32_t record;
  uint32_t first_path;
};
inline constexpr uint32_t kPathsPerJob = 32;

// A cell that wants paths, for those who shade with it and for the paths that end in it.
struct Bid {
  uint32_t record;
  float for_clients;
  float for_bounces;
};

// Cleared at the start of each tick, and read back at its end.
struct TickCounters {
  uint32_t full_buckets;
  uint32_t due_surveys[kTopImportance + 1];  // By urgency, and of those the ones in the queue.
  uint32_t queued_surveys[kTopImportance + 1];
  uint32_t surveys;
  uint32_t paused_surveys;
  uint32_t bids;
  uint32_t jobs;
  uint32_t changes;
  uint32_t evictions;
  uint32_t unsettled;  // Cells that an interest wants.
  uint32_t unlit;      // Those among them that still show the light from before an edit.
  uint32_t unchecked;  // Cells that nobody wants now, but that an edit may have made wrong.
  float for_clients;   // The sums of the bids.
  float for_bounces;
  float reads;  // Of the cells that bid for bounces, and of those that have no light yet.
  float unlit_reads;
  uint64_t rays;
  uint64_t path_rays;  // Those of the rays that paths cast, and surveys.
  uint64_t survey_rays;
};

struct Counters {
  TickCounters tick;
  uint32_t records;
  uint32_t requests;  // Paths make requests for the next tick, too.
};

struct Frame {
  SurfaceView surfaces;
  LightsView lights;
  CacheView cache;
  GuidesView guides;

  Counters* counters = nullptr;
  Stream<uint32_t> full_buckets;
  uint32_t* first_request_of_bucket = nullptr;  // Plus one, so that zero is none.
  Stream<uint32_t> surveys;
  Stream<Bid> bids;
  Stream<Job> jobs;
  Stream<KeyedCell> changes;

  // What the interests ask for, and which part of the sweep this tick covers.
  Array<const ViewerView> viewers;
  Array<const SpotView> spots;
  uint32_t sweep = 0;
  uint32_t first_viewer_ray = 0;
  uint32_t rays_per_viewer = 0;
  uint32_t first_spot_visit = 0;
  uint32_t spot_visits = 0;
  Array<const SampleView> samples;

  uint32_t tick = 0;
  uint32_t seed = 0;  // Changes with every edit.
  float job_budget = 0;
  float settled_variance = 0;
  bool surveys_first = false;  // So that their cells get paths in the same tick.
  bool trace = true;
  bool plain = false;  // The baseline: no guides, strata or sharing, and no path ends in a cell.

  // For the stages outside a tick.
  Array<const Aabb> moved_boxes;
  float history_kept = 0;
  float doubt = 0;  // A relative error that is added to what cells knew.
  Array<const KeyedCell> saved_cells;
  Array<const Ray> rays;
  SpotView* landings = nullptr;
  Array<const Receiver> receivers;
  Tally* receiver_tallies = nullptr;
  uint32_t jobs_per_receiver = 0;
};

}  // namespace remora
