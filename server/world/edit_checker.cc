#include "server/world/edit_checker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// The share of a tick's rays that a comparison is sized to. Smaller misses more of what few paths
// find; larger makes every edit cost more, also one that nobody sees.
constexpr double kUsualShare = 0.1;
constexpr double kUsualShareInStream = 0.04;  // The next comparison soon adds to its checks.
// The share of a tick that checks may take: for news or on an idle device, and for a stream of
// edits while cells fill the ticks. Smaller delays every edit's light; larger lets edits starve it.
constexpr double kUrgentShare = 0.75;
constexpr double kStreamShare = 0.2;
// While cells fill the ticks, a stream that has been changing no light is compared once in this
// many ticks at most, and within this share of them. More lets a pebble slow the light down; less
// delays the edit that does change it.
constexpr double kTicksPerIdleComparison = 8;
constexpr double kIdleStreamShare = 0.05;
// A move, or a change of light, is news after this long without one. Shorter takes a slow stream
// for news; longer makes a single edit wait like a stream.
constexpr double kPauseBeforeNewsS = 0.25;

// A comparison has this many checks at least, and a cell this many at most. With fewer, a few spots
// miss a narrow opening; more delay every edit's light.
constexpr double kFewestChecks = 1 << 14;
constexpr double kFewestChecksInStream = 1 << 12;
constexpr double kMostChecksPerCell = 256;
// The checks that one tick has room for. Fewer spread a comparison over more ticks; more cost 40
// bytes each.
constexpr uint32_t kFewestTasks = 1 << 15;
constexpr uint32_t kMostTasks = 1 << 21;
// Fewer take more passes over the cells; more cost 56 bytes each.
constexpr size_t kBoxesAtOnce = 1 << 14;
// A guess until some have been counted. Too low, the first tick overruns; too high, it does little.
constexpr double kFirstRaysPerCheck = 16;

// Appends the subtree of some boxes, split at the median of their longest axis.
void AddRegions(std::span<Aabb> boxes, std::vector<RegionNode>& nodes) {
  Aabb all;
  for (const Aabb& box : boxes) all = {min(all.low, box.low), max(all.high, box.high)};
  const size_t node = nodes.size();
  nodes.push_back({all, 0});
  if (boxes.size() > 1) {
    const int axis = RemoraFacing(all.high - all.low) / 2;
    const size_t half = boxes.size() / 2;
    std::ranges::nth_element(boxes, boxes.begin() + static_cast<ptrdiff_t>(half), {},
                             [axis](const Aabb& box) { return box.low[axis] + box.high[axis]; });
    AddRegions(boxes.first(half), nodes);
    AddRegions(boxes.subspan(half), nodes);
  }
  nodes[node].end = nodes.size();
}

}  // namespace

absl::Status EditChecker::Reserve() {
  if (counters_.size() > 0) return device_.Finish();
  cache_.AllowEdits();
  const uint32_t tasks = std::clamp(cache_.capacity(), kFewestTasks, kMostTasks);
  counters_ = Buffer<CheckCounters>(device_, 1);
  regions_ = Buffer<RegionNode>(device_, 2 * kBoxesAtOnce);
  tasks_ = Buffer<CheckTask>(device_, tasks);
  before_ = Buffer<vec4>(device_, tasks);
  after_ = Buffer<vec4>(device_, tasks);
  absl::Status status = device_.Finish();
  if (status.ok()) return status;
  cache_.ForbidEdits();
  counters_ = {};
  regions_ = {};
  tasks_ = {};
  before_ = {};
  after_ = {};
  return {status.code(),
          absl::StrCat("the table could not grow for its first edit: ", status.message())};
}

void EditChecker::NoteEdit(uint64_t revision, const std::optional<SceneChange>& change,
                           double now_s) {
  if (change && change->is_new_scene) {
    const Aabb everywhere{vec3(-kFar), vec3(kFar)};
    NoteRestingChange({&everywhere, 1});
    OutdateAll();
    comparison_.reset();
    has_unchecked_edits_ = has_unchecked_moves_ = false;
  } else if (change) {
    if (!change->resting.empty() || (change->has_moved && !scene_.has_movers())) {
      NoteRestingChange(change->resting, change->has_new_mover);
    }
    has_unchecked_edits_ = true;
    has_unchecked_moves_ |= change->has_moved;
    const auto follows_pause = [&](double& last_s) {
      return now_s > std::exchange(last_s, now_s) + kPauseBeforeNewsS;
    };
    has_unchecked_news_ |= change->has_moved && follows_pause(last_move_s_);
    has_unchecked_news_ |= change->has_relit && follows_pause(last_relight_s_);
    if (change->has_other_daylight) last_daylight_s_ = now_s;
    has_unchecked_news_ |= !change->resting.empty() && !change->has_new_mover;
  }
  revision_ = revision;
  if (is_done()) checked_revision_ = revision;
}

void EditChecker::NoteRestingChange(std::span<const Aabb> boxes, bool has_new_mover) {
  is_in_stream_ |= has_new_mover;
  do {
    const std::span<const Aabb> some = boxes.first(std::min(boxes.size(), kBoxesAtOnce));
    boxes = boxes.subspan(some.size());
    std::vector<Aabb> sorted(some.begin(), some.end());
    std::vector<RegionNode> nodes;
    if (!sorted.empty()) {
      AddRegions(sorted, nodes);
      device_.Upload(regions_.data(), nodes.data(), nodes.size() * sizeof(RegionNode));
    }
    const Regions regions{{regions_.data(), static_cast<uint32_t>(nodes.size())}};
    device_.Run(OutdateSurveys{regions, scene_.has_movers(), has_new_mover,
                               static_cast<uint32_t>(revision_), cache_.cells(),
                               cache_.light().past});
  } while (!boxes.empty());
}

void EditChecker::OutdateAll() { Outdate(true, 0); }

double EditChecker::Allowance(const CheckBudget& budget) {
  if (!budget.is_contended || has_unchecked_news_ || (comparison_ && comparison_->is_news)) {
    return kUrgentShare * budget.rays;
  }
  const double most = kStreamShare * budget.rays;
  if (last_changed_light_) return most;
  // A GPU is slow at small pieces, so the rays are saved up.
  saved_rays_ += std::min(last_rays_ / kTicksPerIdleComparison, kIdleStreamShare * budget.rays);
  if (saved_rays_ < std::min(last_rays_, most)) return 0;
  saved_rays_ = 0;
  return most;
}

EditChecker::Outcome EditChecker::Advance(const CheckBudget& budget, uint32_t sweep,
                                          uint32_t seed) {
  const double rays = is_done() ? 0 : Allowance(budget);
  if (rays == 0) return {};
  if (!comparison_) Begin(budget);
  if (!scene_.is_loaded()) return {};
  Comparison& comparison = *comparison_;

  const double most_per_cell =
      std::ceil(std::max(comparison.checks_per_cell, PlanChecks::kChecksAlone));
  const auto records = static_cast<uint32_t>(
      std::min({1 + rays / comparison.rays_per_record, tasks_.size() / most_per_cell,
                static_cast<double>(comparison.records - comparison.next_record)}));
  Check(records, sweep, seed);
  comparison.next_record += records;
  const bool has_ended = comparison.next_record == comparison.records;
  if (has_ended) Outdate(false, sweep);

  const Outcome outcome{counters_.Download(1)[0], has_ended && comparison.has_moved};
  device_.Zero(&counters_.data()->rays, sizeof(uint64_t));
  if (outcome.counters.tasks > 0) {
    rays_per_check_ = static_cast<double>(outcome.counters.rays) / outcome.counters.tasks;
  }
  comparison.rays += static_cast<double>(outcome.counters.rays);
  if (has_ended) {
    is_in_stream_ |= !comparison.is_news && outcome.counters.forgotten != 0;
    last_rays_ = comparison.rays;
    last_changed_light_ = outcome.counters.changed > 0;
    checked_revision_ = has_unchecked_edits_ ? comparison.revision : revision_;
    comparison_.reset();
  }
  return outcome;
}

bool EditChecker::EndStreamIfPaused(double now_s) {
  const bool has_paused = now_s > std::max(last_move_s_, last_relight_s_) + kPauseBeforeNewsS;
  if (!is_in_stream_ || !is_done() || !has_paused) return false;
  is_in_stream_ = false;
  device_.Run(EndStream{settings_, static_cast<uint32_t>(checked_revision_), cache_.cells(),
                        cache_.light()});
  return true;
}

void EditChecker::Begin(const CheckBudget& budget) {
  scene_.BeginComparison();
  has_unchecked_edits_ = false;
  Comparison& comparison = comparison_.emplace(
      Comparison{revision_, std::exchange(has_unchecked_moves_, false),
                 std::exchange(has_unchecked_news_, false), cache_.CountCells()});
  const double edited_s = std::max(last_move_s_, last_relight_s_);
  comparison.seconds = static_cast<float>(edited_s - std::exchange(compared_s_, edited_s));
  comparison.is_sun_moving = edited_s < last_daylight_s_ + kPauseBeforeNewsS;
  const CheckPools pools{cache_.light().checks};
  device_.Zero(pools.checks, size_t{comparison.records} * sizeof(CellCheck));
  device_.Zero(counters_.data(), sizeof(CheckCounters));
  device_.Run(LinkCells{cache_.cells(), cache_.surfaces().points, cache_.light().shown,
                        comparison.is_sun_moving, cache_.light().past, pools, counters_.data()});

  const double cells = std::max(counters_.Download(1)[0].cells, 1u);
  const double rays_per_check = rays_per_check_ > 0 ? rays_per_check_ : kFirstRaysPerCheck;
  const double per_tick = budget.rays / rays_per_check;
  const double checks = comparison.is_news
                            ? std::max(kUsualShare * per_tick, kFewestChecks)
                            : std::max(kUsualShareInStream * per_tick, kFewestChecksInStream);
  comparison.checks_per_cell = static_cast<float>(std::min(checks / cells, kMostChecksPerCell));
  comparison.rays_per_record =
      std::max(rays_per_check * comparison.checks_per_cell * cells, last_rays_) /
      std::max(comparison.records, 1u);
}

void EditChecker::Check(uint32_t records, uint32_t sweep, uint32_t seed) {
  CheckCounters* counters = counters_.data();
  const CellTable cells = cache_.cells();
  const CellLight light = cache_.light();
  const CellPoint* points = cache_.surfaces().points;
  const CheckPools pools{light.checks};
  const Stream<CheckTask> tasks{tasks_.array(), &counters->tasks};
  device_.Zero(tasks.count, sizeof(uint32_t));
  device_.Run(PlanChecks{scene_.after(), cells, points, comparison_->next_record, records,
                         comparison_->checks_per_cell, sweep, seed, pools, tasks, &counters->rays});
  SceneView before = scene_.before();
  SceneView after = scene_.after();
  before.foci = after.foci = foci_.view_for_checks();
  device_.RunTogether(
      TraceChecks{before, tasks, cells, points, cache_.guides(), before_.data(), &counters->rays},
      TraceChecks{after, tasks, cells, points, cache_.guides(), after_.data(), &counters->rays});
  device_.Run(PoolChecks{tasks, before_.data(), after_.data(), light.shown, light.published, pools,
                         counters});
}

void EditChecker::Outdate(bool everything, uint32_t sweep) {
  const CellTable cells = cache_.cells();
  const CheckPools pools{cache_.light().checks};
  for (uint32_t bounce = 0; bounce < kChangeBounces && !everything; ++bounce) {
    device_.Run(SpreadChange{cells.records, counters_.data(), bounce, pools});
  }
  device_.Run(OutdateCells{
      settings_, cache_.surfaces().points, sweep, everything, !everything && comparison_->is_news,
      is_in_stream_, !everything && comparison_->is_sun_moving,
      static_cast<uint32_t>(checked_revision_), everything ? 0 : comparison_->seconds, pools, cells,
      cache_.light(), cache_.guides(), counters_.data()});
  device_.Run(OutdateGuides{cache_.guides()});
}

}  // namespace remora
