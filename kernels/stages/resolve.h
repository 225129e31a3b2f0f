// The stage that turns samples into light, and light into changes for clients.
#pragma once

#include "kernels/cache/estimate.h"
#include "kernels/stages/smooth.h"
#include "kernels/stages/stage.h"

namespace remora {

struct Resolve {
  Settings settings;
  CellSurfaces surfaces;
  // Writes:
  CellTable cells;  // Their variance and flags, and the light that paths end in.
  CellLight light;
  Stream<KeyedCell> changes;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return *cells.records; }

  REMORA_FN void Run(uint32_t record) const {
    CellState& state = cells.state[record];
    if (state.touched == 0) return;
    state.touched = 0;

    light.history[record].Add(light.fresh[record]);
    light.fresh[record] = {};
    if (light.history[record].count() > 0) TakeInPaths(record);
    Estimate shown = light.shown[record];
    if (light.submitted != nullptr) {
      const Estimate submitted = Mean(light.submitted[record]);
      shown = settings.trace ? AddSubmitted(shown, submitted) : submitted;
    }
    if (shown.paths == 0 || !state.is_for_clients()) return;
    if (!Publish(record, shown)) {
      state.touched = 1;
    } else if (HasCaughtUp(state)) {
      state.flags &= ~CellState::kStale;
    }
  }

 private:
  // A cell has caught up with an edit after this many paths, or at this relative error. Looser
  // reports an edit as lit while old light still shows; stricter reports it long after it looks
  // done.
  static constexpr uint32_t kPathsToCatchUp = 2048;
  static constexpr float kErrorToCatchUp = 0.06f;

  // A cell is sent again once it has moved by this many standard errors, and by this share of its
  // light. Smaller spends bytes on noise; larger leaves clients with light that is visibly off.
  static constexpr float kSigmasToPublish = 2;
  static constexpr float kShareToPublish = 0.015f;

  // A cell is uneven if the variance among its points exceeds this many times their noise, plus
  // this share of its light, squared. Smaller makes paths longer; larger leaks light round corners.
  static constexpr float kUnevenNoiseFactor = 2;
  static constexpr float kUnevenShare = 0.4f;

  // Sharing hides detail within a cell's own noise, so a cell sleeps only when its own variance is
  // within this factor of the goal. Smaller costs paths; larger leaves settled light blurred.
  static constexpr float kMostGainFromSharing = 2;
  // A prior counts as agreed with if it is worth this many times the new paths, with them. Smaller
  // keeps one that barely counts through the next slight edit; larger drops one that still helps.
  static constexpr float kLeastGainFromPrior = 1.01f;

  REMORA_FN void TakeInPaths(uint32_t record) const {
    CellState& state = cells.state[record];
    const Estimate own = Mean(light.history[record]);
    const auto read = [&](uint32_t other) { return light.row[other]; };
    const Estimate shared =
        settings.plain ? read(record) : Smooth(cells, surfaces.middle, record, 2, read);
    const Estimate shown = light.shown[record] = Reconcile(light.prior[record], shared);
    state.flags &= ~CellState::kAgreesWithPrior;
    if (shown.paths > kLeastGainFromPrior * shared.paths)
      state.flags |= CellState::kAgreesWithPrior;

    const bool is_restored = state.Is(CellState::kRestored);
    state.variance =
        is_restored ? RelativeVariance(shown)
                    : fmaxf(RelativeVariance(shared), RelativeVariance(own) / kMostGainFromSharing);
    CellBounce& bounce = cells.bounce[record];
    bounce.irradiance = min(is_restored ? shown.color : own.color, kRemoraMaxLux);
    bounce.is_lit = true;
    bounce.is_uneven = IsUneven(record, own);
  }

  // Whether the cell's points differ by more than their noise explains.
  [[nodiscard]] REMORA_FN bool IsUneven(uint32_t record, const Estimate& own) const {
    const CellState& state = cells.state[record];
    if (RemoraKeyLevel(SplitKey(state.key)) < kBounceLevel) return false;
    const float points = state.points;
    const float mean = RemoraLuminance(own.color);
    float spread = 0;
    for (uint32_t i = 0; i < state.points; ++i) {
      const float sum = light.at_points[record * kPointsPerCell + i];
      spread += Square(sum * points / own.paths - mean) / points;
    }
    return spread > kUnevenNoiseFactor * points * own.variance + Square(kUnevenShare * mean);
  }

  [[nodiscard]] REMORA_FN bool HasCaughtUp(const CellState& state) const {
    return !settings.trace || state.paths >= kPathsToCatchUp ||
           state.variance <= fmaxf(Square(kErrorToCatchUp), settings.settled_variance);
  }

  [[nodiscard]] REMORA_FN uint32_t Confidence(const CellState& state, float variance) const {
    if (variance <= settings.settled_variance || settings.IsExhausted(state)) return kRemoraSettled;
    return static_cast<uint32_t>(clamp(-0.5f * log2f(variance), 0.0f, kRemoraSettled - 1.0f));
  }

  [[nodiscard]] REMORA_FN vec3 MeanNormal(uint32_t record) const {
    const CellState& state = cells.state[record];
    vec3 sum(0);
    if (RemoraKeyFacing(SplitKey(state.key)) == kRemoraAir) return sum;
    for (uint32_t i = 0; i < state.points; ++i)
      sum += surfaces.points[record * kPointsPerCell + i].normal();
    return sum / fmaxf(state.points, 1);
  }

  // The slope is rounded as the stream would, and L0 then gives the cell's own normal the
  // irradiance that was measured.
  REMORA_FN static uvec3 Fit(const Estimate& estimate, vec3 normal, int facing) {
    const float luminance = fmaxf(RemoraLuminance(estimate.color), 1e-20f);
    const float base =
        luminance - clamp(dot(estimate.slope, normal), -luminance / 2, luminance / 2);
    const vec3 slope = glm::round(estimate.slope / base * SlopeSteps(facing)) / SlopeSteps(facing);
    const vec3 color = estimate.color / clamp(1 + dot(slope, normal), 0.5f, 2.5f);
    return RemoraPackLight(color, slope * RemoraLuminance(color));
  }

  // Tells clients of the cell, unless what they hold is within its noise. False if there is no
  // room.
  [[nodiscard]] REMORA_FN bool Publish(uint32_t record, const Estimate& estimate) const {
    CellState& state = cells.state[record];
    const float variance = RelativeVariance(estimate);
    const uint32_t confidence = Confidence(state, variance);

    const vec3 normal = MeanNormal(record);
    const CellBounce& bounce = cells.bounce[record];
    const bool has_next = bounce.has_next_part;
    const RemoraCell cell =
        RemoraMakeCell(Fit(estimate, normal, RemoraKeyFacing(SplitKey(state.key))), bounce.walls,
                       kRemoraPresent | confidence | (has_next ? kRemoraNextPart : 0));

    if (state.Is(CellState::kPublished)) {
      const RemoraCell& held = light.published[record];
      const uint32_t held_flags = RemoraFlags(held);
      const float moved = MaxComponent(abs(estimate.color - RemoraEvaluate(held.light, normal)));
      const bool is_significant =
          moved > fmaxf(kSigmasToPublish * sqrtf(variance), kShareToPublish) *
                      MaxComponent(estimate.color) ||
          confidence > (held_flags & kRemoraConfidenceMask) ||
          has_next != ((held_flags & kRemoraNextPart) != 0) ||
          (held.walls & kRemoraWallMask) != bounce.walls;
      if (!is_significant) return true;
    }
    if (changes.Push({state.key, cell}) == kNone) return false;
    light.published[record] = cell;
    state.flags |= CellState::kPublished;
    return true;
  }
};

}  // namespace remora
