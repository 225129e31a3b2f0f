// The stages that take in the samples which clients traced themselves.
#pragma once

#include "kernels/stages/want.h"

namespace remora {

struct SampleView {
  vec3 position;
  vec3 normal;
  float footprint_m;
  vec3 irradiance;  // pi x radiance.
  float weight;     // The cosine's density over the sample's.
};

// A sample counts for the cell of its footprint and the cells above, on this many levels. Fewer
// leave gaps between sparse samples; more cost atomics on cells that have plenty.
inline constexpr uint32_t kLevelsPerSample = 4;

REMORA_FN Key KeyOfSample(const Grid& grid, const SampleView& sample, uint32_t levels_up) {
  const int level = static_cast<int>(RemoraLod(sample.footprint_m, grid.cells_per_m())) +
                    static_cast<int>(levels_up);
  if (level >= kRemoraLevels) return 0;
  return grid.KeyAt(sample.position, level, RemoraFacing(sample.normal));
}

struct WantSampledCells {
  Array<const SampleView> samples;
  // Writes:
  CellMarker marker;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return samples.size * kLevelsPerSample; }

  REMORA_FN void Run(uint32_t index) const {
    const SampleView& sample = samples[index / kLevelsPerSample];
    Rank rank = MakeRank(kImportance, 0, false);
    rank.surplus = (kTiers - 1) * kSurplusPerTier;
    marker.Want(KeyOfSample(marker.cells.grid, sample, index % kLevelsPerSample),
                {sample.position, sample.normal}, rank);
  }

 private:
  // A sampled cell gets paths like coarse air. Higher, samples take paths from what viewers see;
  // lower, the server is slow to check what they say.
  static constexpr int kImportance = kTopImportance - 10;
};

struct DepositSamples {
  Array<const SampleView> samples;
  const RemoraCell* published;
  uint32_t seed;
  // Writes:
  CellTable cells;  // Which are touched.
  SubmittedTally* submitted;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return samples.size * kLevelsPerSample; }

  REMORA_FN void Run(uint32_t index) const {
    const SampleView& sample = samples[index / kLevelsPerSample];
    const Key key = KeyOfSample(cells.grid, sample, index % kLevelsPerSample);
    const uint32_t record = cells.FindPart(key, sample.position, sample.normal).record;
    if (record == kNone || cells.state[record].points == 0) return;
    const float known = MaxComponent(RemoraLightColor(published[record].light));
    const vec3 irradiance = min(sample.irradiance, known > 0 ? kMostOverKnown * known : 1e9f);
    AtomicAdd(submitted[record].groups[Hash(index, seed) % 3], vec4(irradiance, 1) * sample.weight);
    AtomicStore(cells.state[record].touched, uint8_t{1});
  }

 private:
  // A sample is clamped to this many times the cell's light so far. Smaller darkens cells that a
  // small bright source lights; larger lets wild values spoil group after group.
  static constexpr float kMostOverKnown = 256;
};

}  // namespace remora
