#include <gtest/gtest.h>

#include <random>

#include "absl/strings/escaping.h"
#include "proto/codec/probe_codec.h"

namespace remora {
namespace {

const Key kKey = ProbeKey({3, -2, 5}, 5);

// Two coloured halves with a bright patch, and some texture.
ProbeMaps SomeMaps(float nits, uint32_t seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> texture(0.97f, 1.03f);
  ProbeMaps maps;
  for (int i = 0; i < kProbeTexels; ++i) {
    const ivec2 at(i % kRemoraProbeSize, i / kRemoraProbeSize);
    const vec3 color = at.x < 24 ? vec3(1, 0.2f, 0.1f) : vec3(0.3f, 0.5f, 1);
    maps.radiance_nits.push_back(nits * color * texture(random) *
                                 (at / 8 == ivec2(5, 2) ? 200.0f : 1));
  }
  for (int i = 0; i < kSmallProbeTexels; ++i) {
    maps.distances.push_back(0.5f + static_cast<float>(i % kRemoraProbeDepthSize) / 8);
  }
  return maps;
}

TEST(Probe, KeepsRadianceAndDistanceAtAnyBrightness) {
  for (const float nits : {1e-5f, 1.0f, 3e7f}) {
    const ProbeMaps maps = SomeMaps(nits, 1);
    const ProbeMaps back = DequantizeProbe(QuantizeProbe(kKey, 0, maps, nullptr));
    float error = 0;
    for (int i = 0; i < kProbeTexels; ++i) {
      error +=
          length(back.radiance_nits[i] - maps.radiance_nits[i]) / length(maps.radiance_nits[i]);
    }
    EXPECT_LT(error / kProbeTexels, 0.05f) << nits;
    for (int i = 0; i < kSmallProbeTexels; ++i) {
      EXPECT_NEAR(back.distances[i] / maps.distances[i], 1, 0.08);
    }
  }
}

TEST(Probe, BlackStaysBlackAndNothingIsLeftUnbounded) {
  const ProbeMaps black = DequantizeProbe(QuantizeProbe(kKey, 0, SomeMaps(0, 1), nullptr));
  for (const vec3 nits : black.radiance_nits) EXPECT_EQ(nits, vec3(0));

  ProbeMaps wild = SomeMaps(1, 1);
  wild.radiance_nits[5] = {NAN, INFINITY, -3};
  wild.distances[5] = NAN;
  Probe loud{kKey, 0, 127};
  loud.coefficients.fill(kMaxProbeCoefficient);
  for (const Probe& probe : {QuantizeProbe(kKey, 0, wild, nullptr), loud}) {
    const ProbeMaps maps = DequantizeProbe(probe);
    for (const vec3 nits : maps.radiance_nits) {
      for (int c = 0; c < 3; ++c) EXPECT_TRUE(std::isfinite(nits[c]) && nits[c] >= 0);
    }
    for (const float distance : maps.distances)
      EXPECT_TRUE(std::isfinite(distance) && distance > 0);
  }
}

TEST(Probe, NoiseIsNoChangeAndLightIs) {
  const Probe first = QuantizeProbe(kKey, 0, SomeMaps(1, 1), nullptr);
  EXPECT_LT(ProbeChange(first, QuantizeProbe(kKey, 0, SomeMaps(1, 2), &first)), 0.015f);
  EXPECT_NEAR(ProbeChange(first, QuantizeProbe(kKey, 0, SomeMaps(1.2f, 1), &first)), 0.18f, 0.04f);
}

TEST(ProbeCodec, DecodesWhatItEncodedAndRefusesDamage) {
  const Probe base = QuantizeProbe(kKey, 0x123456, SomeMaps(1, 1), nullptr);
  Probe probe = QuantizeProbe(kKey, 0x123456, SomeMaps(1.5f, 2), &base);
  probe.coefficients[9] = -kMaxProbeCoefficient;
  std::mt19937 random(3);
  for (const Probe* from : {static_cast<const Probe*>(nullptr), &base}) {
    const std::string bytes = EncodeProbe(probe, from);
    EXPECT_EQ(DecodeProbe(kKey, bytes, probe.Hash(), &base).value(), probe);
    EXPECT_EQ(DecodeProbe(kKey, bytes, probe.Hash(), nullptr).ok(), from == nullptr);
    EXPECT_FALSE(DecodeProbe(kKey + 1, bytes, probe.Hash(), &base).ok());
    for (int i = 0; i < 100; ++i) {
      std::string damaged = bytes;
      damaged[random() % (bytes.size() - 2)] ^= static_cast<char>(1 << random() % 8);
      if (i % 4 == 0) damaged.resize(random() % bytes.size());
      EXPECT_TRUE(absl::IsDataLoss(DecodeProbe(kKey, damaged, probe.Hash(), &base).status()));
    }
  }
}

// Baked files hold these bytes, so every later release must read them alike.
TEST(ProbeCodec, ReadsTheBytesOfFormat1) {
  Probe expected{kKey, 0x4080c0, -2};
  for (int plane = 0; plane < kProbePlanes; ++plane) {
    for (const int at : {0, 1, 2, 67, 300}) {
      expected.coefficients[ProbePlaneStart(plane) + at] =
          static_cast<int16_t>(at == 0 ? 900 >> 2 * plane : 40 / at - 3 * plane);
    }
  }
  const std::string golden(
      "\x60\x40\x1f\xbe\x7f\xdb\x21\x29\x05\xea\x70\x9f\xff\xff\xfe\xb2\x73\x38\x96\xb7\x00\x84\xef"
      "\xc5\xfc\xf4\x11\x04\xe8\x08\xb9\xc7\x1f\x4b\x29\x29\x2f\x7e\x26\x9d\x5e\x0b\x29\xef\x0e"
      "\xb1",
      46);
  EXPECT_EQ(absl::BytesToHexString(EncodeProbe(expected)), absl::BytesToHexString(golden));
  EXPECT_EQ(expected.Hash(), 7315423703121623602u);
  EXPECT_EQ(DecodeProbe(kKey, golden, expected.Hash(), nullptr).value(), expected);
  const ProbeMaps maps = DequantizeProbe(expected);
  EXPECT_NEAR(maps.radiance_nits[1000].x, 22.281, 1e-3);
  EXPECT_NEAR(maps.radiance_nits[1000].z, 0.628, 1e-3);
  EXPECT_NEAR(maps.distances[300], 1.086, 1e-3);
}

}  // namespace
}  // namespace remora
