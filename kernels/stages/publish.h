// When a cell's light is worth sending, and in what form.
#pragma once

#include "kernels/cache/cache.h"
#include "kernels/cache/estimate.h"
#include "kernels/stages/stage.h"

namespace remora {

struct CellPublisher {
  const Settings& settings;
  const CellSurfaces& surfaces;
  // Writes:
  const CellTable& cells;  // Which are published.
  const CellLight& light;  // What clients hold.
  const Stream<KeyedCell>& changes;

  // Tells clients of the cell and its tint, unless what they hold is within the noise. False if
  // there is no room.
  [[nodiscard]] REMORA_FN bool Publish(uint32_t record, const Estimate& measured,
                                       bool keeps_changing) const {
    return PublishLight(record, measured, keeps_changing) &&
           (!IsAirKey(cells.state[record].key) || PublishTint(record, measured, keeps_changing));
  }

 private:
  [[nodiscard]] REMORA_FN bool PublishLight(uint32_t record, const Estimate& measured,
                                            bool keeps_changing) const {
    CellState& state = cells.state[record];
    const float trend = light.past != nullptr ? light.past[record].trend() : 0;
    const Estimate estimate = Lead(measured, trend * kDeliverySeconds, kMostLead);
    const float variance = RelativeVariance(estimate);
    uint32_t confidence = Confidence(variance);
    if (MaxComponent(estimate.color) == 0 && settings.trace) confidence = ConfidenceOfBlack(state);

    const vec3 normal = surfaces.MeanNormal(record, state);
    const CellBounce& bounce = cells.bounce[record];
    const bool has_next = bounce.has_next_part;
    const bool has_finer = state.Is(CellState::kFiner);
    const int facing = RemoraKeyFacing(SplitKey(state.key));
    uvec3 fitted = Fit(estimate, normal, facing);

    if (state.Is(CellState::kPublished)) {
      const RemoraCell& held = light.published[record];
      const uint32_t held_flags = RemoraFlags(held);
      const float moved = MaxComponent(abs(estimate.color - RemoraEvaluate(held.light, normal)));
      const bool is_restless = keeps_changing && confidence < kRemoraSettled &&
                               !settings.IsAsleep(state, kFallbackTolerance);
      const float tolerance =
          is_restless ? RestlessTolerance(state, variance) : CalmTolerance(state, variance);
      // Under a stream of changes, confidence rises and falls without any news.
      const bool is_significant =
          moved > tolerance * MaxComponent(estimate.color) ||
          // In the air, light can come from another side and keep its mean.
          (facing == kRemoraAir && HasTurned(held.light, fitted, tolerance)) ||
          (confidence > (held_flags & kRemoraConfidenceMask) && !is_restless) ||
          (has_finer && (held_flags & kRemoraFiner) == 0) ||
          has_next != ((held_flags & kRemoraNextPart) != 0) ||
          (held.walls & kRemoraWallMask) != bounce.walls;
      if (!is_significant) return true;
      if (trend != 0) {
        const float most = fminf(kLeadPerTolerance * tolerance, kMostLead);
        fitted = Fit(Lead(estimate, trend * kLongestLeadSeconds, most), normal, facing);
      }
      if (is_restless) {
        // It is off by half of that on average, and the stream spends fewer bits on less
        // confidence.
        confidence = min(confidence, static_cast<uint32_t>(-log2f(fminf(tolerance, 1) / 2)));
        fitted = KeepShape(held.light, fitted, normal, tolerance);
      }
    }
    const RemoraCell cell =
        RemoraMakeCell(fitted, bounce.walls,
                       kRemoraPresent | confidence | (has_next ? kRemoraNextPart : 0) |
                           (has_finer ? kRemoraFiner : 0));
    if (changes.Push({state.key, cell}) == kNone) return false;
    light.published[record] = cell;
    state.Set(CellState::kPublished);
    return true;
  }

  [[nodiscard]] REMORA_FN bool PublishTint(uint32_t record, const Estimate& measured,
                                           bool keeps_changing) const {
    CellState& state = cells.state[record];
    CellTint& tint = light.tints[record];
    if (!state.Is(CellState::kTinted)) tint.Hold(RemoraNoCell());
    const float variance = RelativeVariance(measured);
    const bool is_restless = keeps_changing && !settings.IsAsleep(state, kFallbackTolerance);
    const float tolerance = is_restless ? RestlessTolerance(state, variance) + kSlopeSlack
                                        : kSigmasToPublish * sqrtf(variance);
    if (tint.Moved() <= fmaxf(tolerance, kLeastTintSteps / kRemoraTintSteps)) return true;
    const RemoraCell cell = tint.ToCell();
    if (changes.Push({TintKeyOf(state.key), cell}) == kNone) return false;
    tint.Hold(cell);
    state.Set(CellState::kTinted);
    return true;
  }

  // A cell is sent again once it has moved by this many standard errors, and by this share of its
  // light. Smaller spends bytes on noise; larger leaves clients with light that is visibly off.
  static constexpr float kSigmasToPublish = 2;
  static constexpr float kShareToPublish = 0.015f;
  // While its error is above the first figure, a cell that fills the picture need move only by the
  // second number of standard errors. Smaller spends bytes on light that will soon be replaced;
  // larger leaves a new view noisier than the server's.
  static constexpr float kErrorToHurry = 0.02f;
  static constexpr float kSigmasInHurry = 1;

  // A restless cell is sent again once it has moved by the first share of its light if it fills the
  // picture, and by the second if it is hardly seen. In any case it must move by this many standard
  // errors. Smaller fills the stream, which delays all cells; larger shows as steps and as lag.
  static constexpr float kRestlessShare = 0.035f;
  static constexpr float kMostRestlessShare = 0.4f;
  static constexpr float kRestlessSigmas = 0.75f;
  // The doublings of that share for each step of importance. Smaller spends the bytes behind the
  // viewer; larger leaves old light on small things.
  static constexpr float kDoublingsPerStep = 1.3f;
  // The slope, over the luminance, by which it may be off as well: a little over one step. Smaller
  // sends noise; larger shades curved surfaces by old light.
  static constexpr float kSlopeSlack = 0.15f;
  // A tint is sent once it is off by this many steps. Smaller sends it back and forth between two;
  // larger leaves faint colours without a direction.
  static constexpr float kLeastTintSteps = 0.75f;

  // Light that drifts is sent as it will be when it arrives, about this much later. Shorter,
  // clients trail a sunset; longer, they overshoot when it stops.
  static constexpr float kDeliverySeconds = 0.15f;
  // It leads by this share of its tolerance more, so that it is right about halfway to the next
  // time, which the stream delays too. Smaller trails; from 1 on, it is due again at once.
  static constexpr float kLeadPerTolerance = 0.8f;
  // That lead is this long at most. Shorter sends slow drift more often; longer turns a noisy trend
  // into error.
  static constexpr float kLongestLeadSeconds = 2;
  // Either lead is this share at most. Smaller trails the fastest changes; larger flashes at them.
  static constexpr float kMostLead = 0.3f;

  REMORA_FN static Estimate Lead(const Estimate& estimate, float share, float most) {
    return Scaled(estimate, vec3(1 + clamp(share, -most, most)));
  }

  [[nodiscard]] REMORA_FN uint32_t Confidence(float variance) const {
    if (variance <= settings.settled_variance) return kRemoraSettled;
    return static_cast<uint32_t>(clamp(-0.5f * log2f(variance), 0.0f, kRemoraSettled - 1.0f));
  }

  // Black has no relative error, and paths that found nothing may have missed a small opening.
  REMORA_FN static uint32_t ConfidenceOfBlack(const CellState& state) {
    return min(static_cast<uint32_t>(HighestBit(state.paths | 1)) / 2, uint32_t{kRemoraSettled});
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

  // The new brightness, with the hue and the slope that clients hold unless those are too far off.
  // Their noise would take more bytes than the brightness does.
  REMORA_FN static uvec3 KeepShape(uvec3 held, uvec3 fitted, vec3 normal, float tolerance) {
    const vec3 old_color = RemoraLightColor(held);
    const vec3 new_color = RemoraLightColor(fitted);
    const float old_light = RemoraLuminance(old_color);
    const float new_light = RemoraLuminance(new_color);
    if (!(old_light > 0 && new_light > 0)) return fitted;
    const vec3 old_hue = old_color / old_light;
    const vec3 new_hue = new_color / new_light;
    const vec3 old_slope = RemoraLightSlope(held) / old_light;
    const vec3 new_slope = RemoraLightSlope(fitted) / new_light;
    const vec3 hue = MaxComponent(abs(new_hue - old_hue)) < tolerance ? old_hue : new_hue;
    const vec3 slope = HasTurned(held, fitted, tolerance) ? new_slope : old_slope;
    const float light = new_light * clamp(1 + dot(new_slope, normal), 0.5f, 2.5f) /
                        clamp(1 + dot(slope, normal), 0.5f, 2.5f);
    return RemoraPackLight(hue * light, slope * light);
  }

  REMORA_FN static bool HasTurned(uvec3 held, uvec3 fitted, float tolerance) {
    const auto shape = [](uvec3 light) {
      return RemoraLightSlope(light) / fmaxf(RemoraLuminance(RemoraLightColor(light)), 1e-20f);
    };
    return MaxComponent(abs(shape(fitted) - shape(held))) >= kSlopeSlack + tolerance;
  }

  REMORA_FN static float CalmTolerance(const CellState& state, float variance) {
    const bool hurries = FillsPicture(UnpackRank(state.rank)) && variance > Square(kErrorToHurry);
    return fmaxf((hurries ? kSigmasInHurry : kSigmasToPublish) * sqrtf(variance), kShareToPublish);
  }

  // The stream can't carry all changes, so its bytes go to the cells that fill the picture.
  [[nodiscard]] REMORA_FN float RestlessTolerance(const CellState& state, float variance) const {
    const auto steps = static_cast<float>(kTopImportance - UnpackRank(state.rank).importance);
    return fmaxf(fminf(kRestlessShare * exp2f(kDoublingsPerStep * steps), kMostRestlessShare),
                 kRestlessSigmas * sqrtf(variance));
  }
};

}  // namespace remora
