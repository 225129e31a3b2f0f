// The points of a view, their true light, and how it is kept.

#include "tests/bench/ground_truth.h"

#include <gtest/gtest.h>

#include <numbers>
#include <set>

#include "server/scene/shapes.h"
#include "tests/bench/truth_store.h"
#include "tests/bench/view_points.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

// A coarse unit sphere under the sun, with a camera on it.
Scene CoarseSphere(const Transform& transform = {}) {
  Scene scene;
  const int grey = AddMaterial(scene, "Grey", vec3(0.5f));
  const uint32_t node = AddObject(scene, "Ball", {Sphere(vec3(0), 1, grey, 8)}, transform);
  AddSun(scene, "Sun", {0, -1, 0}, 1000).node = node;
  AddCamera(scene, "Camera", {0.3, 0.4, 4}, dvec3(0));
  return scene;
}

std::vector<ShadedPoint> SeenPoints(const Scene& scene) {
  return PointsInView(scene, scene.cameras[0], SeededPixels()).points;
}

double DegreesBetween(dvec3 a, dvec3 b) {
  return glm::degrees(std::atan2(length(cross(a, b)), dot(a, b)));
}

TEST(ViewPoints, HaveTheSmoothNormalsOfAStretchedAndMirroredMesh) {
  Transform transform;
  transform.scale = {-1.3, 0.9, 1};
  const std::vector<ShadedPoint> points = SeenPoints(CoarseSphere(transform));
  ASSERT_GT(points.size(), 100);
  double smooth_degrees = 0;
  double flat_degrees = 0;
  for (const ShadedPoint& point : points) {
    const dvec3 ellipsoid_normal = point.position_m / (transform.scale * transform.scale);
    smooth_degrees += DegreesBetween(point.shading_normal, ellipsoid_normal);
    flat_degrees += DegreesBetween(point.geometric_normal, ellipsoid_normal);
  }
  EXPECT_LT(smooth_degrees / points.size(), 0.5);
  EXPECT_GT(flat_degrees / points.size(), 5);
}

TEST(ViewPoints, TurnTheirNormalsToTheSideThatIsSeen) {
  Scene scene = CoarseSphere();
  scene.cameras[0].position_m = dvec3(0);
  const std::vector<ShadedPoint> points = SeenPoints(scene);
  ASSERT_EQ(points.size(), SeededPixels().size());
  for (const ShadedPoint& point : points) {
    EXPECT_LT(DegreesBetween(point.shading_normal, -point.position_m), 15);
  }
}

// A plate tilted by t sees (1 + cos t) / 2 of the sky, and the ground in the rest.
TEST(GroundTruth, IsTheLightOnAPlateAlongTheShadingNormal) {
  constexpr float kAlbedo = 0.25f;
  Scene scene;
  scene.sky.radiance_nits = vec3(100);
  AddObject(scene, "Ground",
            {Quad({-9, 0, 9}, {18, 0, 0}, {0, 0, -18}, AddMaterial(scene, "Dark", vec3(kAlbedo)))});
  for (const float degrees : {0.0f, 30.0f, 89.0f}) {
    const vec3 normal(std::sin(glm::radians(degrees)), std::cos(glm::radians(degrees)), 0);
    const Truth truth = TracePoints(scene, {{{1, 0, 2}, {0, 1, 0}, normal}}, 4096);
    const double sky = (1 + normal.y) / 2;
    EXPECT_NEAR(truth.lux[0].g / (100 * std::numbers::pi), sky + kAlbedo * (1 - sky), 0.01);
  }
}

TEST(TruthKey, FollowsTheSceneTheCameraAndTheTracer) {
  const Scene scene = CoarseSphere();
  const std::vector<ShadedPoint> points = SeenPoints(scene);
  const std::string_view tracer = TracerSourceHash();
  EXPECT_EQ(tracer.size(), 64);
  std::set<std::string> keys = {TruthKey(scene, points, 64, tracer)};
  const auto is_new = [&](std::string key) { return keys.insert(std::move(key)).second; };
  const auto key_after = [&](const std::function<void(Scene&)>& change) {
    Scene changed = scene;
    change(changed);
    return TruthKey(changed, points, 64, tracer);
  };
  EXPECT_FALSE(is_new(TruthKey(CoarseSphere(), SeenPoints(CoarseSphere()), 64, tracer)));

  EXPECT_TRUE(is_new(key_after([](Scene& s) { s.materials[0].base_color.r = 0.6f; })));
  EXPECT_TRUE(is_new(key_after([](Scene& s) { s.sky.radiance_nits.b = 1; })));
  EXPECT_TRUE(is_new(key_after([](Scene& s) { s.sky.rotation_rad = 1; })));
  EXPECT_TRUE(is_new(key_after([](Scene& s) { s.sky.atmosphere = Atmosphere(); })));
  EXPECT_TRUE(is_new(key_after([](Scene& s) { s.lights[0].intensity = 0; })));
  EXPECT_TRUE(is_new(key_after([](Scene& s) { s.lights[0].direction = {1, 0, 0}; })));
  EXPECT_TRUE(is_new(
      key_after([](Scene& s) { s.instances.Mutable(s.instances[0].id).to_world[3].x = 1e-3; })));
  EXPECT_TRUE(is_new(key_after([](Scene& s) {
    Mesh dented = *s.meshes[0];
    dented.primitives[0].positions[5].x += 1e-3f;
    s.meshes.Mutable(0) = std::make_shared<const Mesh>(dented);
  })));

  Scene elsewhere = scene;
  elsewhere.cameras[0].position_m.x += 1e-3;
  EXPECT_TRUE(is_new(TruthKey(scene, SeenPoints(elsewhere), 64, tracer)));
  std::vector<ShadedPoint> flat = points;
  flat[0].shading_normal = flat[0].geometric_normal;
  EXPECT_TRUE(is_new(TruthKey(scene, flat, 64, tracer)));

  EXPECT_TRUE(is_new(TruthKey(scene, points, 128, tracer)));
  EXPECT_TRUE(is_new(TruthKey(scene, points, 64, "another tracer")));
}

TEST(TruthStore, GivesBackEveryBitInALaterRunAndNothingOfACutFile) {
  const TemporaryFolder folder;
  const std::vector<vec3> lux = {{1 / 3.0f, 123456.79f, 1e-20f}, {0, 1, 2}};
  TruthStore(folder / "new").Keep("key", lux);
  const TruthStore later(folder / "new");
  EXPECT_TRUE(later.Find("key", lux.size()) == lux);
  EXPECT_FALSE(later.Find("other", lux.size()));
  std::filesystem::resize_file(folder / "new/key.truth", sizeof(vec3));
  EXPECT_FALSE(later.Find("key", lux.size()));
}

TEST(Compare, GivesTheTailsAndTheBias) {
  const std::vector<vec3> truth(200, vec3(100));
  std::vector<vec3> measured(truth.size());
  for (size_t i = 0; i < measured.size(); ++i) measured[i] = vec3(100 + 1.01 * i);
  const Errors errors = Compare(measured, truth);
  EXPECT_NEAR(errors.median, 100, 0.01);
  EXPECT_NEAR(errors.p90, 180, 0.01);
  EXPECT_NEAR(errors.p99, 198, 0.01);
  EXPECT_NEAR(errors.bias, 1.01 * 99.5, 0.01);
}

}  // namespace
}  // namespace remora::test
