// Posed meshes, against the same shapes baked into plain meshes by proto/rig.

#include <limits>

#include "tests/server/world/edited_scene.h"
#include "tests/server/world/failing_device.h"
#include "tests/support/walker.h"

namespace remora::test {
namespace {

void SetPose(Scene& scene, uint64_t instance, Deformation pose) {
  scene.instances.Mutable(instance).deformation = std::make_shared<Deformation>(std::move(pose));
}

// Every joint moved by the same map.
Deformation WholeWalker(const Transform& transform) {
  return {std::vector(kWalkerJoints, glm::mat4x3(ToMatrix(transform))), {}};
}

Scene WithPosesBaked(const Scene& scene) {
  Scene baked = scene;
  for (const Instance& instance : scene.instances) {
    if (instance.deformation == nullptr) continue;
    const int mesh = static_cast<int>(baked.meshes.size());
    PutMesh(baked, mesh, Baked(*scene.meshes[instance.mesh], *instance.deformation));
    baked.instances.Mutable(instance.id) = {instance.id, mesh, instance.to_world};
  }
  return baked;
}

class Poses : public EditedScene {
 protected:
  static constexpr int kWalker = 1;

  Poses() {
    PutMesh(scene_, 0, {{Inverted(Cube(4, grey_))}});
    PutInstance(scene_, 0, 0);
    PutMesh(scene_, kWalker, MakeWalker(grey_, 8, 6));
  }

  // Rays in the room land where they do with the poses of `scene` baked.
  void ExpectShapes(const SceneView& view, const Scene& scene) {
    Random random(4);
    std::vector<Ray> rays(3000);
    for (Ray& ray : rays) {
      const vec3 from = 3.9f * SampleCap(random.Next2(), -1);
      const vec3 to = vec3(random.Next2(), 0.5f) * vec3(4, 2, 0) - vec3(2, 0, 0);
      ray = {from, kFar, normalize(to - from), false};
    }
    DeviceScene baked(*device_, dvec3(0));
    ASSERT_TRUE(baked.Set(WithPosesBaked(scene)).ok());
    const std::vector<SpotView> expected = Cast(baked.view(), rays);
    const std::vector<SpotView> landings = Cast(view, rays);
    int on_walkers = 0;
    int wrong = 0;
    for (size_t i = 0; i < rays.size(); ++i) {
      on_walkers += MaxComponent(abs(expected[i].position)) < 3.9f ? 1 : 0;
      const bool is_right = distance(landings[i].position, expected[i].position) < 2e-3f &&
                            dot(landings[i].normal, expected[i].normal) > 0.999f;
      wrong += is_right ? 0 : 1;
    }
    EXPECT_GT(on_walkers, 100);
    EXPECT_LE(wrong, 1);  // Rounding may take a ray to the other side of an edge.
  }
};

TEST_P(Poses, OfManyInstancesHaveTheShapesOfBakedMeshes) {
  Mesh other = MakeWalker(grey_, 20, 9);
  other.primitives.insert(other.primitives.begin(), Cube(0.2f, grey_));  // It has no rig.
  Rig morphs_alone = *other.primitives[1].rig;
  morphs_alone.influences = 0;
  other.primitives[1].rig = std::make_shared<Rig>(morphs_alone);
  Rig bound_elsewhere = *other.primitives[2].rig;
  for (const vec3 p : other.primitives[2].positions) bound_elsewhere.positions.push_back(p + 0.2f);
  other.primitives[2].rig = std::make_shared<Rig>(bound_elsewhere);
  PutMesh(scene_, 2, other);
  for (int i = 1; i <= 5; ++i) {
    const dvec3 place(0.8 * (i - 3), 0, 0);
    PutInstance(scene_, i, 1 + i % 2, i == 2 ? Twisted(place) : Transform{place});
  }
  SetPose(scene_, 1, WalkerPose(1));
  Set();
  ExpectShapes(loaded_.view(), scene_);

  SetPose(scene_, 2, WalkerPose(2));  // Its mesh was merged.
  Deformation partial = WalkerPose(4);
  partial.joints.resize(7);
  partial.morph_weights = {2, 5};
  SetPose(scene_, 3, partial);
  SetPose(scene_, 4, {WalkerPose(5).joints, {}});
  scene_.instances.Mutable(5).deformation = scene_.instances.Find(3)->deformation;
  EXPECT_FALSE(Set(1).is_new_scene);
  ExpectShapes(loaded_.view(), scene_);

  scene_.instances.Mutable(1).deformation = nullptr;
  scene_.instances.Mutable(3).mesh = kWalker;
  PutMesh(scene_, kWalker, MakeWalker(grey_, 5, 4));
  scene_.instances.Erase(2);
  Set(2);
  ExpectShapes(loaded_.view(), scene_);
}

TEST_P(Poses, StayAsEachStateHasThemAndTakeNoMoreMemory) {
  scene_.materials[grey_].emission_nits = vec3(1);
  for (int i = 1; i <= 3; ++i) PutInstance(scene_, i, kWalker, {{i - 2, 0, 0}});
  Set();
  Scene before;
  Scene after = scene_;
  size_t bytes = 0;
  for (int step = 1; step < 60; ++step) {
    for (int i = 1; i <= 3; ++i) {
      if (step % i == 0) SetPose(scene_, i, WalkerPose(step + i));
    }
    Set(0.01 * step);
    if (step % 5 == 0) {
      loaded_.BeginComparison();
      before = std::exchange(after, scene_);
    }
    if (step == 20) bytes = device_->allocated_bytes();
  }
  EXPECT_EQ(device_->allocated_bytes(), bytes);
  ExpectShapes(loaded_.view(), scene_);
  ExpectShapes(loaded_.before(), before);
  ExpectShapes(loaded_.after(), after);
}

TEST_P(Poses, ThatChangeMakeMoversWithTheirOwnBounds) {
  scene_.instances.Erase(0);
  PutInstance(scene_, 1, kWalker);
  Set();
  const auto step = [&](double x, double now_s) {
    SetPose(scene_, 1, WholeWalker({{x, 0, 0}}));
    const SceneChange change = Set(now_s);
    EXPECT_TRUE(change.has_moved);
    return change.resting;
  };
  const std::vector<Aabb> boxes = step(10, 1);
  ASSERT_EQ(boxes.size(), 2);
  EXPECT_NEAR(boxes[0].center().x, 0, 0.01);
  EXPECT_NEAR(boxes[1].center().x, 10, 0.01);
  EXPECT_NEAR(boxes[1].high.y, 1.75, 1e-4);
  EXPECT_FALSE(loaded_.has_movers());

  EXPECT_NEAR(step(20, 1.1)[0].center().x, 10, 0.01);
  EXPECT_TRUE(step(30, 1.2).empty());
  EXPECT_TRUE(loaded_.has_movers());
  EXPECT_TRUE(IsAt(loaded_.view(), 30.02f));
  EXPECT_FALSE(IsAt(loaded_.resting_view(), 30.02f));
  EXPECT_NEAR(loaded_.Rest(1.5).value().resting[0].center().x, 30, 0.01);
  EXPECT_TRUE(IsAt(loaded_.resting_view(), 30.02f));
}

// The glowing limb has no area in the mesh's own pose, and a texture that is dark on one side.
TEST_P(Poses, ThatGlowGiveTheLightOfBakedMeshes) {
  const int glow = AddMaterial(scene_, "Glow", vec3(0.5f));
  scene_.images.push_back(std::make_shared<Image>(Image{2, 1, {9, 9, 9, 255, 255, 255, 255, 255}}));
  scene_.materials[glow].emission_texture.image = 0;
  Mesh mesh = MakeWalker(grey_, 8, 6);
  mesh.primitives[1].material = mesh.primitives[4].material = glow;
  Rig rig = *mesh.primitives[4].rig;
  rig.positions = mesh.primitives[4].positions;
  std::ranges::fill(mesh.primitives[4].positions, vec3(0));
  mesh.primitives[4].rig = std::make_shared<Rig>(rig);
  PutMesh(scene_, kWalker, mesh);
  PutInstance(scene_, 1, kWalker, {{-1, 0, 0}});
  PutInstance(scene_, 2, kWalker, Twisted({1, 0, 0}));
  SetPose(scene_, 1, WalkerPose(1));
  SetPose(scene_, 2, WalkerPose(2));
  Set();

  const auto expect_baked = [&](const SceneView& view, const Scene& scene) {
    for (const Receiver at : {Receiver{{0, 0.5f, 1}, vec3(0)}, Receiver{{-1, -1, 0}, {0, 1, 0}}}) {
      const Measured posed = Measure(view, at);
      const Measured baked = Measure(WithPosesBaked(scene), at);
      const float noise = std::hypot(posed.spread, baked.spread) / std::sqrt(32.0f * kJobs);
      EXPECT_GT(baked.lux, 0);
      EXPECT_NEAR(posed.lux / baked.lux, 1, 4 * noise);
      EXPECT_LT(posed.spread, 1.5f * baked.spread);
    }
  };
  scene_.materials[glow].emission_nits = vec3(100);  // With no new pose.
  Set(1);
  loaded_.BeginComparison();
  expect_baked(loaded_.view(), scene_);
  const Scene before = scene_;
  SetPose(scene_, 1, WholeWalker({.translation_m = {0, -0.5, -1}, .scale = dvec3(2)}));
  Set(2);
  loaded_.BeginComparison();
  expect_baked(loaded_.before(), before);
  expect_baked(loaded_.after(), scene_);
}

TEST_P(Poses, ThatAreFlatOrVastDoNoHarm) {
  const int glow = AddMaterial(scene_, "Glow", vec3(0.5f), vec3(1));
  scene_.materials[grey_].emission_nits = vec3(100);
  PutMesh(scene_, kWalker, MakeWalker(glow, 8, 6));
  PutInstance(scene_, 1, kWalker);
  Set();
  const double most = std::numeric_limits<float>::max();
  for (const Transform& all :
       {Transform{.scale = dvec3(0)}, Transform{.translation_m = dvec3(most), .scale = dvec3(most)},
        Transform{.translation_m = {0, 1e9, 0}, .scale = dvec3(1e6)}}) {
    SetPose(scene_, 1, WholeWalker(all));
    Set();
    EXPECT_NEAR(Lux(loaded_.view(), {{{1, 1, 1}, vec3(0)}}, 400)[0].x / (200 * kPi), 1, 0.05);
  }
}

TEST_P(Poses, StayAsTheyWereWhenMemoryRunsOut) {
  scene_.materials[grey_].emission_nits = vec3(1);
  scene_.instances.Erase(0);
  PutInstance(scene_, 1, kWalker);
  Scene posed = scene_;
  PutMesh(posed, kWalker, MakeWalker(grey_, 30, 10));
  SetPose(posed, 1, WholeWalker({{5, 0, 0}}));
  int failures = 0;
  for (;; ++failures) {
    FailingDevice device(GetParam());
    DeviceScene loaded(device, dvec3(0));
    ASSERT_TRUE(loaded.Set(scene_).ok());
    device.allocations_to_failure = failures;
    const absl::Status status = loaded.Set(posed).status();
    const Ray ray{{0.02f, 9, 0.01f}, kFar, {0, -1, 0}, false};
    SpotView landing{};
    device.Run(CastRays{loaded.view(), {&ray, 1}, &landing});
    ASSERT_EQ(landing.normal == vec3(0), status.ok()) << failures;
    if (status.ok()) break;
    EXPECT_TRUE(absl::IsResourceExhausted(status));
  }
  EXPECT_GT(failures, 10);
}

INSTANTIATE_TEST_SUITE_P(Intersectors, Poses,
                         testing::Values(Intersector::kEmbree, Intersector::kWideBvh),
                         TracedScene::NameOf);

}  // namespace
}  // namespace remora::test
