// The stages that spend a tick's paths where the error is largest.
//
// A cell bids its weight x its relative variance and gets paths in proportion. Over time that
// gives it paths in proportion to the root of both, which leaves the least total error.
#pragma once

#include "kernels/stages/frame.h"

namespace remora {

// Some cells are lit by so few of their paths that they would never settle.
REMORA_FN bool IsExhausted(const Frame& frame, const CellState& state) {
  return static_cast<float>(state.paths) * frame.settled_variance >= 4;
}

// The relative variance at which a cell sleeps, in units of the settled variance.
inline constexpr float kFallbackTolerance = 4;
inline constexpr float kBounceTolerance = 4;
inline constexpr float kUnwantedTolerance = 25;

REMORA_FN bool IsWanted(const Frame& frame, const CellState& state) {
  return state.is_for_clients() && frame.sweep - state.sweep <= kWantedSweeps;
}

// Parents come as early as their children, and so do the few cells that paths end in.
REMORA_FN int SurveyUrgency(const CellState& state) {
  const Rank rank = UnpackRank(state.rank);
  if (rank.importance == 0) return kTopImportance;
  const bool is_parent = !rank.is_primary && RemoraKeyFacing(SplitKey(state.key)) != kRemoraAir;
  return min(rank.importance + (is_parent ? 6 : 0), int{kTopImportance});
}

struct PlaceBids {
  REMORA_FN static uint32_t Count(const Frame& frame) { return *frame.cache.records; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t record) {
    CellState& state = frame.cache.state[record];
    if (state.is_dead()) return;
    const bool is_wanted = IsWanted(frame, state);
    if (!frame.trace) {
      if (!state.Is(CellState::kSurveyed) && (is_wanted || state.Is(CellState::kStale))) {
        CallForSurvey(frame, state);
      }
      return;
    }
    const Bid bid{record, ForClients(frame, state, is_wanted), ForBounces(frame, state)};
    const auto reads = static_cast<float>(state.reads);
    if (state.reads > 0 && (frame.tick + record) % 64 == 0) state.reads = state.reads * 3 / 4;
    if (bid.for_clients + bid.for_bounces == 0) return;

    TickCounters& counters = frame.counters->tick;
    if (bid.for_clients > 0 && !is_wanted) AtomicAdd(counters.unchecked, 1u);
    if (bid.for_clients > 0 && is_wanted) {
      AtomicAdd(counters.unsettled, 1u);
      if (state.Is(CellState::kStale) && UnpackRank(state.rank).is_primary) {
        AtomicAdd(counters.unlit, 1u);
      }
    }
    if (!state.Is(CellState::kSurveyed)) {
      CallForSurvey(frame, state);
      if (!frame.surveys_first) return;
    }
    frame.bids.Push(bid);
    // Where there are many small bids, one in 16 speaks for the rest, to spare the contention.
    const bool is_one_of_many =
        Count(frame) >= 16384 && bid.for_bounces == 0 && state.variance < 0.01f;
    const float voice = !is_one_of_many ? 1.0f : (Hash(record, frame.tick) % 16 == 0 ? 16.0f : 0);
    if (voice == 0) return;
    AtomicAdd(counters.for_clients, voice * bid.for_clients);
    if (bid.for_bounces == 0) return;
    AtomicAdd(counters.for_bounces, voice * bid.for_bounces);
    AtomicAdd(counters.reads, voice * reads);
    if (state.paths == 0) AtomicAdd(counters.unlit_reads, voice * reads);
  }

 private:
  REMORA_FN static void CallForSurvey(const Frame& frame, CellState& state) {
    state.flags |= CellState::kSurveyDue;
    AtomicAdd(frame.counters->tick.due_surveys[SurveyUrgency(state)], 1u);
  }

  REMORA_FN static float Excess(const Frame& frame, const CellState& state, float tolerance) {
    const bool done =
        state.variance <= tolerance * frame.settled_variance || IsExhausted(frame, state);
    return done ? 0 : fminf(state.variance, 1);
  }

  // A cell that nobody wants now but that clients may hold is still checked after an edit.
  REMORA_FN static float ForClients(const Frame& frame, const CellState& state, bool is_wanted) {
    if (!is_wanted) {
      const bool is_outdated = state.Is(CellState::kPublished) && state.Is(CellState::kStale);
      return is_outdated ? fmaxf(Excess(frame, state, kUnwantedTolerance), 1e-3f) / 1024 : 0;
    }
    const Rank rank = UnpackRank(state.rank);
    const auto age = static_cast<float>(frame.sweep - state.sweep);
    const float weight = exp2f(static_cast<float>(rank.importance - kTopImportance) - 0.4f * age);
    const float excess = Excess(frame, state, rank.is_primary ? 1 : kFallbackTolerance);
    return weight * (state.Is(CellState::kPublished) ? excess : fmaxf(excess, 0.1f));
  }

  REMORA_FN static float ForBounces(const Frame& frame, const CellState& state) {
    return static_cast<float>(state.reads) * Excess(frame, state, kBounceTolerance);
  }
};

// A counting sort, so that a full queue drops the least urgent.
struct QueueSurveys {
  REMORA_FN static uint32_t Count(const Frame& frame) { return *frame.cache.records; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t record) {
    CellState& state = frame.cache.state[record];
    if (!state.Is(CellState::kSurveyDue)) return;
    state.flags &= ~CellState::kSurveyDue;
    TickCounters& counters = frame.counters->tick;
    const int urgency = SurveyUrgency(state);
    uint32_t place = AtomicAdd(counters.queued_surveys[urgency], 1u);
    for (int above = urgency + 1; above <= kTopImportance; ++above) {
      place += counters.due_surveys[above];
    }
    if (place < frame.surveys.items.size) frame.surveys.items[place] = record;
    AtomicAdd(*frame.surveys.count, 1u);
  }
};

struct AwardJobs {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.bids.size(); }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t index) {
    const Bid bid = frame.bids.items[index];
    CellState& state = frame.cache.state[bid.record];
    if (state.points == 0) return;

    // Paths are long until the cells that they would end in have light, so those go first.
    const TickCounters& all = frame.counters->tick;
    const float for_bounces = mix(0.2f, 0.7f, all.unlit_reads / fmaxf(all.reads, 1));
    const float share = (1 - for_bounces) * Part(bid.for_clients, all.for_clients) +
                        for_bounces * Part(bid.for_bounces, all.for_bounces);
    // Growing by steps lets the guide learn in between, and stops soon after settling.
    const float most = 8 + 0.5f * static_cast<float>(state.paths / kPathsPerJob);  // NOLINT
    const float dice = UnitFloat(Hash(bid.record, ~frame.tick));
    const auto jobs = static_cast<uint32_t>(fminf(share * frame.job_budget, most) + dice);
    if (jobs == 0) return;

    const uint32_t first = AtomicAdd(*frame.jobs.count, jobs);
    const uint32_t end = min(first + jobs, frame.jobs.items.size);
    for (uint32_t job = first; job < end; ++job) {
      frame.jobs.items[job] = {bid.record, state.paths};
      state.paths += kPathsPerJob;
      state.touched = 1;
    }
    AtomicAdd(frame.guides.training[frame.guides.IndexOf(state.key)].paths, jobs * kPathsPerJob);
  }

 private:
  REMORA_FN static float Part(float bid, float total) {
    return bid > 0 ? bid / fmaxf(total, bid) : 0;
  }
};

struct FitGuides {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.guides.guides.size; }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& /*tracer*/, uint32_t index) {
    GuideTraining& training = frame.guides.training[index];
    if (training.paths < 2 * training.paths_at_last_fit + kGuideBins) return;
    if (training.paths_at_last_fit > 1u << 24) return;
    frame.guides.guides[index].Fit(training.paths);
    training.paths_at_last_fit = training.paths;
  }
};

}  // namespace remora
