#include "client/reflect/shaded_probe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "client/reflect/prefilter.h"
#include "client/reflect/sources.h"

namespace remora {
namespace {

// What the brightest texel of a probe is stored as, which leaves room for rounding up.
constexpr float kBrightestTexel = 256.0f * (1u << 31);

// The texel that a place of a map with a border shows. An octahedral map's edges fold at their
// middles.
int FoldedTexel(int x, int y, int size) {
  if (x < 0 || x >= size) y = size - 1 - y;
  if (y < 0 || y >= size) x = size - 1 - x;
  return std::clamp(y, 0, size - 1) * size + std::clamp(x, 0, size - 1);
}

uint32_t PackRadiance(vec3 value) {
  int exponent = 0;
  std::frexp(std::max({value.x, value.y, value.z}), &exponent);
  exponent = std::clamp(exponent - 9, 0, 31);
  const uvec3 bits(min(value / static_cast<float>(1u << exponent) + 0.5f, 511.0f));
  return bits.x | bits.y << 9 | bits.z << 18 | static_cast<uint32_t>(exponent) << 27;
}

template <typename Pack>
void AppendMap(int size, std::vector<uint32_t>& words, Pack pack) {
  for (int y = -1; y <= size; ++y) {
    for (int x = -1; x <= size; ++x) words.push_back(pack(x, y));
  }
}

}  // namespace

ShadedProbe::ShadedProbe(ProbePtr probe) : probe(std::move(probe)), hash(this->probe->Hash()) {
  const ProbeMaps maps = DequantizeProbe(*this->probe);
  float brightest = 1e-20f;
  for (const vec3 nits : maps.radiance_nits) {
    brightest = std::max({brightest, nits.x, nits.y, nits.z});
  }
  const float nits_per_unit = brightest / kBrightestTexel;
  words.reserve(kRemoraProbeWords);
  words.push_back(std::bit_cast<uint32_t>(nits_per_unit));

  const auto nearness = [&](int x, int y) {
    const int column = std::min(x, kRemoraProbeDepthSize);
    return 1 / maps.distances[FoldedTexel(column, y, kRemoraProbeDepthSize)];
  };
  AppendMap(kRemoraProbeDepthSize, words, [&](int x, int y) {
    return PackHalves({nearness(x, y), nearness(x + 1, y)});
  });

  const BrightLight bright = FindSources(maps);
  const auto filtered = PrefilterProbe(maps.radiance_nits, bright.radiance_nits);
  for (int map = 0; map < kRemoraProbeMaps; ++map) {
    const int size = RemoraProbeMapSize(map);
    AppendMap(size, words, [&](int x, int y) {
      return PackRadiance(filtered[map][FoldedTexel(x, y, size)] / nits_per_unit);
    });
  }
  for (const auto& [flux, direction, spread, plane] : bright.sources) {
    words.insert(words.end(),
                 {PackRadiance(flux / kRemoraSphereSteradians / nits_per_unit),
                  PackHalves({direction.x, direction.y}), PackHalves({direction.z, spread}),
                  PackHalves({plane.x, plane.y}), PackHalves({plane.z, dot(plane, direction)})});
  }
}

}  // namespace remora
