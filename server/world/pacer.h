// Turns a tick's milliseconds into amounts of work, by what the ticks before it took.
#pragma once

#include <algorithm>

#include "kernels/frame.h"

namespace remora {

class Pacer {
 public:
  struct Allowance {
    double discovery_rays;
    double surveys;
    double jobs;
  };

  explicit Pacer(double rays_per_ms) : rays_per_ms_(rays_per_ms), floor_(rays_per_ms / 8) {}

  [[nodiscard]] Allowance Plan(double budget_ms) const {
    const double rays = budget_ms * rays_per_ms_;
    const double for_paths = std::max(rays - other_rays_, rays / 4);
    return {rays / 5, 1 + rays / 2 / kRaysPerSurvey,
            1 + for_paths / (rays_per_path_ * kPathsPerJob)};
  }

  void Record(double budget_ms, double spent_ms, const TickCounters& tick, uint64_t paths) {
    // A tick that ran out of work early says nothing about the most that one can do.
    const double rate = static_cast<double>(tick.rays) / spent_ms;
    if (spent_ms > budget_ms || rate > rays_per_ms_) {
      rays_per_ms_ = std::max((rays_per_ms_ + rate) / 2, floor_);
    }
    other_rays_ = static_cast<double>(tick.rays - tick.path_rays);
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
  static constexpr double kRaysPerSurvey = 150;

  double rays_per_ms_;
  double floor_;
  double other_rays_ = 0;
  double rays_per_path_ = 10;
  double rays_per_long_path_ = 10;
  bool expects_long_paths_ = true;
};

}  // namespace remora
