// Adaptive sampling: the stages that spend a tick's paths where the error is largest.
//
// A cell's weight is its importance times its relative variance, and it gets paths in proportion.
// Over time that gives it paths in proportion to the root of both, which leaves the least error.
#pragma once

#include "kernels/cache/cache.h"
#include "kernels/cache/guide.h"
#include "kernels/stages/stage.h"
#include "kernels/stages/survey.h"

namespace remora {

// How much a cell needs paths, for those who shade with it and for the paths that end in it.
struct CellWeight {
  uint32_t record;
  float for_clients;
  float for_bounces;
};

struct WeightTotals {
  float for_clients;
  float for_bounces;
  float reads;  // Of the cells that have weight for bounces, and of those that have no light yet.
  float unlit_reads;
};

// The cells that still need paths.
struct AwakeCells {
  uint32_t unsettled;  // Those that an interest wants, and that keep it from being settled.
  uint32_t others;     // Those that top up, wait for a survey, or follow an edit unwanted.
  uint32_t lag;        // The most revisions that the light of a cell in view is behind.
};

struct Job {
  uint32_t record;
  uint32_t first_path;
};

struct WeighCells {
  Settings settings;
  uint32_t sweep;
  uint32_t seed;      // It counts the ticks.
  uint32_t revision;  // The newest whose changes the cells have been told of.
  uint32_t reads_to_survey;
  // Writes:
  CellTable cells;  // Their reads, which are awake, and whether a survey is due.
  Stream<CellWeight> weights;
  WeightTotals* totals;
  AwakeCells* awake;
  SurveyCounters* surveys;
  CellLight light;  // Of the detail that is dropped, like the two below.
  Stream<KeyedCell> changes;
  uint32_t* detail_changed;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    if (state.is_detail() && state.Is(CellState::kStale)) DropDetail(record);
    const bool is_wanted = state.IsWantedIn(sweep);
    state.Clear(CellState::kAwake);
    if (state.is_dead()) {
      if ((state.rank & kOnMoverBit) == 0 || state.Is(CellState::kSurveyedForMovers)) return;
      state.Clear(CellState::kSurveyed);
      cells.bounce[record].survey = {};
    }
    if (!settings.trace) {
      if (!state.Is(CellState::kSurveyed) && (is_wanted || state.is_outdated())) {
        CallForSurvey(state, is_wanted, *surveys);
      }
      return;
    }
    const CellWeight weight{record, ForClients(record, is_wanted), ForBounces(record)};
    const auto reads = static_cast<float>(state.reads);
    if (state.reads > 0 && (seed + record) % kTicksPerReadDecay == 0) {
      state.reads = state.reads * 3 / 4;
    }
    const bool is_awake = weight.for_clients > 0 || state.needs_resurvey();
    const bool is_provisional = is_wanted && light.past != nullptr && light.past[record].may_lag;
    if (is_awake || is_provisional) {
      const bool needs_paths = weight.for_clients > 0 && !state.Is(CellState::kToppingUp);
      CountAwake(record, is_wanted, is_provisional || (is_wanted && needs_paths));
    }
    if (!state.Is(CellState::kSurveyed)) {
      const bool has_old_walls = state.points > 0 && state.reads > 0;
      const bool is_read = weight.for_bounces > 0 && state.reads >= reads_to_survey;
      if (is_awake || is_read || has_old_walls) CallForSurvey(state, is_wanted, *surveys);
    } else if (weight.for_clients + weight.for_bounces > 0) {
      weights.Push(weight);
      AddToTotals(state, weight, reads);
    }
  }

 private:
  // Like kFallbackTolerance, for a cell that paths end in, and for one that nobody wants but an
  // edit has changed.
  static constexpr float kBounceTolerance = 4;
  static constexpr float kUnwantedTolerance = 25;

  // A detail cell gets paths like an ordinary one with this many times the settled variance.
  // Smaller keeps it waiting to the last; larger slows the light that all pixels need.
  static constexpr float kDetailUrgency = 4;

  // The relative variance that a path of a cell for bounces is taken to have, and the least that
  // it counts as having before the cell sleeps. Smaller leaves rare light out of the bounces;
  // larger takes paths from the view.
  static constexpr float kBounceVariance = 4;
  static constexpr float kLeastBounceVariance = 0.4f;

  // The importance of such an unwanted cell, against 1 for the most wanted. Smaller, old light
  // waits behind a viewer for longer; larger, what is in view catches up later.
  static constexpr float kUnwantedImportance = 1.0f / 1024;
  // Steps of importance that a cell loses for each sweep that has missed it. Smaller, paths go to
  // where a viewer was; larger, small cells starve between two hits.
  static constexpr float kImportanceLossPerSweep = 0.4f;
  // The least relative variance that a cell counts as having while clients lack it, or hold it from
  // before an edit. Smaller delays the path that gets it sent; larger takes paths from noisy cells.
  static constexpr float kUnpublishedVariance = 0.1f;
  static constexpr float kOutdatedVariance = 1e-3f;
  // A cell that is this many revisions behind has twice its importance. Fewer take paths from what
  // fills the picture; more let small cells hold back the lit revision while things move.
  static constexpr float kLagToHurry = 64;
  // A cell's count of reads falls by a quarter after this many ticks. Fewer forget cells that paths
  // still end in; more keep lighting those that they no longer reach.
  static constexpr uint32_t kTicksPerReadDecay = 64;

  // In a table of this many cells, the totals take one in kTotalsStride of those with less relative
  // variance than kSmallVariance. Sampling more of them contends for the atomics; sampling fewer
  // makes the totals, and so the length of a tick, noisy.
  static constexpr uint32_t kCellsToSampleTotals = 16384;
  static constexpr uint32_t kTotalsStride = 16;
  static constexpr float kSmallVariance = 0.01f;

  // Detail does not follow an edit, so that the paths and the bytes go to the ordinary cells. It is
  // wanted again once its parent has been judged anew, and still calls for it.
  REMORA_FN void DropDetail(uint32_t record) const {
    CellState& state = cells.state[record];
    if (!Withdraw(state, changes)) return;
    state.Clear(CellState::kStale | CellState::kFiner | CellState::kRough);
    state.rank = 0;
    light.shown[record] = light.prior[record] = {};
    light.counts[record] = {};
    light.past[record] = {};
    ForgetPaths(cells, light, record);
    AtomicStore(*detail_changed, 1u);
  }

  [[nodiscard]] REMORA_FN float Excess(const CellState& state, float tolerance) const {
    const bool done = settings.IsAsleep(state, tolerance) || state.Is(CellState::kDormant);
    return done ? 0 : fminf(state.variance, 1);
  }

  // A cell that nobody wants now but that clients may hold still follows an edit.
  [[nodiscard]] REMORA_FN float ForClients(uint32_t record, bool is_wanted) const {
    const CellState& state = cells.state[record];
    if (state.Is(CellState::kDormant)) return 0;
    if (!is_wanted) {
      if (!state.Is(CellState::kPublished) || !state.Is(CellState::kStale)) return 0;
      return fmaxf(Excess(state, kUnwantedTolerance), kOutdatedVariance) * kUnwantedImportance;
    }
    const Rank rank = UnpackRank(state.rank);
    const auto age = static_cast<float>(sweep - state.sweep);
    const float importance =
        exp2f(static_cast<float>(rank.importance - kTopImportance) - kImportanceLossPerSweep * age);
    if (rank.is_detail) {
      // It is sent only when it is done, so its noise makes it no more urgent.
      const bool is_done =
          state.Is(CellState::kPublished) && settings.IsAsleep(state, ToleranceOf(rank));
      return is_done ? 0 : importance * kDetailUrgency * settings.settled_variance;
    }
    const float excess = Excess(state, ToleranceOf(rank));
    if (!state.Is(CellState::kPublished)) return importance * fmaxf(excess, kUnpublishedVariance);
    if (!state.Is(CellState::kStale)) return importance * excess;
    const auto lag = static_cast<float>(rank.is_primary ? light.past[record].Lag(revision) : 0);
    return fminf(importance * (1 + Square(lag / kLagToHurry)), 1) *
           fmaxf(excess, kOutdatedVariance);
  }

  // Until the cell sleeps, it goes by the count of paths, and not by the noise that they show.
  // Otherwise a cell that has missed what is bright would get few, and one that has found it would
  // go on until it is diluted. Their mean would be too dark, and more so with every bounce.
  [[nodiscard]] REMORA_FN float ForBounces(uint32_t record) const {
    const CellState& state = cells.state[record];
    if (state.reads == 0 || state.Is(CellState::kDormant)) return 0;
    const auto reads = static_cast<float>(state.reads);
    const auto own = static_cast<float>(state.paths);
    // One that follows a stream of changes has few new paths, and needs them as its change says.
    const bool is_restless = light.past != nullptr && light.past[record].is_restless();
    if (own < kPathsToTestPrior || is_restless) return reads * Excess(state, kBounceTolerance);
    const float paths = own + light.counts[record].trusted;
    // More paths for one that clients hold would send it again, whenever anything else is awake.
    const bool has_enough = state.Is(CellState::kPublished) ||
                            paths * settings.settled_variance >= kLeastBounceVariance;
    const bool is_done = has_enough && settings.IsAsleep(state, kBounceTolerance);
    return is_done ? 0 : reads * kBounceVariance / paths;
  }

  // A survey that may find nothing new holds back the lit revision, but unsettles nobody. A cell
  // that has yet to start over after a stream of edits does, even while it sleeps.
  REMORA_FN void CountAwake(uint32_t record, bool is_wanted, bool is_unsettled) const {
    CellState& state = cells.state[record];
    if (is_unsettled) state.Set(CellState::kAwake);
    AtomicAdd(is_unsettled ? awake->unsettled : awake->others, 1u);
    if (is_wanted && state.HoldsBackRevision(UnpackRank(state.rank))) {
      AtomicMax(awake->lag, light.past[record].Lag(revision));
    }
  }

  REMORA_FN void AddToTotals(const CellState& state, const CellWeight& weight, float reads) const {
    const bool is_sampled = weight.for_bounces == 0 && Count() >= kCellsToSampleTotals &&
                            state.variance < kSmallVariance;
    if (is_sampled && Hash(weight.record, seed) % kTotalsStride != 0) return;
    AddToTotal(totals->for_clients, weight.for_clients * (is_sampled ? kTotalsStride : 1.0f));
    if (weight.for_bounces == 0) return;
    AddToTotal(totals->for_bounces, weight.for_bounces);
    AddToTotal(totals->reads, reads);
    AddToTotal(totals->unlit_reads, cells.bounce[weight.record].is_lit ? 0 : reads);
  }
};

struct AllocatePaths {
  Stream<CellWeight> weights;
  const WeightTotals* totals;
  const AwakeCells* awake;
  bool do_probes_wait;  // For cells that they read as paths do.
  float offered_jobs;
  uint32_t seed;
  const PathCounts* counts;
  // Writes:
  CellState* states;  // Their paths, and which are touched.
  GuidesView guides;  // The paths that they are trained with.
  Stream<Job> jobs;

  // The cells that paths end in are lit only for the sake of others.
  [[nodiscard]] REMORA_FN uint32_t Count() const {
    return awake->unsettled + awake->others > 0 || do_probes_wait ? weights.size() : 0;
  }

  REMORA_FN void Run(uint32_t index) const {
    const CellWeight weight = weights.items[index];
    CellState& state = states[weight.record];
    if (state.Is(CellState::kDormant)) return;

    const float for_bounces =
        mix(kLitBounceShare, kUnlitBounceShare, totals->unlit_reads / fmaxf(totals->reads, 1));
    const float share = (1 - for_bounces) * ShareOf(weight.for_clients, totals->for_clients) +
                        for_bounces * ShareOf(weight.for_bounces, totals->for_bounces);
    // One that tops up needs few paths, however many it has had.
    const float earlier = state.Is(CellState::kToppingUp) ? 0 : counts[weight.record].trusted;
    const float paths = static_cast<float>(state.paths) + fminf(earlier, kMostEarlierPaths);
    const float most = kFirstJobs + kJobGrowth * paths / kPathsPerJob;
    const float rounding = UnitFloat(Hash(weight.record, ~seed));
    const auto count = static_cast<uint32_t>(fminf(share * offered_jobs, most) + rounding);
    if (count == 0) return;

    const uint32_t first = AtomicAdd(*jobs.count, count);
    const uint32_t end = min(first + count, jobs.items.size);
    for (uint32_t job = first; job < end; ++job) {
      jobs.items[job] = {weight.record, state.paths};
      state.paths += kPathsPerJob;
      state.touched = 1;
    }
    AtomicAdd(guides.training[guides.IndexOf(state.key)].paths, count * kPathsPerJob);
  }

 private:
  // The share of the paths for the cells that paths end in, once those are lit and while they are
  // not. Smaller, paths stay long and bounced light noisy; larger, the view waits.
  static constexpr float kLitBounceShare = 0.2f;
  static constexpr float kUnlitBounceShare = 0.5f;
  // In one tick a cell gets at most kFirstJobs, plus kJobGrowth times what it has had. Smaller
  // takes more ticks; larger traces before the guide has learnt, and on past settling.
  static constexpr float kFirstJobs = 8;
  static constexpr float kJobGrowth = 0.5f;
  // Up to this many paths from before a change count as had. Fewer leave ticks half empty while
  // things move; more trace on past settling.
  static constexpr float kMostEarlierPaths = 4096;

  REMORA_FN static float ShareOf(float weight, float total) {
    return weight > 0 ? weight / fmaxf(total, weight) : 0;
  }
};

}  // namespace remora
