// Meshes, materials and images that come, go and are replaced while a scene is loaded.

#include <functional>
#include <thread>

#include "kernels/device/cpu/host_trace.h"
#include "tests/server/world/edited_scene.h"

namespace remora::test {
namespace {

using Texel = std::array<uint8_t, 4>;
constexpr Texel kWhite{255, 255, 255, 255};
constexpr Texel kDark{60, 60, 60, 255};
constexpr Texel kClear{255, 255, 255, 0};

std::shared_ptr<const Image> TwoTexels(Texel left, Texel right) {
  Image image{2, 1, {left.begin(), left.end()}};
  for (const uint8_t byte : right) image.rgba.push_back(byte);
  return std::make_shared<Image>(image);
}

Mesh CubeAt(float x, int material) {
  return {{Box({x - 0.25f, 0, -0.25f}, {x + 0.25f, 1, 0.25f}, material)}};
}

class Content : public EditedScene {
 protected:
  // Mesh 0 stays, so that no edit makes it another scene.
  Content() {
    PutMesh(scene_, 0, CubeAt(-50, grey_));
    PutInstance(scene_, 0, 0);
  }

  // The whole metres from 0 to 9 along x at which something stands.
  std::vector<int> Places(const SceneView& view) {
    std::vector<int> places;
    for (int x = 0; x < 10; ++x) {
      if (IsAt(view, static_cast<float>(x))) places.push_back(x);
    }
    return places;
  }

  // Sets an edit, and checks the states on both sides of it.
  void ExpectPlaces(const std::vector<int>& places) {
    const std::vector<int> last = Places(loaded_.view());
    const SceneChange change = Set(++now_s_);
    EXPECT_TRUE(change.has_moved && !change.is_new_scene);
    for (const Aabb& box : change.resting) EXPECT_GT(box.low.x, -1);
    loaded_.BeginComparison();
    EXPECT_EQ(Places(loaded_.before()), last);
    EXPECT_EQ(Places(loaded_.after()), places);
  }

  double now_s_ = 0;
};

TEST_P(Content, ComesIsReplacedAndGoesWhileTheLastStateStays) {
  PutMesh(scene_, 1, CubeAt(1, grey_));
  PutInstance(scene_, 1, 1);
  PutInstance(scene_, 2, 1, {{1, 0, 0}});
  ASSERT_TRUE(Set().is_new_scene);
  const Scene first = scene_;

  PutMesh(scene_, 2, CubeAt(5, AddMaterial(scene_, "New", vec3(0.2f))));
  PutInstance(scene_, 3, 2);
  ExpectPlaces({1, 2, 5});
  PutMesh(scene_, 1, CubeAt(3, grey_));  // It was merged.
  ExpectPlaces({3, 4, 5});
  PutInstance(scene_, 2, 2, {{1, 0, 0}});
  ExpectPlaces({3, 5, 6});
  PutMesh(scene_, 2, {});  // With its instances still there.
  ExpectPlaces({3});
  PutMesh(scene_, 2, CubeAt(8, grey_));
  ExpectPlaces({3, 8, 9});
  scene_ = first;  // It has fewer meshes and materials.
  ExpectPlaces({1, 2});
}

TEST_P(Content, OfAnotherSceneIsMerged) {
  const auto blank = std::make_shared<const Mesh>();
  scene_.meshes.push_back(blank);
  Set();
  PutMesh(scene_, 0, CubeAt(2, grey_));
  EXPECT_TRUE(Set().is_new_scene);
  EXPECT_EQ(loaded_.view().bvh.top_level_count, 0);
  EXPECT_EQ(Places(loaded_.view()), std::vector{2});
}

TEST_P(Content, GlossIsNoNewsToTheCellsUnlessItStopsLight) {
  Set();
  scene_.materials[grey_].roughness = 0.2f;
  scene_.materials[grey_].metallic = 1;
  EXPECT_FALSE(loaded_.Set(scene_, ++now_s_).value().has_value());
  scene_.materials[grey_].transmission = 1;
  Set(++now_s_);
  scene_.materials[grey_].metallic = 0;
  EXPECT_TRUE(Set(++now_s_).has_relit);
}

// After each edit, the light is that of the same scene loaded from nothing.
TEST_P(Content, GivesTheLightThatItGivesInAFile) {
  PutMesh(scene_, 0, {{Inverted(Cube(3, grey_))}});
  AddPointLight(scene_, "Lamp", {0, 2, 0}, 20).baked = true;
  Set();
  constexpr int kPaint = 1;
  constexpr int kGlow = 2;
  const auto furniture = [](float height) {
    Primitive shade = Quad({-2, height, -2}, {0, 0, 4}, {3, 0, 0}, kPaint);
    shade.colors.assign(shade.positions.size(), vec4(0.6f, 1, 1, 1));
    return Mesh{{shade, Sphere({1.5f, -1, 0}, 0.5f, kGlow, 6)}};
  };
  const auto only_right = glm::mat3x2(0.1f, 0, 0, 1, 0.7f, 0);
  const std::vector<std::function<void()>> edits{
      [&] {
        scene_.images.push_back(TwoTexels(kWhite, kDark));
        AddMaterial(scene_, "Paint", vec3(0.9f));
        AddMaterial(scene_, "Glow", vec3(0.3f), vec3(20));
        scene_.materials[kPaint].base_color_texture.image = 0;
        PutMesh(scene_, 1, furniture(0));
        PutInstance(scene_, 1, 1);
      },
      [&] { scene_.materials[kPaint].base_color_texture.uv_transform = only_right; },
      [&] { scene_.images.Mutable(0) = TwoTexels(kDark, kWhite); },
      [&] { scene_.materials[kGlow].emission_texture.image = 0; },
      [&] { scene_.materials[kGlow].emission_texture.uv_transform = only_right; },
      [&] { scene_.images.Mutable(0) = TwoTexels(kWhite, kDark); },
      [&] {
        scene_.materials[kPaint].alpha_mode = AlphaMode::kMask;
        scene_.images.Mutable(0) = TwoTexels(kWhite, kClear);
      },
      [&] { scene_.materials[kGlow].emission_nits = vec3(0); },
      [&] {
        scene_.materials[kPaint] = Material();
        scene_.materials[kPaint].emission_nits = vec3(5);
        PutMesh(scene_, 1, furniture(-2));
      }};
  const std::vector<Receiver> at{{{0, kLiftM - 3, 0}, {0, 1, 0}}, {{0, 3 - kLiftM, 0}, {0, -1, 0}}};
  std::vector<vec3> last = Lux(loaded_.view(), at, 200);
  for (size_t i = 0; i < edits.size(); ++i) {
    SCOPED_TRACE(i);
    const Scene from = scene_;
    edits[i]();
    const auto prepared = i % 2 == 0 ? loaded_.Prepare(from, scene_) : nullptr;
    ASSERT_FALSE(Set(++now_s_).is_new_scene);
    loaded_.BeginComparison();
    DeviceScene file(*device_, dvec3(0));
    ASSERT_TRUE(file.Set(scene_).ok());
    const std::vector<vec3> expected = Lux(file.view(), at, 200);
    const std::vector<vec3> lux = Lux(loaded_.view(), at, 200);
    const std::vector<vec3> before = Lux(loaded_.before(), at, 200);
    float most_change = 0;
    for (size_t j = 0; j < at.size(); ++j) {
      EXPECT_NEAR(lux[j].x / expected[j].x, 1, 0.01);
      EXPECT_NEAR(before[j].x / last[j].x, 1, 0.04);  // It chooses among both states' lights.
      most_change = std::max(most_change, std::abs(expected[j].x / last[j].x - 1));
    }
    EXPECT_GT(most_change, 0.08);
    last = expected;
  }
}

TEST_P(Content, OutdatesSurveysOnlyWhereRaysStopOtherwise) {
  scene_.images.push_back(TwoTexels(kWhite, kWhite));
  scene_.materials[grey_].base_color_texture.image = 0;
  const int spare = AddMaterial(scene_, "Spare", vec3(1));
  Set();
  scene_.images.Mutable(0) = TwoTexels(kDark, kDark);
  scene_.materials[spare].transmission = 1;
  const SceneChange repainted = Set();
  EXPECT_TRUE(repainted.has_relit && !repainted.has_moved && repainted.resting.empty());
  EXPECT_FALSE(loaded_.view().surfaces.has_unmarked_holes);

  scene_.materials[grey_].alpha_mode = AlphaMode::kMask;
  Set();
  scene_.images.Mutable(0) = TwoTexels(kClear, kClear);
  EXPECT_FALSE(Set().resting.empty());
  EXPECT_FALSE(IsAt(loaded_.view(), -50));

  scene_.images.push_back(TwoTexels(kDark, kDark));
  PutMesh(scene_, 1, CubeAt(1, grey_));
  EXPECT_FALSE(loaded_.Set(scene_).value().has_value());
}

TEST_P(Content, ThatStreamsInAndOutTakesNoMoreMemory) {
  constexpr int kPieces = 4;
  Set();
  for (int piece = 1; piece <= kPieces; ++piece) {
    PutMesh(scene_, piece, {});
    scene_.images.push_back(TwoTexels(kWhite, kWhite));
    scene_.materials.push_back({});
  }
  Random random(3);
  std::array<size_t, 2> most_bytes{};
  for (int step = 0; step < 300; ++step) {
    const int piece = 1 + step % kPieces;
    if (step >= kPieces) {
      scene_.instances.Erase(step + 1 - kPieces);
      PutMesh(scene_, piece, {});
      scene_.materials[piece] = {};
      Set(++now_s_);
    }
    const int side = 32 + static_cast<int>(random.Bits() % 32);
    scene_.images.Mutable(piece - 1) = std::make_shared<Image>(
        Image{side, side, std::vector<uint8_t>(static_cast<size_t>(side) * side * 4, 200)});
    scene_.materials[piece].emission_nits = vec3(1);
    scene_.materials[piece].emission_texture.image = piece - 1;
    PutMesh(scene_, piece, {{Sphere(vec3(0), 0.4f, piece, side / 4)}});
    PutInstance(scene_, step + 1, piece, {{piece, 0, 0}});
    ASSERT_FALSE(Set(++now_s_).is_new_scene);
    if (step % 3 == 0) loaded_.BeginComparison();
    size_t& most = most_bytes[step < 60 ? 0 : 1];
    most = std::max(most, device_->allocated_bytes());
  }
  // All the pieces together are thirty times what four of them take.
  EXPECT_LT(most_bytes[1], most_bytes[0] * 3 / 2);
  EXPECT_EQ(Places(loaded_.view()), (std::vector{1, 2, 3, 4}));
}

// These change a mesh after it was prepared, which no caller may. It shows which work was used.
TEST_P(Content, ThatWasPreparedIsNotBuiltAgain) {
  Set();
  const Scene from = scene_;
  const int glow = AddMaterial(scene_, "Glow", vec3(0), vec3(100));
  const auto mesh = std::make_shared<Mesh>(CubeAt(1, glow));
  scene_.meshes.push_back(mesh);
  std::shared_ptr<const void> prepared = loaded_.Prepare(from, scene_);
  *mesh = CubeAt(5, glow);
  Set();
  prepared = nullptr;
  PutInstance(scene_, 1, 1);
  Set();
  EXPECT_EQ(Places(loaded_.view()), std::vector{1});
  const std::vector<vec3> lux = Lux(loaded_.view(), {{{1, 0.5f, 0.251f}, {0, 0, -1}}}, 50);
  EXPECT_NEAR(lux[0].x / (100 * kPi), 1, 0.03);
  EXPECT_EQ(loaded_.Prepare(scene_, scene_), nullptr);
}

TEST_P(Content, OfAnotherSceneIsPreparedMergedAndMayBeEditedSince) {
  Set();
  const Scene from = scene_;
  const auto mesh = std::make_shared<Mesh>(CubeAt(1, grey_));
  scene_.meshes.Mutable(0) = mesh;
  PutMesh(scene_, 1, CubeAt(2, grey_));
  PutInstance(scene_, 1, 1);
  const auto prepared = loaded_.Prepare(from, scene_);
  *mesh = CubeAt(5, grey_);
  PutInstance(scene_, 1, 1, {{1, 0, 0}});
  EXPECT_TRUE(Set().is_new_scene);
  EXPECT_EQ(Places(loaded_.before()), (std::vector{1, 3}));
  EXPECT_FALSE(loaded_.has_movers());
}

TEST_P(Content, ThatWasPreparedForAnotherMappingIsBuiltAgain) {
  scene_.sky.radiance_nits = vec3(100);
  scene_.images.push_back(TwoTexels(kWhite, kClear));
  Set();
  const Scene from = scene_;
  const int mask = AddMaterial(scene_, "Mask", vec3(1));
  scene_.materials[mask].base_color_texture = {0, 0, glm::mat3x2(0, 0, 0, 0, 0.25f, 0)};
  PutMesh(scene_, 1, CubeAt(1, mask));
  PutInstance(scene_, 1, 1);
  const auto prepared = loaded_.Prepare(from, scene_);
  scene_.materials[mask].alpha_mode = AlphaMode::kMask;
  scene_.materials[mask].base_color_texture.uv_transform[2].x = 0.75f;
  Set();
  EXPECT_FALSE(IsAt(loaded_.view(), 1));
}

TEST_P(Content, IsPreparedWhileTheSceneIsEditedAndOutlivesIt) {
  std::shared_ptr<const void> prepared;
  DeviceScene loaded(*device_, dvec3(0));
  ASSERT_TRUE(loaded.Set(scene_).ok());
  const Scene from = scene_;
  Scene to = scene_;
  PutMesh(to, 1, CubeAt(1, grey_));
  PutMesh(to, 2, {{Sphere({2, 0, 0}, 0.4f, grey_, 60)}});
  std::jthread thread([&] { prepared = loaded.Prepare(from, to); });
  for (int step = 0; step < 20; ++step) {
    PutMesh(scene_, 1, CubeAt(7, grey_));
    PutInstance(scene_, 1, 1);
    ASSERT_TRUE(loaded.Set(scene_, step).ok());
  }
  thread.join();
  scene_.meshes.push_back(to.meshes[2]);
  PutInstance(scene_, 2, 2);
  ASSERT_TRUE(loaded.Set(scene_, 20).ok());
  EXPECT_EQ(Places(loaded.view()), (std::vector{2, 7}));
}

TEST(Checks, GiveUpInsideAWhiteSolidUnlessTheyFindLight) {
  const auto longest = [](vec3 nits, bool is_room, bool has_stone = false,
                          bool is_double_sided = true) {
    Scene scene;
    const Primitive cube = Cube(1, AddMaterial(scene, "White", vec3(1), nits));
    scene.materials[0].double_sided = is_double_sided;
    AddObject(scene, "Solid", {is_room ? Inverted(cube) : cube});
    if (has_stone) AddObject(scene, "Stone", {Box(vec3(0.1f), vec3(0.4f), 0)});
    const std::unique_ptr<Device> device = MakeCpuDevice(1);
    DeviceScene loaded(*device, dvec3(0));
    EXPECT_TRUE(loaded.Set(scene).ok());
    TraceChecks stage{};
    stage.scene = loaded.view();
    uint32_t most = 0;
    for (uint32_t seed = 0; seed < 20; ++seed) {
      Path path({vec3(0), vec3(0)}, {vec2(0.3f), 1}, {kRemoraLevels, false}, seed);
      uint32_t bounces = 0;
      for (Ray ray{}; path.NextRay(stage.scene, ray); bounces += ray.any_hit ? 0 : 1) {
        stage.Continue(path, ray, TraceOnHost(stage.scene, ray));
      }
      most = std::max(most, bounces);
    }
    return most;
  };
  EXPECT_EQ(longest(vec3(0), false), kMostBouncesInSolid);
  const uint32_t with_front_faces = longest(vec3(0), false, true);
  EXPECT_GT(with_front_faces, kMostBouncesInSolid);
  EXPECT_LT(with_front_faces, 2 * kMostBouncesInSolid);
  EXPECT_GT(longest(vec3(1), false), 4 * kMostBouncesInSolid);
  EXPECT_EQ(longest(vec3(1), false, false, false), kMostBouncesInSolid) << "it glows outwards only";
  EXPECT_GT(longest(vec3(0), true), 4 * kMostBouncesInSolid);
}

INSTANTIATE_TEST_SUITE_P(Intersectors, Content,
                         testing::Values(Intersector::kEmbree, Intersector::kWideBvh),
                         TracedScene::NameOf);

}  // namespace
}  // namespace remora::test
