#include "server/stream/priority.h"

#include <algorithm>

namespace remora {
namespace {

// A change of 10% in view waits this long for others to join it, and one of 3% ten times as long.
constexpr float kWaitForTenPerCentMs = 70;
// However small, a change waits no longer than this. Shorter sends every brick again and again
// while the world converges; longer leaves old light for a client that comes back.
constexpr float kLongestWaitMs = 12000;
// At full haste, a change in plain view waits this many times less. Larger runs through the
// client's burst of bytes before the light is good; smaller trails the world while it is quickest.
constexpr float kHasteFactor = 60;
// Missing bricks that are not shown, and beyond this remoteness, wait this long while their parents
// stand in.
constexpr float kFinestRemoteness = 0.5f;
constexpr float kWaitBehindMs = 800;
// Missing detail waits this long. Shorter, it is sent while it is noisier than the cells that it
// stands in for, and then again; longer, a view is slow to sharpen.
constexpr float kWaitForDetailMs = 800;
// A brick went stale on average half a message interval before it was found so.
constexpr float kUnseenAgeMs = 15;

// Any other missing brick is due at once, with one of these priorities over its remoteness. Lower,
// changes to bricks that the client has push ahead of holes; higher, a walker's changes starve.
constexpr float kMissPriorityAhead = 50;
constexpr float kMissPriorityBehind = 15;
// Added to the remoteness. Smaller, the nearest bricks outrank all else; larger, order is lost.
constexpr float kMissRemotenessBias = 0.1f;
// A miss gains its first priority again in this time. Longer, far bricks starve on a slow link;
// shorter, misses go by age and not by distance.
constexpr float kMissAgingMs = 200;

// Larger weights spend bytes on what nobody sees; smaller ones leave old light for when the player
// turns.
constexpr float kUnwantedWeight = 0.01f;
constexpr float kBehindWeight = 0.05f;
// Within this remoteness the next finer level is read instead, if there is one.
constexpr float kCoveredRemoteness = 0.25f;
constexpr float kCoveredWeight = 0.4f;
// Detail stands in for light that has converged already.
constexpr float kDetailWeight = 0.1f;

// For a view that moves on, refinement counts as this share of its size. Larger sends each cell
// more often on its way past; smaller shows noise and coarse edges for longer.
constexpr float kPassingRefinementWeight = 0.15f;

}  // namespace

Need NeedOf(BrickId id, float remoteness, const Demand& demand, bool is_detail) {
  if (is_detail) return {remoteness, kDetailWeight, true, false, true};
  if (remoteness > 1) return {remoteness, kUnwantedWeight};
  const Demand::Use use = demand.UseOf(id);
  const bool covered = remoteness < kCoveredRemoteness && BrickLevel(id) > 0;
  const float weight = std::max(use.share_ahead * use.share_ahead, kBehindWeight);
  return {remoteness, weight * (covered ? kCoveredWeight : 1.0f), use.share_ahead > 0,
          use.is_passing};
}

float PriorityOfMiss(const Need& need, uint32_t age_ms) {
  const auto age = static_cast<float>(age_ms);
  if (need.is_detail) return age / kWaitForDetailMs;
  if (!need.is_shown && need.remoteness > kFinestRemoteness && age < kWaitBehindMs) {
    return age / kWaitBehindMs;
  }
  // A miss is worse than any error. The near and the coarse, which others fall back on, go first.
  const float priority = need.is_shown ? kMissPriorityAhead : kMissPriorityBehind;
  return (1 + priority / (kMissRemotenessBias + need.remoteness)) * (1 + age / kMissAgingMs);
}

float PriorityOfChange(const Need& need, Staleness staleness, uint32_t age_ms, Pace pace) {
  const float weight = need.is_passing ? std::max(kPassingRefinementWeight, pace.haste) : 1;
  const float change =
      std::min(staleness.news * (pace.is_calm ? weight : 1) + staleness.refinement * weight, 1.0f);
  // The squared error on the screen, in units of that of a 10% change in plain view.
  float error = 100 * change * change * need.weight;
  if (need.is_shown) error *= 1 + pace.haste * need.weight * need.weight * (kHasteFactor - 1);
  return (static_cast<float>(age_ms) + kUnseenAgeMs) *
         (error * (1 / kWaitForTenPerCentMs) + 1 / kLongestWaitMs);
}

}  // namespace remora
