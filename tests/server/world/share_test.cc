// How clients share a world's budget.

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"

namespace remora::test {
namespace {

// Spots in cells of their own on the ground, from `corner` onwards.
std::vector<Spot> Patch(dvec3 corner, int side) {
  std::vector<Spot> spots;
  for (int u = 0; u < side; ++u) {
    for (int v = 0; v < side; ++v) spots.push_back({corner + dvec3(u, 0, v) / 16.0, {0, 1, 0}});
  }
  return spots;
}

double MeanConfidence(const LitWorld& lit, const std::vector<Spot>& spots) {
  double sum = 0;
  for (const Spot& spot : spots) sum += lit.Read(spot).confidence;
  return sum / static_cast<double>(spots.size());
}

TEST(Sharing, AGreedyClientStarvesNobody) {
  // Ground that sees the sky only past the edge of a roof, so that its light is noisy.
  Scene scene;
  const int black = AddMaterial(scene, "Black", vec3(0));
  AddObject(scene, "Ground", {Quad({-40, 0, -40}, {0, 0, 80}, {80, 0, 0}, black)});
  AddObject(scene, "Roof", {Quad({-40, 20, -40}, {80, 0, 0}, {0, 0, 80}, black)});
  scene.sky.radiance_nits = vec3(100);
  WorldOptions options = SmallWorld();
  options.cells = 1 << 18;
  options.paths_per_tick = 4096;  // Never enough for both.
  LitWorld lit(scene, options);
  const std::vector<Spot> greedy = Patch({1, 0, 1}, 200);
  const std::vector<Spot> modest = Patch({-7, 0, -7}, 4);
  lit.world().SetInterest(1, {{}, greedy});
  lit.world().SetInterest(2, {{}, modest});

  ASSERT_TRUE(lit.TickUntil([&](const TickResult&) { return MeanConfidence(lit, modest) >= 4; }));
  // Were every cell to count alike, the two would be level. A step of confidence halves the error.
  EXPECT_LT(MeanConfidence(lit, greedy), MeanConfidence(lit, modest) - 0.5);
}

}  // namespace
}  // namespace remora::test
