// Path guiding. Most noise comes from small bright things: a sunlit patch, a strip of sky. A block
// of neighbouring cells learns together where those are, and aims its first rays there.
//
// A guide is a histogram over the unit square from which directions are drawn, so it keeps a
// sequence's strata, and two blocks that hash to one guide lose only efficiency.
#pragma once

#include "kernels/core/sampling.h"

namespace remora {

// Bins along each side. More aim better, but take more paths to learn and more memory.
inline constexpr uint32_t kGuideSide = 16;
inline constexpr uint32_t kGuideBins = kGuideSide * kGuideSide;

// A block is 2 to this power of cells wide. Smaller blocks learn later, and more of them hash to
// one guide; the cells of larger ones see a bright thing in different bins.
inline constexpr int kGuideBlockShift = 3;

// The share of the rays that ignores what was learnt. Smaller, light that no path has found yet
// makes fireflies; larger, the guide gains less.
inline constexpr float kGuideUniformShare = 0.25f;
// With this many paths a new fit counts as much as the last. Fewer let noise into the guide; more
// make it slow to follow an edit.
inline constexpr uint32_t kPathsToTrustGuide = 4 * kGuideBins;
// The share of each neighbouring bin's energy that a bin takes in, since the cells of a block see
// one thing in slightly different bins. Smaller, they miss its edge; larger, the aim is blurred.
inline constexpr float kGuideBlur = 0.03f;

struct GuideTraining {
  static constexpr uint32_t kSlight = 1;
  static constexpr uint32_t kAbrupt = 2;

  uint32_t paths;
  uint32_t paths_at_last_fit;
  uint32_t change;   // The largest that a comparison has just found in its cells, or 0.
  uint32_t changes;  // Slight ones, since it last forgot anything.
};

// All zero until it is first fitted.
struct alignas(32) Guide {
  uint16_t row_cdf[kGuideSide];
  uint16_t column_cdf[kGuideSide][kGuideSide];
  float energy[kGuideBins];  // The sum of luminance^2 x weight over the paths of each bin.

  struct Sample {
    vec2 u;
    float weight;  // One over the density.
  };

  [[nodiscard]] REMORA_FN bool is_fitted() const { return row_cdf[kGuideSide - 1] != 0; }

  [[nodiscard]] REMORA_FN Sample Warp(vec2 u) const {
    if (!is_fitted()) return {u, 1};
    const CdfSample row = SampleCdf(row_cdf, kGuideSide, u.y);
    const CdfSample column = SampleCdf(column_cdf[row.index], kGuideSide, u.x);
    return {
        (vec2(column.index, row.index) + vec2(column.remainder, row.remainder)) / float{kGuideSide},
        1 / (row.probability * column.probability * kGuideBins)};
  }

  REMORA_FN static uint32_t BinOf(vec2 u) {
    const uvec2 bin = min(uvec2(u * float{kGuideSide}), kGuideSide - 1);
    return bin.y * kGuideSide + bin.x;
  }

  // The density of least variance follows the root of the energy. It replaces the last fit as far
  // as `paths` can be trusted, and a share stays uniform for what no path has found yet.
  REMORA_FN void Fit(uint32_t paths) {
    constexpr float kScale = 60000;  // The bins' sum, with room for rounding in 16 bits.
    float total = 0;
    for (uint32_t bin = 0; bin < kGuideBins; ++bin) total += Amplitude(bin);
    if (!(total > 0 && total < kFar)) return;
    const float trust = static_cast<float>(paths) / static_cast<float>(paths + kPathsToTrustGuide);
    const bool was_fitted = is_fitted();
    uint32_t all_rows = 0;
    for (uint32_t row = 0; row < kGuideSide; ++row) {
      uint32_t sum = 0;
      uint32_t old_sum = 0;
      for (uint32_t column = 0; column < kGuideSide; ++column) {
        uint16_t& entry = column_cdf[row][column];
        const float old = was_fitted ? static_cast<float>(entry - old_sum) : kScale / kGuideBins;
        const float fitted = kScale * mix(Amplitude(row * kGuideSide + column) / total,
                                          1.0f / kGuideBins, kGuideUniformShare);
        old_sum = entry;
        entry = sum += static_cast<uint32_t>(rintf(mix(old, fitted, trust)));
      }
      row_cdf[row] = all_rows += sum;
    }
  }

 private:
  [[nodiscard]] REMORA_FN float Amplitude(uint32_t bin) const {
    const uint32_t column = bin % kGuideSide;
    const float around = energy[column > 0 ? bin - 1 : bin] +
                         energy[column + 1 < kGuideSide ? bin + 1 : bin] +
                         energy[bin >= kGuideSide ? bin - kGuideSide : bin] +
                         energy[bin + kGuideSide < kGuideBins ? bin + kGuideSide : bin];
    return sqrtf(energy[bin] + kGuideBlur * around);
  }
};

struct GuidesView {
  Array<Guide> guides;  // A power of two of them, 2^16 at most.
  GuideTraining* training = nullptr;

  // The guide of the block that a cell lies in.
  [[nodiscard]] REMORA_FN uint32_t IndexOf(Key key) const {
    const uvec2 k = SplitKey(key);
    const uvec2 block =
        RemoraKey(RemoraKeyCell(k) >> kGuideBlockShift, RemoraKeyLevel(k), RemoraKeyFacing(k));
    return RemoraHash(block) & (guides.size - 1);
  }
};

}  // namespace remora
