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
  uint32_t unsettled;  // Those that an interest wants.
  uint32_t unlit;      // Those among them that still show the light from before an edit.
  uint32_t unchecked;  // Those that nobody wants now, but that an edit may have made wrong.
};

struct Job {
  uint32_t record;
  uint32_t first_path;
};

struct WeighCells {
  Settings settings;
  uint32_t sweep;
  uint32_t seed;       // It counts the ticks.
  bool surveys_first;  // Cells that are due for a survey get paths in the same tick.
  // Writes:
  CellTable cells;  // Their reads, and whether a survey is due.
  Stream<CellWeight> weights;
  WeightTotals* totals;
  AwakeCells* awake;
  SurveyCounters* surveys;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    if (state.is_dead()) return;
    const bool is_wanted = state.IsWantedIn(sweep);
    if (!settings.trace) {
      if (!state.Is(CellState::kSurveyed) && (is_wanted || state.Is(CellState::kStale))) {
        CallForSurvey(state, *surveys);
      }
      return;
    }
    const CellWeight weight{record, ForClients(state, is_wanted), ForBounces(state)};
    const auto reads = static_cast<float>(state.reads);
    if (state.reads > 0 && (seed + record) % kTicksPerReadDecay == 0) {
      state.reads = state.reads * 3 / 4;
    }
    if (weight.for_clients + weight.for_bounces == 0) return;

    if (weight.for_clients > 0) CountAwake(state, is_wanted);
    if (!state.Is(CellState::kSurveyed)) {
      CallForSurvey(state, *surveys);
      if (!surveys_first) return;
    }
    weights.Push(weight);
    AddToTotals(state, weight, reads);
  }

 private:
  // The relative variance at which a cell sleeps, in units of the settled variance: one that
  // clients fall back on, one that paths end in, and one that nobody wants but an edit has touched.
  // Smaller spends paths out of sight; larger shows as noise when the cell is read.
  static constexpr float kFallbackTolerance = 4;
  static constexpr float kBounceTolerance = 4;
  static constexpr float kUnwantedTolerance = 25;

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
  // A cell's count of reads falls by a quarter after this many ticks. Fewer forget cells that paths
  // still end in; more keep lighting those that they no longer reach.
  static constexpr uint32_t kTicksPerReadDecay = 64;

  // In a table of this many cells, the totals take one in kTotalsStride of those with less relative
  // variance than kSmallVariance. Sampling more of them contends for the atomics; sampling fewer
  // makes the totals, and so the length of a tick, noisy.
  static constexpr uint32_t kCellsToSampleTotals = 16384;
  static constexpr uint32_t kTotalsStride = 16;
  static constexpr float kSmallVariance = 0.01f;

  [[nodiscard]] REMORA_FN float Excess(const CellState& state, float tolerance) const {
    const bool done =
        state.variance <= tolerance * settings.settled_variance || settings.IsExhausted(state);
    return done ? 0 : fminf(state.variance, 1);
  }

  // A cell that nobody wants now but that clients may hold is still checked after an edit.
  [[nodiscard]] REMORA_FN float ForClients(const CellState& state, bool is_wanted) const {
    if (!is_wanted) {
      if (!state.Is(CellState::kPublished) || !state.Is(CellState::kStale)) return 0;
      return fmaxf(Excess(state, kUnwantedTolerance), kOutdatedVariance) * kUnwantedImportance;
    }
    const Rank rank = UnpackRank(state.rank);
    const auto age = static_cast<float>(sweep - state.sweep);
    const float importance =
        exp2f(static_cast<float>(rank.importance - kTopImportance) - kImportanceLossPerSweep * age);
    const float excess = Excess(state, rank.is_primary ? 1 : kFallbackTolerance);
    return importance *
           (state.Is(CellState::kPublished) ? excess : fmaxf(excess, kUnpublishedVariance));
  }

  [[nodiscard]] REMORA_FN float ForBounces(const CellState& state) const {
    return static_cast<float>(state.reads) * Excess(state, kBounceTolerance);
  }

  REMORA_FN void CountAwake(const CellState& state, bool is_wanted) const {
    AtomicAdd(is_wanted ? awake->unsettled : awake->unchecked, 1u);
    if (is_wanted && state.Is(CellState::kStale) && UnpackRank(state.rank).is_primary) {
      AtomicAdd(awake->unlit, 1u);
    }
  }

  REMORA_FN void AddToTotals(const CellState& state, const CellWeight& weight, float reads) const {
    if (weight.for_bounces == 0) {
      const bool is_sampled = Count() >= kCellsToSampleTotals && state.variance < kSmallVariance;
      if (is_sampled && Hash(weight.record, seed) % kTotalsStride != 0) return;
      AtomicAdd(totals->for_clients, weight.for_clients * (is_sampled ? kTotalsStride : 1.0f));
      return;
    }
    AtomicAdd(totals->for_clients, weight.for_clients);
    AtomicAdd(totals->for_bounces, weight.for_bounces);
    AtomicAdd(totals->reads, reads);
    if (state.paths == 0) AtomicAdd(totals->unlit_reads, reads);
  }
};

struct AllocatePaths {
  Stream<CellWeight> weights;
  const WeightTotals* totals;
  float offered_jobs;
  uint32_t seed;
  // Writes:
  CellState* states;  // Their paths, and which are touched.
  GuidesView guides;  // The paths that they are trained with.
  Stream<Job> jobs;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return weights.size(); }

  REMORA_FN void Run(uint32_t index) const {
    const CellWeight weight = weights.items[index];
    CellState& state = states[weight.record];
    if (state.points == 0) return;

    const float for_bounces =
        mix(kLitBounceShare, kUnlitBounceShare, totals->unlit_reads / fmaxf(totals->reads, 1));
    const float share = (1 - for_bounces) * ShareOf(weight.for_clients, totals->for_clients) +
                        for_bounces * ShareOf(weight.for_bounces, totals->for_bounces);
    const uint32_t jobs_so_far = state.paths / kPathsPerJob;
    const float most = kFirstJobs + kJobGrowth * static_cast<float>(jobs_so_far);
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
  static constexpr float kUnlitBounceShare = 0.7f;
  // In one tick a cell gets at most kFirstJobs, plus kJobGrowth times what it has had. Smaller
  // takes more ticks; larger traces before the guide has learnt, and on past settling.
  static constexpr float kFirstJobs = 8;
  static constexpr float kJobGrowth = 0.5f;

  REMORA_FN static float ShareOf(float weight, float total) {
    return weight > 0 ? weight / fmaxf(total, weight) : 0;
  }
};

}  // namespace remora
