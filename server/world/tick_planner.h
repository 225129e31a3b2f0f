// Turns a tick's milliseconds into amounts of work, by what the ticks before it took.
#pragma once

#include <algorithm>

#include "kernels/device/device.h"

namespace remora {

class TickPlanner {
 public:
  struct Allowance {
    double discovery_rays;
    double surveys;
    double most_jobs;
    double offered_jobs;  // More, since the highest bidders can take only part of their share.
  };

  explicit TickPlanner(Speed speed)
      : rays_per_ms_(speed.rays_per_ms),
        floor_(speed.rays_per_ms / 8),
        survey_ray_cost_(speed.survey_ray_cost) {}

  [[nodiscard]] Allowance ForTime(double budget_ms) const {
    const double rays = budget_ms * rays_per_ms_;
    return Divide(rays, std::max(rays - other_rays_, rays / 4));
  }

  [[nodiscard]] Allowance ForPaths(uint32_t paths) const {
    const double rays = paths * rays_per_path_;
    return Divide(rays, rays);
  }

  [[nodiscard]] Allowance Divide(double rays, double for_paths) const {
    const double jobs = 1 + for_paths / (rays_per_path_ * kPathsPerJob);
    return {rays / 5, 1 + rays * 0.7 / (rays_per_survey_ * survey_ray_cost_), 1.25 * jobs,
            jobs * overbooking_};
  }

  void Record(double budget_ms, double spent_ms, const Frame& frame, const TickCounters& tick) {
    const uint32_t surveys = std::min(tick.surveys, frame.surveys.items.size);
    const uint32_t jobs = std::min(tick.jobs, frame.jobs.items.size);
    const auto survey_rays = static_cast<double>(tick.survey_rays);
    const double rays = static_cast<double>(tick.rays) + survey_rays * (survey_ray_cost_ - 1);
    // A tick that ran out of work early says nothing about the most that one can do.
    if (spent_ms > budget_ms || rays > rays_per_ms_ * spent_ms) {
      rays_per_ms_ = std::max((rays_per_ms_ + rays / spent_ms) / 2, floor_);
    }
    other_rays_ = rays - static_cast<double>(tick.path_rays);
    rays_per_survey_ = (survey_rays + 16 * rays_per_survey_) / (surveys + 16);
    if (jobs == 0) return;
    const double untaken = frame.job_budget / static_cast<double>(tick.jobs);
    overbooking_ = std::clamp(std::min(untaken, 1.5 * overbooking_), 1.0, 8.0);
    rays_per_path_ = static_cast<double>(tick.path_rays) / (double{kPathsPerJob} * jobs);
    if (std::exchange(expects_long_paths_, false)) rays_per_long_path_ = rays_per_path_;
  }

  // The cache has no light to end paths in.
  void ExpectLongPaths() {
    expects_long_paths_ = true;
    overbooking_ = 1;
    rays_per_path_ = rays_per_long_path_;
  }

 private:
  double rays_per_ms_;
  double floor_;
  double survey_ray_cost_;
  double overbooking_ = 1;
  double other_rays_ = 0;
  double rays_per_survey_ = 150;
  double rays_per_path_ = 10;
  double rays_per_long_path_ = 10;
  bool expects_long_paths_ = true;
};

}  // namespace remora
