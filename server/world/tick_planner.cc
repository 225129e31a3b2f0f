#include "server/world/tick_planner.h"

#include <algorithm>
#include <utility>

namespace remora {
namespace {

// The most of a tick's rays that find cells and that survey them, and the least that light them.
// With less for the first two, a new view has gaps for longer; with more, it is noisy for longer.
constexpr double kDiscoveryShare = 0.1;
constexpr double kSurveyShare = 0.3;
constexpr double kLeastPathShare = 0.25;

// Guesses until a tick has counted. Too low, the first tick overruns; too high, it does too little.
constexpr double kFirstRaysPerSurvey = 150;
constexpr double kFirstRaysPerPath = 10;
// The last figure for a survey counts as this many new ones. With fewer, one tangled cell throws
// the next plan; with more, it is slow to follow the scene.
constexpr double kSurveysRemembered = 16;

// On a GPU, a tick with one tangled survey takes nearly as long as one with thousands. So while the
// paths fill the ticks, surveys that can wait are put off for this many, or until they would
// fill one. Fewer slow the paths; more delay detail and the small cells.
constexpr uint32_t kMostTicksToBatch = 7;

// A cell for bounces is surveyed once it has this share of all reads, and this many. Less spends
// surveys and paths on cells that save next to none; more keeps paths long.
constexpr double kLeastReadShare = 2e-6;
constexpr double kFewestReads = 1;

// The speed is never taken for less than this share of the device's first guess. Smaller, ticks
// dwindle on a stalled machine; larger, they overrun on a slow one.
constexpr double kSlowestShare = 1.0 / 8;

// The jobs that a tick takes at most, over those planned. Smaller cuts off the cells that come
// last; larger lets a tick overrun.
constexpr double kJobHeadroom = 1.25;
// Where cells leave their share, more jobs are offered than planned: up to this many times, and
// growing by this factor a tick. Smaller leaves ticks half empty; larger fills the queue with the
// cells that happen to come first.
constexpr double kMostOversubscription = 8;
constexpr double kOversubscriptionGrowth = 1.5;

}  // namespace

TickPlanner::TickPlanner(Speed speed, const WorkQueues& queues)
    : first_guess_(speed),
      survey_room_(queues.surveys().items.size),
      job_room_(queues.jobs().items.size),
      rays_per_ms_(speed.rays_per_ms),
      rays_per_survey_(kFirstRaysPerSurvey),
      rays_per_path_(kFirstRaysPerPath),
      rays_per_long_path_(kFirstRaysPerPath) {}

TickPlan TickPlanner::ForTime(double budget_ms) const {
  const double rays = RaysForTime(budget_ms);
  return Divide(rays, std::max(rays - other_rays_, rays * kLeastPathShare),
                first_guess_.survey_ray_cost);
}

TickPlan TickPlanner::ForPaths(uint32_t paths) const {
  const double rays = RaysForPaths(paths);
  return Divide(rays, rays, 1);
}

TickPlan TickPlanner::Divide(double rays, double for_paths, double survey_ray_cost) const {
  const double surveys = 1 + rays * kSurveyShare / (rays_per_survey_ * survey_ray_cost);
  const double jobs = 1 + for_paths / (rays_per_path_ * kPathsPerJob);
  const bool may_wait =
      survey_ray_cost > 1 && was_busy_ && ticks_without_surveys_ < kMostTicksToBatch;
  const double most_jobs = kJobHeadroom * jobs;
  const auto most_surveys = static_cast<uint32_t>(std::min(surveys, survey_room_));
  return {rays,
          rays * kDiscoveryShare,
          static_cast<uint32_t>(std::max(kLeastReadShare * reads_, kFewestReads)),
          may_wait ? most_surveys : 0,
          most_surveys,
          static_cast<uint32_t>(std::min(most_jobs, job_room_)),
          static_cast<float>(jobs * oversubscription_ * std::min(job_room_ / most_jobs, 1.0))};
}

void TickPlanner::Record(const TickPlan& plan, const TickCounters& done, double budget_ms,
                         double spent_ms) {
  const uint32_t surveys = std::min(done.surveys, plan.most_surveys);
  const uint32_t jobs = std::min(done.jobs, plan.most_jobs);
  const auto survey_rays = static_cast<double>(done.survey_rays);
  const double rays =
      static_cast<double>(done.rays()) + survey_rays * (first_guess_.survey_ray_cost - 1);
  // A tick that ran out of work early says nothing about the most that one can do.
  if (spent_ms > budget_ms || rays > rays_per_ms_ * spent_ms) {
    rays_per_ms_ =
        std::max((rays_per_ms_ + rays / spent_ms) / 2, first_guess_.rays_per_ms * kSlowestShare);
  }
  reads_ = done.totals.reads;
  was_busy_ = done.jobs > plan.most_jobs / 2;
  ticks_without_surveys_ = surveys > 0 ? 0 : ticks_without_surveys_ + 1;
  other_rays_ = rays - static_cast<double>(done.path_rays);
  rays_per_survey_ =
      (survey_rays + kSurveysRemembered * rays_per_survey_) / (surveys + kSurveysRemembered);
  if (jobs == 0) return;
  const double offered_per_taken = plan.offered_jobs / static_cast<double>(done.jobs);
  oversubscription_ =
      std::clamp(std::min(offered_per_taken, kOversubscriptionGrowth * oversubscription_), 1.0,
                 kMostOversubscription);
  rays_per_path_ = static_cast<double>(done.path_rays) / (double{kPathsPerJob} * jobs);
  if (std::exchange(expects_long_paths_, false)) rays_per_long_path_ = rays_per_path_;
}

void TickPlanner::ExpectLongPaths() {
  expects_long_paths_ = true;
  oversubscription_ = 1;
  rays_per_path_ = rays_per_long_path_;
}

}  // namespace remora
