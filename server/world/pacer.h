// Turns a tick's milliseconds into amounts of work, by what the ticks before it took.
#pragma once

#include <algorithm>

#include "kernels/device.h"

namespace remora {

class Pacer {
 public:
  struct Allowance {
    double discovery_rays;
    double surveys;
    double jobs;
  };

  explicit Pacer(Speed speed)
      : rays_per_ms_(speed.rays_per_ms),
        floor_(speed.rays_per_ms / 8),
        survey_ray_cost_(speed.survey_ray_cost) {}

  [[nodiscard]] Allowance Plan(double budget_ms) const {
    const double rays = budget_ms * rays_per_ms_;
    const double for_paths = std::max(rays - other_rays_, rays / 4);
    return {rays / 5, 1 + rays * 0.7 / (rays_per_survey_ * survey_ray_cost_),
            1 + for_paths / (rays_per_path_ * kPathsPerJob)};
  }

  void Record(double budget_ms, double spent_ms, const TickCounters& tick, uint32_t surveys,
              uint64_t paths) {
    const auto survey_rays = static_cast<double>(tick.survey_rays);
    const double rays = static_cast<double>(tick.rays) + survey_rays * (survey_ray_cost_ - 1);
    // A tick that ran out of work early says nothing about the most that one can do. Otherwise what
    // counts is the time that the plan took, since cells never use quite all that they are offered.
    const double planned = budget_ms * rays_per_ms_;
    const double worth = rays > 0.7 * planned ? std::max(rays, planned) : rays;
    if (spent_ms > budget_ms || worth > rays_per_ms_ * spent_ms) {
      rays_per_ms_ = std::max((rays_per_ms_ + worth / spent_ms) / 2, floor_);
    }
    other_rays_ = rays - static_cast<double>(tick.path_rays);
    rays_per_survey_ = (survey_rays + 16 * rays_per_survey_) / (surveys + 16);
    if (paths == 0) return;
    rays_per_path_ = static_cast<double>(tick.path_rays) / static_cast<double>(paths);
    if (std::exchange(expects_long_paths_, false)) rays_per_long_path_ = rays_per_path_;
  }

  // The cache has no light to end paths in.
  void ExpectLongPaths() {
    expects_long_paths_ = true;
    rays_per_path_ = rays_per_long_path_;
  }

 private:
  double rays_per_ms_;
  double floor_;
  double survey_ray_cost_;
  double other_rays_ = 0;
  double rays_per_survey_ = 150;
  double rays_per_path_ = 10;
  double rays_per_long_path_ = 10;
  bool expects_long_paths_ = true;
};

}  // namespace remora
