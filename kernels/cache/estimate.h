// From sums of samples to a cell's light and its error.
#pragma once

#include "kernels/cache/cache.h"

namespace remora {

REMORA_FN float RelativeVariance(const Estimate& estimate) {
  if (estimate.paths == 0) return kUnknownVariance;
  // n paths can miss one direction in n altogether, however bright it is.
  const float unseen = Square(6 / estimate.paths);
  return estimate.variance / fmaxf(Square(RemoraLuminance(estimate.color)), 1e-12f) + unseen;
}

REMORA_FN Estimate Mean(const Tally& tally) {
  const float n = tally.count();
  if (n == 0) return {};
  const vec3 color = vec3(tally.color_square) / n;
  const float spread = fmaxf(tally.color_square.w / n - Square(RemoraLuminance(color)), 0);
  return {color, spread / n, vec3(tally.slope_count) / n, n};
}

// The same light, less certain by a relative error.
REMORA_FN Estimate Doubt(const Estimate& known, float error) {
  Estimate estimate = known;
  const float variance = estimate.variance + Square(error * RemoraLuminance(estimate.color));
  if (variance > 0) estimate.paths *= fmaxf(estimate.variance / variance, 1e-6f);
  estimate.variance = variance;
  return estimate;
}

// Joins the light before an edit with the paths since. While they agree within their noise the two
// are averaged, so light that the edit didn't touch stays as it is. Once they don't, the old counts
// for nothing, so light that it did touch leaves no trail.
REMORA_FN Estimate Reconcile(const Estimate& before, const Estimate& now) {
  if (before.paths == 0) return now;
  if (now.paths == 0) return before;
  const float old_light = RemoraLuminance(before.color);
  const float new_light = RemoraLuminance(now.color);
  // Few paths underrate their noise. The old noise, scaled as a count of hits would be, doesn't.
  const float expected =
      before.variance * before.paths / now.paths * fminf(new_light / fmaxf(old_light, 1e-12f), 1);
  const float noise = fmaxf(now.variance, expected);
  const float change = Square(RemoraLuminance(abs(now.color - before.color)));
  const float sigmas = sqrtf(change / fmaxf(noise + before.variance, 1e-30f));
  const float trust = 1 - glm::smoothstep(2.5f, 4.0f, sigmas);

  const float kept = trust * noise / fmaxf(noise + before.variance + (1 - trust) * change, 1e-30f);
  const float variance = Square(kept) * before.variance + Square(1 - kept) * noise;
  const float worth = variance > 0 ? noise / variance : 1;  // Against the new paths alone.
  return {mix(now.color, before.color, kept), variance, mix(now.slope, before.slope, kept),
          now.paths * worth};
}

REMORA_FN vec3 Median(vec3 a, vec3 b, vec3 c) { return max(min(a, b), min(max(a, b), c)); }

// The median of the three groups' means, which one wild sample can't move.
REMORA_FN Estimate Mean(const SubmittedTally& tally) {
  constexpr float kLeastWeight = 2;
  vec3 means[3];
  for (int i = 0; i < 3; ++i) {
    if (tally.groups[i].w < kLeastWeight) return {};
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
