// Turns a tick's milliseconds, or its count of paths, into amounts of work for each stage, by what
// the ticks before it took.
#pragma once

#include "server/world/work_queues.h"

namespace remora {

struct TickPlan {
  double rays;  // In all.
  double discovery_rays;
  uint32_t reads_to_survey;  // Of a cell that only paths end in.
  uint32_t fewest_surveys;   // Fewer wait for a later tick, unless they are pressing.
  uint32_t most_surveys;
  uint32_t most_jobs;
  float offered_jobs;  // Often more, since the noisiest cells can take only part of their share.
};

class TickPlanner {
 public:
  TickPlanner(Speed speed, const WorkQueues& queues);

  [[nodiscard]] TickPlan ForTime(double budget_ms) const;
  // It depends on what ticks counted. How long a ray takes, and so the device, plays no part.
  [[nodiscard]] TickPlan ForPaths(uint32_t paths) const;

  void Record(const TickPlan& plan, const TickCounters& done, double budget_ms, double spent_ms);

  // The rays that fit the time or the paths.
  [[nodiscard]] double RaysForTime(double budget_ms) const { return budget_ms * rays_per_ms_; }
  [[nodiscard]] double RaysForPaths(uint32_t paths) const { return paths * rays_per_path_; }

  // Much of the cache has no light to end paths in.
  void ExpectLongPaths();

 private:
  [[nodiscard]] TickPlan Divide(double rays, double for_paths, double survey_ray_cost) const;

  Speed first_guess_;
  double survey_room_;
  double job_room_;
  double rays_per_ms_;
  double oversubscription_ = 1;
  double other_rays_ = 0;
  uint32_t ticks_without_surveys_ = 0;
  double reads_ = 0;
  bool was_busy_ = false;
  double rays_per_survey_;
  double rays_per_path_;
  double rays_per_long_path_;
  bool expects_long_paths_ = true;
};

}  // namespace remora
