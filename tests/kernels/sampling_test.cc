#include "kernels/core/sampling.h"

#include <memory>
#include <set>

#include <gtest/gtest.h>

#include "kernels/cache/guide.h"

namespace remora {
namespace {

TEST(Sobol, EveryRunOf256FillsEveryGridOf256) {
  for (const uint32_t seed : {0u, 77u, 0xdeadbeefu}) {
    for (int columns = 1; columns <= 256; columns *= 2) {
      std::set<int> filled;
      for (uint32_t i = 512; i < 768; ++i) {
        const ivec2 at(Sobol(i, seed) * vec2(columns, 256 / columns));
        filled.insert(at.y * columns + at.x);
      }
      EXPECT_EQ(filled.size(), 256) << columns;
    }
  }
}

TEST(Sobol, APointIsUniformOverSeeds) {
  vec3 sum(0);
  for (uint32_t seed = 0; seed < 20000; ++seed) {
    const vec2 u = Sobol(5, Hash(seed, 0));
    sum += vec3(u, u.x * u.y) / 20000.0f;
  }
  EXPECT_LT(MaxComponent(abs(sum - vec3(0.5f, 0.5f, 0.25f))), 0.007f);
}

TEST(SampleCosine, HasTheMomentsOfItsDensity) {
  vec3 sum(0);
  for (uint32_t i = 0; i < 4096; ++i) {
    const vec3 d = SampleCosine(Sobol(i, 3));
    sum += vec3(d.x, d.y * d.y, d.z) / 4096.0f;
  }
  EXPECT_LT(MaxComponent(abs(sum - vec3(0, 0.25f, 2.0f / 3))), 0.001f);
}

TEST(Guide, AimsAtWhatIsBrightAndStaysUnbiased) {
  const auto light = [](vec2 u) { return length(u - vec2(0.3f, 0.8f)) < 0.05f ? 1000.0f : 1.0f; };
  const auto guide = std::make_unique<Guide>();
  double mean = 0;
  int bright = 0;
  for (uint32_t round = 0; round < 4; ++round) {
    mean = bright = 0;
    for (uint32_t i = 0; i < 16384; ++i) {
      const auto [u, weight] = guide->Warp(Sobol(i, round));
      guide->energy[Guide::BinOf(u)] += Square(light(u)) * weight;
      mean += light(u) * weight / 16384;
      bright += light(u) > 1 ? 1 : 0;
    }
    guide->Fit(16384 * (round + 1));
  }
  EXPECT_NEAR(mean, 1 + 999 * kPi * 0.0025, 0.05);
  EXPECT_GT(bright, 16384 / 6);  // Unguided: 1 in 127.
}

}  // namespace
}  // namespace remora
