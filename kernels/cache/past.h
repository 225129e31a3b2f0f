// How a cell forgets the light that an edit has changed.
//
// It is a Kalman filter whose process noise is measured. At a change, all that the cell knows
// becomes its prior, which is made less certain by the size of the change. In a stream of edits it
// also moves by the drift that the checks measured. Resolve then weighs the prior against the paths
// that follow, and drops it if they contradict it.
#pragma once

#include "kernels/cache/cache.h"
#include "kernels/cache/estimate.h"
#include "kernels/cache/pool_trend.h"
#include "kernels/stages/stage.h"

namespace remora {

// What edits did to a cell's light, in shares of that light.
struct Change {
  // The light of paths that now go another way, or find another source. Gains and losses may
  // cancel, so it bounds the change.
  float turnover;
  // The net change along paths that only grew a little brighter or darker.
  vec3 drift{0};
  // What is left of the turnover once gains and losses have cancelled.
  float balance = 0;

  [[nodiscard]] REMORA_FN float drift_size() const { return MaxComponent(abs(drift)); }
};
inline constexpr float kWholeTurnover = 1;

// The relative variance that a prior gains for each unit of turnover. Smaller, light lags behind
// what moves; larger, it shimmers.
inline constexpr float kVariancePerTurnover = 2e-3f;
// A prior's error grows by this many times the drift, and the lag, as the next step is likely to go
// the same way. Smaller, light trails; larger, it is noisy.
inline constexpr float kErrorPerDrift = 2;
inline constexpr float kErrorPerLag = 2;
// Light that has a trend takes on its drift, up to this much at a time. Smaller trails a fast
// change; larger lets one bright check throw it off.
inline constexpr float kMostDriftToFollow = 0.25f;
// Its error then grows by only this many times the drift. Smaller, noise in the drift stays;
// larger, the light is noisy.
inline constexpr float kErrorPerFollowedDrift = 1;
// After this turnover, no earlier path counts towards settling. Smaller repeats work; larger lets
// cells settle on light that is partly old.
inline constexpr float kTurnoverToStartOver = 0.5f;
// Paths go on ending in a restless cell up to this turnover, which one bright check can fake.
// Smaller makes paths long while things move; larger lets old light bounce on.
inline constexpr float kTurnoverToPutOut = 4;

// The mean residual is taken over about this many changes, and counts as lag past this many
// standard errors. Smaller takes noise for lag; larger notices a trail later.
inline constexpr float kChangesPerResidual = 4;
inline constexpr float kSigmasOfLag = 2;

// A settled cell still counts as such while it keeps this share of its paths, of which this much
// drift takes the rest. Stricter, clients never settle near anything that moves; looser, they
// settle on old light.
inline constexpr float kShareToStaySettled = 0.6f;
inline constexpr float kDriftToStaySettled = 0.015f;

// After any change a cell traces this many paths to test its prior, and counts as having this many
// times the settled variance meanwhile. Smaller lets it sleep through a change that the checks
// underrated; larger takes paths from cells that are really noisy.
inline constexpr float kPathsToTestPrior = 256;
inline constexpr float kVarianceToWake = 8;

// A restless cell must stay awake, but needs paths no more urgently than the light that it shows is
// noisy. This is the least variance that it is given for that, absolute and in
// units of the settled variance. Smaller lets it sleep or count as caught up; larger gives the
// paths to whichever cells overrate their change.
inline constexpr float kVarianceOfDoubt = 0.004f;
inline constexpr float kDoubtTolerance = 32;

REMORA_FN float DoubtfulVariance(const Settings& settings) {
  return fmaxf(kVarianceOfDoubt, kDoubtTolerance * settings.settled_variance);
}

REMORA_FN float BoundUrgency(const Settings& settings, const Estimate& shown, float variance) {
  return fminf(variance, fmaxf(2 * RelativeVariance(shown), DoubtfulVariance(settings)));
}

// Call it before the cell becomes outdated. Its light is right up to `revision`.
REMORA_FN void NoteLastLit(const CellState& state, CellPast& past, uint32_t revision) {
  if (state.is_outdated() && static_cast<int32_t>(revision - past.lit_revision) >= 0) return;
  past.lit_revision = revision;
  past.paths_while_stale = 0;
}

// The relative error by which the filter has lately trailed the paths, beyond their noise.
REMORA_FN float UpdateLag(CellPast& past, const Estimate& shown, const PathCounts& counts) {
  constexpr float kKept = 1 - 1 / kChangesPerResidual;
  const float light = RemoraLuminance(shown.color);
  if (!(light > 0 && counts.fresh > 0)) return 0;
  past.residual = kKept * past.residual + counts.fresh * (counts.fresh_luminance / light - 1);
  past.residual_paths = kKept * past.residual_paths + counts.fresh;
  past.residual_variance = Square(kKept) * past.residual_variance +
                           counts.fresh * shown.paths * shown.variance / Square(light);
  return sqrtf(fmaxf(Square(past.residual) - Square(kSigmasOfLag) * past.residual_variance, 0)) /
         past.residual_paths;
}

// Marks a cell whose light clients can no longer rely on. One that edits keep overtaking counts as
// having caught up with the earlier ones once it has tested its prior.
REMORA_FN void MarkStale(CellState& state, CellPast& past, uint32_t revision) {
  if (!state.Is(CellState::kPublished)) return;
  if (static_cast<float>(past.paths_while_stale) >= kPathsToTestPrior)
    state.Clear(CellState::kStale);
  NoteLastLit(state, past, revision);
  state.Set(CellState::kStale);
}

// The cell starts to count its paths again, and paths stop ending in it until it has some.
REMORA_FN void ForgetPaths(const CellTable& cells, const CellLight& light, uint32_t record) {
  CellState& state = cells.state[record];
  state.Clear(CellState::kExhausted | CellState::kToppingUp | CellState::kRestored);
  state.paths = 0;
  state.variance = kUnknownVariance;
  cells.bounce[record].is_lit = false;
  light.history[record] = {};
  light.row[record] = {};
  for (uint32_t i = 0; i < kPointsPerCell; ++i) light.at_points[record * kPointsPerCell + i] = 0;
}

// The filter's prediction. Without it, light that keeps drifting one way is always behind.
REMORA_FN void FollowDrift(vec3 drift, Estimate& shown, CellBounce& bounce) {
  const vec3 factor = 1.0f + clamp(drift, -kMostDriftToFollow, float{kMostDriftToFollow});
  shown = Scaled(shown, factor);
  bounce.irradiance = min(bounce.irradiance * factor, kRemoraMaxLux);
}

// `revision` is the last one before the change. True if it was more than a slight one.
REMORA_FN bool Forget(const Settings& settings, const CellTable& cells, const CellLight& light,
                      uint32_t record, Change change, uint32_t revision) {
  CellState& state = cells.state[record];
  CellPast& past = light.past[record];
  PathCounts& counts = light.counts[record];
  const bool was_asleep = settings.IsAsleep(state, kFallbackTolerance);
  const float kept = fmaxf(1 - change.turnover / kTurnoverToStartOver, 0);
  // Among changes that keep coming, the balance is mostly noise, and the lag tells more.
  const float step = !was_asleep && past.is_restless() ? 0 : fminf(change.balance, 1);
  const float left = kept * (1 - (1 - kShareToStaySettled) * fmaxf(change.drift_size(), step) /
                                     kDriftToStaySettled);
  past.share_lost = 1 - left * (was_asleep ? 1 : 1 - past.share_lost);
  const bool is_slight = 1 - past.share_lost >= kShareToStaySettled;
  past.paths_while_stale += state.paths;
  past.changes_awake = was_asleep ? 1 : past.changes_awake + 1;
  if (!is_slight) {
    past.share_lost = 0;
    MarkStale(state, past, revision);
    state.Clear(CellState::kFiner | CellState::kRough);
    light.foci_tried[record] = 0;
    if (state.is_detail()) state.Set(CellState::kStale);
  }
  const bool stays_settled = is_slight && (was_asleep || state.Is(CellState::kToppingUp));
  state.Clear(CellState::kExhausted | CellState::kDormant | CellState::kRestored);
  state.SetIf(CellState::kToppingUp, stays_settled);
  if (!stays_settled) state.Set(CellState::kAwake);
  state.paths = 0;
  if (light.submitted != nullptr) light.submitted[record] = {};

  Estimate& shown = light.shown[record];
  if (shown.paths == 0) return !is_slight;
  const float lag = kErrorPerLag * UpdateLag(past, shown, counts);
  const float drift_error = (past.is_drifting() ? kErrorPerFollowedDrift : kErrorPerDrift) *
                            fminf(change.drift_size(), 1);
  if (past.is_restless()) NoteInnovation(past.pooled, light.prior[record], counts);
  const vec3 growth = (past.is_drifting() ? change.drift : vec3(0)) + past.pooled.pending;
  past.pooled.pending = 0;
  if (growth != vec3(0)) FollowDrift(growth, shown, cells.bounce[record]);
  shown = light.prior[record] =
      InflateVariance(shown, sqrtf(kVariancePerTurnover * fminf(change.turnover, kWholeTurnover) +
                                   Square(drift_error) + Square(step) + Square(lag)));
  // A step errs the same way in all cells, so what they kept of it would add up over the bounces.
  const float share = past.is_restless() ? kept : fmaxf(left, 0);
  const float valid = fminf(share * (counts.fresh + counts.trusted), shown.paths);
  counts = {valid, valid, 0, 0};
  light.history[record] = {};
  light.row[record] = {};
  for (uint32_t i = 0; i < kPointsPerCell; ++i) light.at_points[record * kPointsPerCell + i] = 0;

  state.variance = valid < 1 ? kUnknownVariance
                             : clamp(RelativeVariance(shown) * shown.paths / valid,
                                     kVarianceToWake * settings.settled_variance, kUnknownVariance);
  if (past.is_restless()) state.variance = BoundUrgency(settings, shown, state.variance);
  // Light that stays in use may be far too bright, if the checks underrated the change. Where
  // changes keep coming, the next one clears that away.
  if (!past.is_restless() || change.turnover > kTurnoverToPutOut)
    cells.bounce[record].is_lit = false;
  return !is_slight;
}

}  // namespace remora
