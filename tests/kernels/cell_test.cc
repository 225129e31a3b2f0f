#include <gtest/gtest.h>

#include "kernels/cache/estimate.h"
#include "tests/kernels/cuda_keys.h"

namespace remora::test {
namespace {

TEST(Key, KeepsItsFieldsOverTheWholeLattice) {
  for (const int c : {-131072, -16385, -1, 0, 1, 16384, 131071}) {
    const ivec3 cell(c, -1 - c, c / 3);
    const uvec2 key = RemoraKeyWithPart(RemoraKey(cell, 15, kRemoraAir), 3);
    EXPECT_EQ(RemoraKeyCell(key), cell);
    EXPECT_EQ(RemoraKeyLevel(key), 15);
    EXPECT_EQ(RemoraKeyFacing(key), kRemoraAir);
    EXPECT_EQ(RemoraKeyPart(key), 3);
  }
  EXPECT_EQ(RemoraKey({131072, 0, 0}, 0, 0), uvec2(0));
  EXPECT_EQ(RemoraKey({0, 0, -131073}, 0, 0), uvec2(0));
}

TEST(Key, CoarserCellsRoundDownAtNegativeCoordinates) {
  const RemoraPlace place =
      RemoraCoarsen(RemoraLocate({-0.01f, -0.25f, 0.25f}, ivec3(0), vec3(0), 16), 2);
  EXPECT_EQ(place.cell, ivec3(-1, -1, 1));
  EXPECT_NEAR(place.fraction.x, 0.96f, 1e-6);
  EXPECT_EQ(place.fraction.y, 0);
}

TEST(Key, CudaComputesTheSameAsTheCpu) {
  const auto device = MakeCudaDevice();
  if (!device.ok()) GTEST_SKIP() << device.status().message();
#ifdef REMORA_HAS_CUDA
  Random random(1);
  std::vector<KeyQuery> queries;
  for (int i = 0; i < 30000; ++i) {
    const float size = i % 2 == 0 ? 0.0625f : 0.1f;
    vec3 position = (random.Next3() - 0.5f) * (i % 3 == 0 ? 4.0f : 18000.0f);
    if (i % 5 < 3)
      position = floor(position / size) * size;  // On a boundary, or a float beside it.
    if (i % 5 < 2) position.x = std::nextafter(position.x, i % 5 == 0 ? kFar : -kFar);
    const vec3 offset = i % 7 == 0 ? random.Next3() * size : vec3(0);
    queries.push_back({position, offset, floor(random.Next3() * 5.0f) - 2.0f, 1 / size, i % 16});
  }
  const std::vector<uvec3> keys = KeysOnCuda(**device, queries);
  for (size_t i = 0; i < queries.size(); ++i) ASSERT_EQ(keys[i], KeyAndHash(queries[i])) << i;
#endif
}

TEST(Cell, KeepsItsColourFromTheDimmestLightToTheBrightest) {
  for (const float lux : {0.01f, 1.0f, 3000.0f, 4e6f}) {
    const vec3 color = lux * vec3(1, 0.6f, 0.3f);
    const vec3 read = RemoraEvaluate(RemoraPackLight(color, vec3(0)), {0, 1, 0});
    EXPECT_LT(MaxComponent(abs(read - color)), 0.002f * lux) << lux;
  }
}

TEST(Cell, SaturatesWithItsHue) {
  const vec3 read =
      RemoraEvaluate(RemoraPackLight({1e12f, 5e11f, 0}, vec3(1e13f, 0, 0)), {0, 1, 0});
  EXPECT_NEAR(read.x, 4e6, 8e3);
  EXPECT_NEAR(read.y, 2e6, 8e3);
}

TEST(Cell, IsNeverNegativeOppositeABrightLight) {
  EXPECT_EQ(RemoraEvaluate(RemoraPackLight(vec3(100), {200, 0, 0}), {-1, 0, 0}), vec3(0));
}

TEST(Cell, AWallLiesWithinAHundredthOfACell) {
  Random random(2);
  for (int i = 0; i < 1000; ++i) {
    const vec3 normal = SampleCap(random.Next2(), -1);
    const vec3 point = 2.0f * random.Next3() - 1.0f;
    const uvec3 walls(RemoraPackWall(normal, point), 0, 0);
    const vec3 along = point + Basis(normal).x;
    EXPECT_GT(RemoraReach(walls, along + 0.01f * normal, vec3(0)), 0);
    EXPECT_EQ(RemoraReach(walls, along - 0.01f * normal, vec3(0)), 0);
  }
}

TEST(Reconcile, KeepsLightThatAgreesAndDropsLightThatDoesNot) {
  const Expectation other = Expectation::kOtherLight;
  const Estimate settled{vec3(100), 1, vec3(0), 10000};
  EXPECT_NEAR(Reconcile(settled, {vec3(110), 100, vec3(0), 100}, other).estimate.color.x, 100, 0.2);
  EXPECT_EQ(Reconcile(settled, {vec3(0), 0, vec3(0), 32}, other).estimate.color, vec3(0));
  EXPECT_EQ(Reconcile(settled, {vec3(200), 100, vec3(0), 400}, other).estimate.color, vec3(200));
}

// One path in fifty finds all the light, so a batch that is too dark also seems less noisy.
TEST(Reconcile, DoesNotDarkenLightThatFewPathsFind) {
  Random random(1);
  Estimate estimate{vec3(1), 49.0f / 2000, vec3(0), 2000};
  double sum = 0;
  constexpr int kChanges = 4000;
  for (int change = 0; change < kChanges; ++change) {
    Tally tally{};
    for (int path = 0; path < 256; ++path) {
      const float lux = random.Next() < 0.02f ? 50 : 0;
      tally.Add({vec4(vec3(lux), lux * lux), {0, 0, 0, 1}});
    }
    const Estimate prior = InflateVariance(estimate, 0.02f);
    estimate = Reconcile(prior, Mean(tally), Expectation::kSameLight).estimate;
    sum += estimate.color.x;
  }
  EXPECT_NEAR(sum / kChanges, 1, 0.05);
}

TEST(Reconcile, DoesNotTrailEverFurtherBehindLightThatFades) {
  constexpr float kSpread = 49;
  constexpr float kPaths = 64;
  float lux = 1e4f;
  Estimate estimate{vec3(lux), kSpread * lux * lux / 2000, vec3(0), 2000};
  for (int change = 0; change < 150; ++change) {
    lux *= 0.9f;
    const Estimate now{vec3(lux), kSpread * lux * lux / kPaths, vec3(0), kPaths};
    estimate = Reconcile(InflateVariance(estimate, 0.2f), now, Expectation::kMotion).estimate;
  }
  EXPECT_LT(estimate.color.x, 2 * lux);
}

}  // namespace
}  // namespace remora::test
