#include "kernels/scene/bvh.h"

#include <vector>

#include <gtest/gtest.h>

#include "kernels/scene/bvh_builder.h"

namespace remora {
namespace {

// Both layers, laid out as the CUDA back end does.
class TwoLayers {
 public:
  TwoLayers(std::span<const Triangle> still, std::span<const Triangle> moving) {
    int layer = 0;
    for (const auto triangles : {still, moving}) {
      const Bvh bvh = BuildBvh(triangles, nodes_.size(), triangles_.size()).value();
      nodes_[layer++] = bvh.root;
      nodes_.insert(nodes_.end(), bvh.nodes.begin(), bvh.nodes.end());
      triangles_.insert(triangles_.end(), bvh.triangles.begin(), bvh.triangles.end());
    }
  }

  [[nodiscard]] Hit Trace(const Ray& ray) const {
    return TraceBvh({nodes_.data(), triangles_.data(), true}, {}, ray);
  }

 private:
  std::vector<BvhNode> nodes_{kLayers};
  std::vector<Triangle> triangles_;
};

TEST(Bvh, FindsWhatTestingEveryTriangleFinds) {
  Random random(1);
  std::vector<Triangle> triangles;
  for (uint32_t i = 0; i < 3000; ++i) {
    const vec3 at = 10.0f * random.Next3();
    const vec3 size = i % 50 == 0 ? vec3(9, i % 100 == 0 ? 0 : 1, 1) : vec3(0.7f);
    triangles.push_back(
        {at, i, at + size * (random.Next3() - 0.5f), 0, at + size * (random.Next3() - 0.5f), 0});
  }
  triangles.insert(triangles.begin(), 100, {vec3(5), 0, vec3(5), 0, vec3(5), 0});
  const TwoLayers bvh{std::span(triangles).first(2900), std::span(triangles).subspan(2900)};
  int hits = 0;
  for (int i = 0; i < 2000; ++i) {
    const vec3 direction = i % 10 == 0 ? vec3(0, -1, 0) : SampleCap(random.Next2(), -1);
    Ray ray{10.0f * random.Next3(), i % 2 == 0 ? kFar : 4, direction, false};
    Hit expected{ray.length, kNone, vec2(0)};
    for (const Triangle& triangle : triangles)
      Intersect(ray, triangle, expected.distance, expected);
    ASSERT_EQ(bvh.Trace(ray).triangle, expected.triangle) << i;
    ray.any_hit = true;
    ASSERT_EQ(bool{bvh.Trace(ray)}, bool{expected});
    hits += expected ? 1 : 0;
  }
  EXPECT_GT(hits, 300);
}

// Long slanted slivers are split again and again, until a piece misses its own box.
TEST(Bvh, KeepsEveryPieceOfSplitTriangles) {
  Random random(3);
  std::vector<Triangle> slivers;
  for (uint32_t i = 0; i < 20000; ++i) {
    const vec3 from = floor(random.Next3() * 16.0f) * 0.1f;
    const vec3 to = floor(random.Next3() * 16.0f) * (i % 16 == 0 ? 0.1f : 0.01f);
    slivers.push_back({from, i, from + to, 0, from + to + vec3(0.01f, -0.02f, 0), 0});
  }
  const TwoLayers bvh(slivers, {});
  for (int i = 0; i < 300; ++i) {
    const Ray ray{2.0f * random.Next3(), kFar, SampleCap(random.Next2(), -1), false};
    Hit expected{ray.length, kNone, vec2(0)};
    for (const Triangle& sliver : slivers) Intersect(ray, sliver, expected.distance, expected);
    ASSERT_EQ(bvh.Trace(ray).distance, expected.distance) << i;
  }
}

TEST(Bvh, ReportsDistanceAndBarycentrics) {
  const std::vector<Triangle> one{{{0, 0, 2}, 7, {1, 0, 2}, 0, {0, 1, 2}, 0}};
  const Hit hit = TwoLayers({}, one).Trace({{0.5f, 0.25f, 0}, kFar, {0, 0, 1}, false});
  EXPECT_EQ(hit.triangle, 7);
  EXPECT_FLOAT_EQ(hit.distance, 2);
  EXPECT_EQ(hit.barycentric, vec2(0.5f, 0.25f));
}

TEST(Bvh, NoRaySlipsThroughAnEdgeOrAVertex) {
  constexpr int kSide = 24;
  const auto vertex = [](int x, int z) {
    return vec3(300 + 0.37 * x, 0.05f * UnitFloat(Hash(x, z)), -0.29 * z);
  };
  std::vector<Triangle> sheet;
  for (int x = 0; x < kSide; ++x) {
    for (int z = 0; z < kSide; ++z) {
      sheet.push_back({vertex(x, z), 0, vertex(x + 1, z), 0, vertex(x, z + 1), 0});
      sheet.push_back({vertex(x + 1, z + 1), 0, vertex(x, z + 1), 0, vertex(x + 1, z), 0});
    }
  }
  const TwoLayers bvh(sheet, {});
  Random random(2);
  for (int i = 0; i < 100000; ++i) {
    const ivec2 at = ivec2(random.Next2() * (kSide - 3.0f)) + 1;
    const vec3 target =
        mix(vertex(at.x, at.y), vertex(at.x + 1, at.y), i % 2 == 0 ? 0 : random.Next());
    const vec3 origin = target + vec3(0, 9, 0) + 8.0f * (random.Next3() - 0.5f);
    ASSERT_TRUE(bvh.Trace({origin, kFar, normalize(target - origin), false})) << i;
  }
}

}  // namespace
}  // namespace remora
