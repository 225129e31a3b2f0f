// How cells keep up with a sun that moves.
//
// Patches of sunlight then shrink and grow, which checks see only as turnover. One cell's paths are
// too noisy to tell which way its light goes before it has trailed by several per cent. But the
// cells of a pool go much the same way, and together they have the paths. So each cell moves on at
// the rate at which its pool has grown, and by some of what the pool's new paths say is missing.
#pragma once

#include "kernels/cache/records.h"

namespace remora {

// A rate is the mean of about this long. Shorter is noisy, and exaggerates a flicker; longer
// overshoots once the light has turned.
inline constexpr float kTrendSeconds = 0.5f;
// Light moves on by this share of its pool's growth, which that adds to in turn. Smaller trails; at
// 1, a growth that no paths bear out would never fade.
inline constexpr float kShareOfGrowth = 0.9f;
// A pool counts as having this many more cells that stand still, and as growing by this share in a
// second at most. With fewer, a lone cell follows its own noise; more, or a lower limit, trail.
inline constexpr float kStillCells = 2;
inline constexpr float kMostGrowthPerS = 1;
// One cell's growth in a comparison counts as this at most. Smaller trails where comparisons are
// slow; larger lets a cell that starts over move its pool.
inline constexpr float kMostGrowth = 0.25f;

// Light takes in the first share of its pool's innovation in a second, and the second at most in
// one comparison. More makes whole pools flicker; with less they overshoot when their light turns.
inline constexpr float kGainPerS = 4;
inline constexpr float kMostGain = 0.5f;
// A pool's innovation counts by half at this many paths. Fewer let the noise of a small pool move
// its cells; more leave those trailing.
inline constexpr float kPathsToBelieve = 500;
// One cell's innovation counts as this at most. Smaller darkens light that few paths find; larger
// lets one bright path flash a whole pool.
inline constexpr float kMostInnovation = 8;

// Call it before the prior is replaced.
REMORA_FN void NoteInnovation(PoolTrend& trend, const Estimate& prior, const PathCounts& counts) {
  const float expected = RemoraLuminance(prior.color);
  if (!(prior.paths > 0 && expected > 0)) return;
  const float share = fminf(counts.fresh_luminance / expected - 1, kMostInnovation);
  trend.innovation = {counts.fresh * share, counts.fresh};
}

// Tells a cell's coarsest pool what has happened to its light since the last comparison.
REMORA_FN void TellPool(CellPast& past, const Estimate& shown, CellCheck& pool) {
  PoolTrend& trend = past.pooled;
  const float lux = RemoraLuminance(shown.color);
  if (past.has_changed() && trend.lux > 0 && lux != trend.lux) {
    const float growth = 2 * (lux - trend.lux) / (lux + trend.lux);
    AtomicAdd(pool.growth, clamp(growth, -kMostGrowth, float{kMostGrowth}));
  }
  if (trend.innovation.paths > 0) {
    AtomicAdd(pool.innovation.sum, trend.innovation.sum);
    AtomicAdd(pool.innovation.paths, trend.innovation.paths);
  }
  trend.lux = lux;
  trend.innovation = {};
}

// Works out how far a cell's light is to move on, after a comparison that spans `seconds`.
REMORA_FN void FollowPool(CellPast& past, const CellCheck& pool, float seconds) {
  PoolTrend& trend = past.pooled;
  // The checks bound the change, so light that they found none in stays as it is.
  const float most_per_s = past.turnover_per_s + fabsf(past.drift_per_s);
  const float growth = clamp(pool.growth / (static_cast<float>(pool.members) + kStillCells),
                             -kMostGrowthPerS * seconds, kMostGrowthPerS * seconds);
  trend.growth_per_s += (growth - trend.growth_per_s * seconds) / fmaxf(seconds, kTrendSeconds);
  trend.growth_per_s = clamp(trend.growth_per_s, -most_per_s, most_per_s);
  // Drift says the same with less noise, and the prior moves by it already.
  if (!past.is_drifting()) trend.pending += kShareOfGrowth * trend.growth_per_s * seconds;

  const float innovation = pool.innovation.sum / (pool.innovation.paths + kPathsToBelieve);
  trend.pending += clamp(innovation * fminf(kGainPerS * seconds, kMostGain), -most_per_s * seconds,
                         most_per_s * seconds);
}

}  // namespace remora
