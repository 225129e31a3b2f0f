#include "proto/codec/probe.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace remora {
namespace {

// These are part of the probe format.
//
// What one unit of a coefficient is worth: in stops of luminance, in chroma over luminance, and in
// stops of distance. A coarser band's coefficients are scaled up, and so are kept more exactly.
constexpr std::array<float, kProbePlanes> kPlaneSteps = {0.4f, 0.1f, 0.06f, 0.1f};
// Distances are in units of the spacing. The sky is at the farthest.
constexpr float kNearestDistance = 1.0f / 256;
constexpr float kFarthestDistance = 256;
constexpr float kMostStops = 48;
constexpr int kMostDarkExponent = 60;

// A coefficient is rounded away from zero from this fraction on. Smaller spends bytes on noise;
// larger flattens faint texture.
constexpr float kRoundUpFrom = 0.62f;
// It keeps its last value while it lies within this many units of it. Smaller sends noise again;
// larger leaves traces of what was there before.
constexpr float kHysteresis = 0.75f;
// The dark end of the scale is this many stops below the median texel, or the second figure below
// the mean if that is more. With fewer, dark surfaces lose precision; more cost bytes.
constexpr float kDarkStopsBelowMedian = 3;
constexpr float kDarkStopsBelowMean = 9;

using Plane = std::vector<float>;

// One step of the 5/3 wavelet over `count` values that lie `stride` apart, or its inverse. The
// means go to the first half and the details to the second, both scaled to keep their energy.
void Lift(float* values, ptrdiff_t count, ptrdiff_t stride, bool inverse) {
  constexpr float kMeanScale = std::numbers::sqrt2_v<float>;
  constexpr float kDetailScale = 0.75f;
  const ptrdiff_t half = count / 2;
  std::array<float, kRemoraProbeSize / 2> even{};
  std::array<float, kRemoraProbeSize / 2> odd{};
  const auto prediction = [&](ptrdiff_t i) {
    return (even[i] + even[std::min(i + 1, half - 1)]) / 2;
  };
  const auto update = [&](ptrdiff_t i) {
    return (odd[std::max<ptrdiff_t>(i - 1, 0)] + odd[i]) / 4;
  };
  if (inverse) {
    for (ptrdiff_t i = 0; i < half; ++i) odd[i] = values[(half + i) * stride] / kDetailScale;
    for (ptrdiff_t i = 0; i < half; ++i) even[i] = values[i * stride] / kMeanScale - update(i);
    for (ptrdiff_t i = 0; i < half; ++i) {
      values[2 * i * stride] = even[i];
      values[(2 * i + 1) * stride] = odd[i] + prediction(i);
    }
    return;
  }
  for (ptrdiff_t i = 0; i < half; ++i) even[i] = values[2 * i * stride];
  for (ptrdiff_t i = 0; i < half; ++i) odd[i] = values[(2 * i + 1) * stride] - prediction(i);
  for (ptrdiff_t i = 0; i < half; ++i) {
    values[i * stride] = (even[i] + update(i)) * kMeanScale;
    values[(half + i) * stride] = odd[i] * kDetailScale;
  }
}

void Analyze(Plane& plane, ptrdiff_t size) {
  for (ptrdiff_t band = size; band > 1; band /= 2) {
    for (ptrdiff_t y = 0; y < band; ++y) Lift(&plane[y * size], band, 1, false);
    for (ptrdiff_t x = 0; x < band; ++x) Lift(&plane[x], band, size, false);
  }
}

void Synthesize(Plane& plane, ptrdiff_t size) {
  for (ptrdiff_t band = 2; band <= size; band *= 2) {
    for (ptrdiff_t x = 0; x < band; ++x) Lift(&plane[x], band, size, true);
    for (ptrdiff_t y = 0; y < band; ++y) Lift(&plane[y * size], band, 1, true);
  }
}

// The texel of a small plane that covers one of the large plane.
int SmallTexel(int texel) {
  return texel / kRemoraProbeSize / 2 * kRemoraProbeDepthSize + texel % kRemoraProbeSize / 2;
}

// Not a number becomes `low`.
float Within(float value, float low, float high) {
  return value > low ? std::min(value, high) : low;
}

int DarkExponent(Plane luminances, const Probe* last) {
  float mean = 0;
  for (const float luminance : luminances) mean += luminance / kProbeTexels;
  const auto median = luminances.begin() + kProbeTexels / 2;
  std::ranges::nth_element(luminances, median);
  const float exponent = Within(
      std::max(std::log2(*median) - kDarkStopsBelowMedian, std::log2(mean) - kDarkStopsBelowMean),
      -kMostDarkExponent, kMostDarkExponent);
  const bool stays =
      last != nullptr && std::abs(exponent - static_cast<float>(last->dark_exponent)) < 1.5f;
  return stays ? last->dark_exponent : static_cast<int>(std::lround(exponent));
}

}  // namespace

uint64_t Probe::Hash() const {
  const uint64_t head = place | uint64_t{static_cast<uint8_t>(dark_exponent)} << 32;
  return XXH3_64bits_withSeed(coefficients.data(), sizeof(coefficients), key + head);
}

Probe QuantizeProbe(Key key, uint32_t place, const ProbeMaps& maps, const Probe* last) {
  constexpr float kMostNits = 1e18f;
  std::array<Plane, kProbePlanes> planes{Plane(kProbeTexels)};
  std::vector<vec3> sums(kSmallProbeTexels, vec3(0));
  for (int i = 0; i < kProbeTexels; ++i) {
    vec3 nits = maps.radiance_nits[i];
    for (int c = 0; c < 3; ++c) nits[c] = Within(nits[c], 0, kMostNits);
    planes[0][i] = RemoraLuminance(nits);
    sums[SmallTexel(i)] += nits;
  }
  Probe probe{key, place, static_cast<int8_t>(DarkExponent(planes[0], last))};
  const float dark = std::exp2(static_cast<float>(probe.dark_exponent));
  for (float& luminance : planes[0]) luminance = std::log2(1 + luminance / dark);
  for (int i = 0; i < kSmallProbeTexels; ++i) {
    const vec3 sum = sums[i];
    const float luminance = RemoraLuminance(sum) + dark / 64;
    planes[1].push_back((sum.x - sum.z) / 2 / luminance);
    planes[2].push_back((2 * sum.y - sum.x - sum.z) / 4 / luminance);
    planes[3].push_back(std::log2(Within(maps.distances[i], kNearestDistance, kFarthestDistance)));
  }
  for (int p = 0; p < kProbePlanes; ++p) {
    Analyze(planes[p], ProbePlaneSize(p));
    int at = ProbePlaneStart(p);
    for (const float coefficient : planes[p]) {
      const float units = coefficient / kPlaneSteps[p];
      const float size = std::min<float>(std::abs(units) + 1 - kRoundUpFrom, kMaxProbeCoefficient);
      const bool stays = last != nullptr &&
                         std::abs(units - static_cast<float>(last->coefficients[at])) < kHysteresis;
      probe.coefficients[at] =
          stays ? last->coefficients[at] : static_cast<int16_t>(std::copysign(size, units));
      ++at;
    }
  }
  return probe;
}

ProbeMaps DequantizeProbe(const Probe& probe) {
  std::array<Plane, kProbePlanes> planes;
  for (int p = 0; p < kProbePlanes; ++p) {
    for (int at = ProbePlaneStart(p); at < ProbePlaneStart(p + 1); ++at) {
      planes[p].push_back(static_cast<float>(probe.coefficients[at]) * kPlaneSteps[p]);
    }
    Synthesize(planes[p], ProbePlaneSize(p));
  }
  const float dark = std::exp2(static_cast<float>(
      std::clamp<int>(probe.dark_exponent, -kMostDarkExponent, kMostDarkExponent)));
  ProbeMaps maps;
  maps.radiance_nits.reserve(kProbeTexels);
  for (int i = 0; i < kProbeTexels; ++i) {
    const float luminance = dark * (std::exp2(Within(planes[0][i], 0, kMostStops)) - 1);
    const float orange = Within(planes[1][SmallTexel(i)], -2, 2);
    const float green = Within(planes[2][SmallTexel(i)], -1, 1);
    maps.radiance_nits.push_back(
        luminance * max(vec3(1 + orange - green, 1 + green, 1 - orange - green), 0.0f));
  }
  for (const float stops : planes[3]) {
    maps.distances.push_back(Within(std::exp2(stops), kNearestDistance, kFarthestDistance));
  }
  return maps;
}

float ProbeChange(const Probe& from, const Probe& to) {
  if (from.place != to.place || from.dark_exponent != to.dark_exponent) return INFINITY;
  float sum = 0;
  for (int p = 0; p < kProbePlanes; ++p) {
    const float unit =
        kPlaneSteps[p] * std::numbers::ln2_v<float> / static_cast<float>(ProbePlaneSize(p));
    for (int at = ProbePlaneStart(p); at < ProbePlaneStart(p + 1); ++at) {
      const float change = unit * static_cast<float>(to.coefficients[at] - from.coefficients[at]);
      sum += change * change;
    }
  }
  return std::sqrt(sum);
}

}  // namespace remora
