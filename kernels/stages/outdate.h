// The stages that act on what an edit changed.
#pragma once

#include "kernels/cache/past.h"
#include "kernels/cache/regions.h"
#include "kernels/stages/check.h"

namespace remora {

// The cell keeps its light and its points until the survey has found others.
REMORA_FN void CallForResurvey(CellState& state, CellBounce& bounce, CellPast& past,
                               uint32_t revision) {
  NoteLastLit(state, past, revision);
  state.Clear(CellState::kSurveyed | CellState::kSurveyedForMovers | CellState::kDormant);
  state.rank &= ~kOnMoverBit;
  bounce.survey = {};
  bounce.is_lit = false;  // It may lack a wall that is there now.
}

// The cell's light trails a change, and the count of comparisons until it calms down starts over.
REMORA_FN void NoteLag(CellPast& past) {
  past.may_lag = true;
  past.quiet_comparisons = 0;
}

// Has the cells surveyed again near which resting geometry came or went.
struct OutdateSurveys {
  Regions regions;
  bool has_movers;
  bool has_new_mover;  // The cells that it was a wall for leak until it rests again.
  uint32_t revision;   // The last before the change.
  // Writes:
  CellTable cells;
  CellPast* past;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    const CellBox box(cells.grid, state.key);
    if (!has_movers) state.rank &= ~kOnMoverBit;
    if ((state.Is(CellState::kForMovers) && !has_movers) ||
        regions.ComeWithin(box.center, kSurveyRangeCells * box.size)) {
      CallForResurvey(state, cells.bounce[record], past[record], revision);
      if (has_new_mover && state.points > 0 && !state.Is(CellState::kForMovers)) {
        NoteLag(past[record]);
      }
    }
  }

 private:
  // In widths of the cell, from its centre. Smaller leaves walls that are gone; larger repeats
  // surveys that can't have changed.
  static constexpr float kSurveyRangeCells = 2;
};

// What a cell measured while changes kept coming trails them a little, and so does the bounced
// light that its paths ended in. Once they have stopped, none of that counts towards settling.
REMORA_FN void DropLag(const Settings& settings, const CellTable& cells, const CellLight& light,
                       uint32_t record, uint32_t revision) {
  CellPast& past = light.past[record];
  past.may_lag = false;
  past.changes_awake = 0;
  past.DropTrend();
  Forget(settings, cells, light, record, {kWholeTurnover}, revision);
}

// For when all edits have paused.
struct EndStream {
  Settings settings;
  uint32_t revision;
  // Writes:
  CellTable cells;
  CellLight light;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    light.past[record].DropTrend();
    if (light.past[record].may_lag) DropLag(settings, cells, light, record, revision);
  }
};

// Ends a comparison. Each cell adds up its changes, and forgets once they are worth acting on.
struct OutdateCells {
  Settings settings;
  const CellPoint* points;
  uint32_t sweep;
  bool everything;     // There was no comparison, and all light is taken to have changed.
  bool is_news;        // The edits are not part of a stream, whose next checks would add to these.
  bool is_in_stream;   // A stream of other edits is changing light somewhere.
  bool is_sun_moving;  // A directional light or the sky has just changed.
  uint32_t revision;   // The last before the change.
  float seconds;       // From the one compared state to the other.
  // Writes:
  CheckPools pools;  // The links of cells that are newer than the comparison.
  CellTable cells;
  CellLight light;
  GuidesView guides;  // What they have to forget.
  CheckCounters* counters;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    const bool has_light = light.shown[record].paths > 0 || state.Is(CellState::kPublished);
    if (state.Is(CellState::kForMovers)) return FollowMover(record);
    const bool differs = everything || counters->differing != 0;
    if (differs && state.Is(CellState::kDormant)) {  // What covered it may have moved on.
      state.Clear(CellState::kDormant);
      state.paths = 0;
    }
    if (!has_light) {
      if (differs && light.submitted != nullptr) light.submitted[record] = {};
      return;
    }
    // One that had no checks may start over for a change in another room, which is no sign of lag.
    const bool was_checked = !everything && pools.checks[record].is_linked;
    const Change change = AddUp(record);
    CellPast& past = light.past[record];
    if (is_sun_moving && was_checked) {
      FollowPool(past, pools.Top(record), seconds);
    } else {
      past.pooled = {};
    }
    bool lags = false;
    if (change.turnover >= kTurnoverToAct || change.drift_size() >= kDriftToAct) {
      // Single edits make no cell restless, however many come before it sleeps.
      if ((is_news || everything) && !is_in_stream) past.changes_awake = 0;
      const bool is_large = Act(record, change);
      lags = was_checked && (past.is_restless() || (is_large && !is_news));
    }
    if (lags || fabsf(past.trend()) > kTrendToLag) {
      // It may not have acted, and the end of the stream must reach it all the same.
      if (!past.may_lag) AtomicStore(counters->forgotten, 1u);
      NoteLag(past);
    } else if (past.may_lag && ++past.quiet_comparisons >= kComparisonsToCalmDown) {
      DropLag(settings, cells, light, record, revision);
      AtomicStore(counters->forgotten, 1u);
    }
  }

 private:
  // Smaller wakes cells for changes within their error; larger lets settled light be further off.
  static constexpr float kTurnoverToAct = 0.02f;
  static constexpr float kDriftToAct = 0.007f;
  // Its own stream of changes has ended after this many comparisons that add no lag. Fewer start
  // over in every lull; more leave the lag for longer.
  static constexpr uint32_t kComparisonsToCalmDown = 16;
  // From this turnover on, a single edit is taken to have changed what the checks missed as well.
  // Smaller wakes all that can see a small move; larger leaves light behind a door that shuts.
  static constexpr float kTurnoverToBeReached = 0.001f;
  // The turnover at each comparison of a cell that a mover is in, whose surface moves under it.
  // Smaller, the mover's light lags; larger, it shimmers.
  static constexpr float kMoverTurnover = 0.15f;
  // A cell that no mover has been seen in for this many comparisons is withdrawn. Fewer send the
  // cells on a short round again and again; more greet the next mover with old light.
  static constexpr uint32_t kComparisonsToRetire = 120;
  // A guide learns anew after this turnover. Smaller makes it noisy; larger, it aims at light that
  // has gone.
  static constexpr float kTurnoverToRelearn = 0.8f;
  // From this trend on, a cell starts over once the stream has ended for it, as it was sent with a
  // lead. Smaller repeats work; larger lets that lead settle.
  static constexpr float kTrendToLag = 0.02f;
  // Darker light counts as this, so that a change to none is finite.
  static constexpr float kLeastLux = 1e-9f;

  // The cell's changes since it last acted on them.
  [[nodiscard]] REMORA_FN Change AddUp(uint32_t record) const {
    const CellState& state = cells.state[record];
    CellPast& past = light.past[record];
    if (everything) return {kWholeTurnover};
    const bool was_linked = pools.checks[record].is_linked;
    // A saved cell has no point to check from until it is surveyed.
    if (!was_linked && state.Is(CellState::kRestored)) return {kWholeTurnover};
    if (!was_linked && state.points > 0) pools.Link(cells, points, record);
    const CheckSums mean = pools.Mean(record);
    if (mean.count() > 0) {
      const float known = fmaxf(mean.light(), kLeastLux);
      const float turnover = pools.Turnover(record, mean, kChangeBounces) / known;
      past.turnover += turnover;
      if (is_news && turnover > kTurnoverToBeReached) past.turnover += Unchecked(record);
      past.balance += mean.balance() / known;
      const vec3 drift = vec3(mean.drift_turnover) / known;
      past.drift += drift;
      UpdateRate(past.drift_per_s, RemoraLuminance(drift));
      UpdateRate(past.turnover_per_s, turnover);
    } else if (!was_linked && counters->differing != 0 && !state.Is(CellState::kForMovers)) {
      past.turnover += kWholeTurnover;
    }
    return {past.turnover, past.drift, fabsf(past.balance)};
  }

  // Takes this comparison's change into a moving mean. A single edit has no rate.
  REMORA_FN void UpdateRate(float& per_s, float change) const {
    per_s += (clamp(change, -1.0f, 1.0f) - per_s * seconds) / fmaxf(seconds, kTrendSeconds);
    if (is_news) per_s = 0;
  }

  // The share of a cell's light that its checks are likely to have missed altogether. Where one
  // path in n finds the light, a path's relative variance is about n.
  [[nodiscard]] REMORA_FN float Unchecked(uint32_t record) const {
    const Estimate& shown = light.shown[record];
    const float spread =
        shown.variance * shown.paths / Square(fmaxf(RemoraLuminance(shown.color), kLeastLux));
    return fminf(spread / pools.Top(record).sums.count(), kWholeTurnover);
  }

  // True if the change was more than a slight one.
  REMORA_FN bool Act(uint32_t record, Change change) const {  // NOLINT(modernize-use-nodiscard)
    light.past[record].turnover = light.past[record].balance = 0;
    light.past[record].drift = vec3(0);
    const bool was_lit = cells.bounce[record].is_lit;
    const bool is_large = Forget(settings, cells, light, record, change, revision);
    // Cells that only bounce light are noisy, and a few of them act on any edit.
    if (is_large && cells.state[record].IsWantedIn(sweep)) AtomicAdd(counters->changed, 1u);
    if (was_lit && !cells.bounce[record].is_lit) AtomicAdd(counters->unlit, 1u);
    AtomicStore(counters->forgotten, 1u);
    GuideTraining& training = guides.training[guides.IndexOf(cells.state[record].key)];
    const bool is_abrupt =
        !light.past[record].is_restless() && change.turnover >= kTurnoverToRelearn;
    AtomicMax(training.change, is_abrupt ? GuideTraining::kAbrupt : GuideTraining::kSlight);
    return is_large;
  }

  // Where no mover is, the cell only grows less sure, for the next one that comes.
  REMORA_FN void FollowMover(uint32_t record) const {
    CellState& state = cells.state[record];
    CellPast& past = light.past[record];
    const bool was_seen = (state.rank & kOnMoverBit) != 0;
    state.rank &= ~kOnMoverBit;
    past.pooled = {};
    past.quiet_comparisons = was_seen ? 0 : past.quiet_comparisons + 1;
    const Change change = AddUp(record);
    Act(record, {fmaxf(change.turnover, kMoverTurnover), change.drift, change.balance});
    if (state.Is(CellState::kSurveyed) && !state.IsWantedIn(sweep)) state.Sleep();
    if (past.quiet_comparisons == kComparisonsToRetire) {
      CallForResurvey(state, cells.bounce[record], past, revision);
    }
  }
};

// A guide keeps its aim until new paths correct it.
struct OutdateGuides {
  // Writes:
  GuidesView guides;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return guides.guides.size; }

  REMORA_FN void Run(uint32_t index) const {
    GuideTraining& training = guides.training[index];
    const uint32_t change = training.change;
    training.change = 0;
    if (change == 0 || (change == GuideTraining::kSlight && ++training.changes < kChangesToAge)) {
      return;
    }
    const float kept = change == GuideTraining::kAbrupt ? 0 : kShareKept;
    for (float& energy : guides.guides[index].energy) energy *= kept;
    training = {static_cast<uint32_t>(static_cast<float>(training.paths) * kept), 0, 0, 0};
  }

 private:
  // After this many slight changes, a guide keeps this share of its training and is fitted again.
  // Sooner makes it noisy and takes time from the paths; later, it aims where the light was.
  static constexpr uint32_t kChangesToAge = 6;
  static constexpr float kShareKept = 0.5f;
};

}  // namespace remora
