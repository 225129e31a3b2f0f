#include "kernels/scene/bvh.h"

#include <vector>

#include <gtest/gtest.h>

#include "kernels/scene/bvh_builder.h"
#include "kernels/scene/top_level.h"

namespace remora {
namespace {

// Facets without normals, so that no two triangles lie in one plane.
const std::vector<Facet> kFacets(20000);

Hit Trace(const Bvh& bvh, const Ray& ray) {
  return TraceBvh<false>({bvh.nodes.data(), bvh.triangles.data()}, {kFacets.data()}, ray);
}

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
  const Bvh bvh = BuildBvh(triangles).value();
  int hits = 0;
  for (int i = 0; i < 2000; ++i) {
    const vec3 direction = i % 10 == 0 ? vec3(0, -1, 0) : SampleCap(random.Next2(), -1);
    Ray ray{10.0f * random.Next3(), i % 2 == 0 ? kFar : 4, direction, false};
    Hit expected{ray.length, kNone, vec2(0)};
    for (const Triangle& triangle : triangles)
      Intersect(ray, triangle, expected.distance, expected);
    ASSERT_EQ(Trace(bvh, ray).triangle, expected.triangle) << i;
    ray.any_hit = true;
    ASSERT_EQ(bool{Trace(bvh, ray)}, bool{expected});
    hits += expected ? 1 : 0;
  }
  EXPECT_GT(hits, 300);
}

// Copies of one mesh under two top levels, with the same triangles merged beside them.
class InstancedBvh : public testing::TestWithParam<uint32_t> {
 protected:
  InstancedBvh() {
    for (uint32_t i = 0; i < 20; ++i) {
      mesh_.push_back(
          {random_.Next3() - 0.5f, i, random_.Next3() - 0.5f, 0, random_.Next3() - 0.5f, 0});
    }
    bvh_ = BuildBvh(mesh_).value();
    for (const uint32_t count : {GetParam(), 3u}) AddTopLevel(count);
    view_.nodes = bvh_.nodes.data();
    view_.triangles = bvh_.triangles.data();
    view_.version = 2;
  }

  void AddTopLevel(uint32_t count) {
    std::vector<InstanceView> instances(count);
    std::vector<TopLevelItem> items(count);
    for (uint32_t i = 0; i < count; ++i) {
      glm::mat3 linear(i % 2 == 0 ? 1 : -1);
      for (int axis = 0; axis < 3; ++axis) linear[axis] += 0.6f * (random_.Next3() - 0.5f);
      const glm::mat3 rows = transpose(inverse(linear));
      instances[i] = {{rows[0], rows[1], rows[2]},
                      6.0f * random_.Next3() - 3.0f,
                      0,
                      1,
                      0,
                      0,
                      i % 5,
                      i,
                      vec3(0)};
      const vec3 reach = (abs(linear[0]) + abs(linear[1]) + abs(linear[2])) / 2.0f;
      items[i] = {{instances[i].position - reach, instances[i].position + reach}, i};
    }
    view_.top_levels[view_.top_level_count++] = bvh_.nodes.size();
    const std::vector<BvhNode> nodes = BuildTopLevel(items, bvh_.nodes.size(), instances_.size());
    bvh_.nodes.insert(bvh_.nodes.end(), nodes.begin(), nodes.end());
    for (const TopLevelItem& item : items) instances_.push_back(instances[item.instance]);
  }

  [[nodiscard]] Hit TestEveryTriangle(const Ray& ray) const {
    Hit hit{ray.length, kNone, vec2(0)};
    for (const Triangle& triangle : mesh_) Intersect(ray, triangle, hit.distance, hit);
    for (uint32_t i = 0; i < instances_.size(); ++i) {
      const InstanceView& instance = instances_[i];
      if (instance.ends_at == 1 || instance.ends_at == 2) continue;
      const Ray local{instance.PointToMesh(ray.origin), 0, instance.VectorToMesh(ray.direction),
                      false};
      for (const Triangle& triangle : mesh_) {
        if (Intersect(local, triangle, hit.distance, hit)) hit.instance = i;
      }
    }
    return hit;
  }

  Random random_{4};
  std::vector<Triangle> mesh_;
  Bvh bvh_;
  std::vector<InstanceView> instances_;
  BvhView view_;
};

TEST_P(InstancedBvh, FindsWhatTestingEveryTriangleOfEveryInstanceFinds) {
  const SurfaceView surfaces{.facets = kFacets.data(), .instances = instances_.data()};
  int hits = 0;
  for (int i = 0; i < 400; ++i) {
    const vec3 origin = 8.0f * random_.Next3() - 4.0f;
    const vec3 target = instances_[i % instances_.size()].position + 0.4f * random_.Next3() - 0.2f;
    Ray ray{origin, i % 3 == 0 ? 4 : kFar, normalize(target - origin), false};
    const Hit expected = TestEveryTriangle(ray);
    const Hit hit = TraceBvh<true>(view_, surfaces, ray);
    ASSERT_EQ(hit.instance, expected.instance) << i;
    ASSERT_EQ(hit.triangle, expected.triangle) << i;
    ASSERT_EQ(hit.distance, expected.distance) << i;
    ray.any_hit = true;
    ASSERT_EQ(bool{TraceBvh<true>(view_, surfaces, ray)}, bool{expected}) << i;
    hits += expected.instance != kNone ? 1 : 0;
  }
  EXPECT_GT(hits, 50);
}

INSTANTIATE_TEST_SUITE_P(Counts, InstancedBvh, testing::Values(1, 8, 9, 65, 1100));

// Long slanted slivers are split again and again, until a piece misses its own box.
TEST(Bvh, KeepsEveryPieceOfSplitTriangles) {
  Random random(3);
  std::vector<Triangle> slivers;
  for (uint32_t i = 0; i < 20000; ++i) {
    const vec3 from = floor(random.Next3() * 16.0f) * 0.1f;
    const vec3 to = floor(random.Next3() * 16.0f) * (i % 16 == 0 ? 0.1f : 0.01f);
    slivers.push_back({from, i, from + to, 0, from + to + vec3(0.01f, -0.02f, 0), 0});
  }
  const Bvh bvh = BuildBvh(slivers).value();
  for (int i = 0; i < 300; ++i) {
    const Ray ray{2.0f * random.Next3(), kFar, SampleCap(random.Next2(), -1), false};
    Hit expected{ray.length, kNone, vec2(0)};
    for (const Triangle& sliver : slivers) Intersect(ray, sliver, expected.distance, expected);
    ASSERT_EQ(Trace(bvh, ray).distance, expected.distance) << i;
  }
}

TEST(Bvh, ReportsDistanceAndBarycentrics) {
  const std::vector<Triangle> one{{{0, 0, 2}, 7, {1, 0, 2}, 0, {0, 1, 2}, 0}};
  const Hit hit = Trace(BuildBvh(one).value(), {{0.5f, 0.25f, 0}, kFar, {0, 0, 1}, false});
  EXPECT_EQ(hit.triangle, 7);
  EXPECT_FLOAT_EQ(hit.distance, 2);
  EXPECT_EQ(hit.barycentric, vec2(0.5f, 0.25f));
}

// A floor that emits runs under a sheet and on. Beside the crease, both are within a gap.
TEST(Bvh, FacesThatMeetAtACreaseAreNotInOnePlane) {
  const std::vector<Triangle> crease{{{-9, 0, -9}, 0, {0, 0, 9}, 0, {9, 0, -9}, 0},
                                     {{0, -9, -9}, 1, {0, 9, 0}, 0, {0, -9, 9}, 0}};
  const Bvh bvh = BuildBvh(crease).value();
  const std::vector<Facet> facets{{{0, 1, 0}, 0, {}, {}}, {{1, 0, 0}, 1, {}, {}}};
  std::vector<MaterialView> materials(2);
  materials[0].emission_nits = vec3(1);
  const SurfaceView surfaces{
      .facets = facets.data(), .materials = materials.data(), .coplanar_m = 1e-4f};
  for (const float x : {-2e-5f, 2e-5f}) {
    const Ray ray{{x - 1, 1, 0}, kFar, normalize(vec3(1, -1, 0)), false};
    EXPECT_EQ(TraceBvh<false>({bvh.nodes.data(), bvh.triangles.data()}, surfaces, ray).triangle,
              x < 0 ? 0 : 1);
  }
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
  const Bvh bvh = BuildBvh(sheet).value();
  Random random(2);
  for (int i = 0; i < 100000; ++i) {
    const ivec2 at = ivec2(random.Next2() * (kSide - 3.0f)) + 1;
    const vec3 target =
        mix(vertex(at.x, at.y), vertex(at.x + 1, at.y), i % 2 == 0 ? 0 : random.Next());
    const vec3 origin = target + vec3(0, 9, 0) + 8.0f * (random.Next3() - 0.5f);
    ASSERT_TRUE(Trace(bvh, {origin, kFar, normalize(target - origin), false})) << i;
  }
}

}  // namespace
}  // namespace remora
