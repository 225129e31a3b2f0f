// From sums of samples to a cell's light and its error.
#pragma once

#include "kernels/cache/records.h"

namespace remora {

// n paths can miss one direction in n altogether, however bright it is. So a cell's relative error
// counts as this over n at least. Smaller, cells sleep before they have found a small bright light;
// larger, even light is traced for longer than it needs.
inline constexpr float kUnseenLightPaths = 6;

// After an edit, old light counts in full while the new differs by less than the first number of
// standard errors, and not at all past the second. Smaller, noise makes untouched light flicker;
// larger, light that did change leaves a trail.
inline constexpr float kSigmasToAgree = 2.5f;
inline constexpr float kSigmasToDiffer = 4;
// Both are this many times as large while changes keep coming, as the test is then made again and
// again. Smaller, it fires by chance and leaves noise; larger, a passing shadow is followed late.
inline constexpr float kSigmaFactorInMotion = 1.75f;
// They are this share as large where the checks have found other light. Smaller drops light that
// has hardly changed; larger mixes the old light in for longer.
inline constexpr float kSigmaFactorAfterChange = 0.6f;
// In that test, the old light's own error counts as this at most. Smaller drops noisy light that is
// still right; larger lets it glow on after a large dimming.
inline constexpr float kMostErrorOfPrior = 0.15f;

// Each group of submitted samples needs this weight, in samples drawn by the cosine. With less a
// cell shows the noise of its first few; with more it stays unlit for longer.
inline constexpr float kLeastGroupWeight = 2;

REMORA_FN float RelativeVariance(const Estimate& estimate) {
  if (estimate.paths == 0) return kUnknownVariance;
  const float unseen = Square(kUnseenLightPaths / estimate.paths);
  return estimate.variance / fmaxf(Square(RemoraLuminance(estimate.color)), 1e-12f) + unseen;
}

REMORA_FN Estimate Mean(const Tally& tally) {
  const float n = tally.count();
  if (n == 0) return {};
  const vec3 color = vec3(tally.color_square) / n;
  const float spread = fmaxf(tally.color_square.w / n - Square(RemoraLuminance(color)), 0);
  return {color, spread / n, vec3(tally.slope_count) / n, n};
}

REMORA_FN Estimate Scaled(const Estimate& estimate, vec3 factor) {
  const float gain = RemoraLuminance(factor);
  return {estimate.color * factor, estimate.variance * Square(gain), estimate.slope * gain,
          estimate.paths};
}

// The same light, less certain by a relative error.
REMORA_FN Estimate InflateVariance(const Estimate& known, float relative_error) {
  Estimate estimate = known;
  const float variance =
      estimate.variance + Square(relative_error * RemoraLuminance(estimate.color));
  if (variance > 0) estimate.paths *= fmaxf(estimate.variance / variance, 1e-6f);
  estimate.variance = variance;
  return estimate;
}

// What the checks have said about a prior.
enum class Expectation : uint8_t {
  kSameLight,
  kOtherLight,
  kMotion,  // It changes a little at every comparison.
};

REMORA_FN float SigmaFactor(Expectation expected) {
  if (expected == Expectation::kSameLight) return 1;
  if (expected == Expectation::kOtherLight) return kSigmaFactorAfterChange;
  return kSigmaFactorInMotion;
}

struct Reconciled {
  Estimate estimate;
  float prior_share;  // Of the prior's paths, the share that is in it.
};

// Joins the light before a change with the paths since. While
// the two agree within their noise they are averaged, so light that barely changed stays as it
// is. Once they don't, the old counts for nothing, so light that did change leaves no trail.
//
// They are weighed by their paths. Weights by variance would favour paths that missed what is
// bright, and darken a cell a little at each change. For the same reason, paths that are all black
// contradict the old light only if so many should have found it, unless other light is expected.
REMORA_FN Reconciled Reconcile(const Estimate& before, const Estimate& now, Expectation expected) {
  if (before.paths == 0) return {now, 0};
  if (now.paths == 0) return {before, 1};
  const float old_light = RemoraLuminance(before.color);
  const float ratio = expected == Expectation::kOtherLight
                          ? RemoraLuminance(now.color) / fmaxf(old_light, 1e-12f)
                          : 1;
  const float old_spread = before.variance * before.paths;  // The variance of one path.
  const float new_spread = now.variance * now.paths;
  // Few paths underrate their noise. The old noise, scaled as a count of hits would be, doesn't.
  const float spread = fmaxf(new_spread, old_spread * fminf(ratio, 1));
  const float change = Square(RemoraLuminance(abs(now.color - before.color)));
  const float noise =
      spread / now.paths + fminf(before.variance, Square(kMostErrorOfPrior * old_light));
  const float sigmas = sqrtf(change / fmaxf(noise, 1e-30f));
  const float trust =
      1 - glm::smoothstep(kSigmasToAgree, kSigmasToDiffer, sigmas / SigmaFactor(expected));

  const float kept_paths =
      trust * before.paths / (1 + (1 - trust) * change * before.paths / (spread + 1e-30f));
  const float paths = kept_paths + now.paths;
  const float kept = kept_paths / paths;
  const vec3 color = mix(now.color, before.color, kept);
  // The old noise fades with the light. Or it would grow against it through a long dusk, until no
  // paths could contradict what is left of the day.
  const float fade = fminf(RemoraLuminance(color) / fmaxf(old_light, 1e-12f), 1);
  return {{color, mix(new_spread, old_spread * fade, kept) / paths,
           mix(now.slope, before.slope, kept), paths},
          kept_paths / before.paths};
}

REMORA_FN vec3 Median(vec3 a, vec3 b, vec3 c) { return max(min(a, b), min(max(a, b), c)); }

// The median of the three groups' means, which one wild sample can't move.
REMORA_FN Estimate Mean(const SubmittedTally& tally) {
  vec3 means[3];
  for (int i = 0; i < 3; ++i) {
    if (tally.groups[i].w < kLeastGroupWeight) return {};
    means[i] = vec3(tally.groups[i]) / tally.groups[i].w;
  }
  const vec3 color = Median(means[0], means[1], means[2]);
  const float n =
      3 * Median(vec3(tally.groups[0].w), vec3(tally.groups[1].w), vec3(tally.groups[2].w)).x;
  return {color, Square(RemoraLuminance(color)) / n, vec3(0), n};
}

// Submitted samples may cover only some directions, and nothing in them says so. They count in
// full where the server has no paths, and otherwise only within the error of the server's own.
REMORA_FN Estimate AddSubmitted(const Estimate& traced, const Estimate& submitted) {
  if (traced.paths == 0) return submitted;
  if (submitted.paths == 0) return traced;
  const vec3 margin = traced.color * sqrtf(RelativeVariance(traced));
  const vec3 pull =
      (submitted.color - traced.color) * (submitted.paths / (submitted.paths + traced.paths));
  Estimate result = traced;
  result.color = max(traced.color + clamp(pull, -margin, margin), 0.0f);
  return result;
}

}  // namespace remora
