// Instances, movers and the frozen states of a scene, on each way of intersecting rays.

#include <algorithm>
#include <functional>
#include <string>

#include <gtest/gtest.h>

#include "tests/server/world/edited_scene.h"
#include "tests/server/world/failing_device.h"

namespace remora::test {
namespace {

void Edit(Scene& scene, uint32_t id, const std::function<void(Node&)>& edit) {
  edit(*std::ranges::find(scene.nodes, id, &Node::id));
  Place(scene);
}

void MoveTo(Scene& scene, uint32_t id, const Transform& transform) {
  Edit(scene, id, [&](Node& node) { node.transform = transform; });
}

void Hide(Scene& scene, uint32_t id, bool hidden = true) {
  Edit(scene, id, [&](Node& node) { node.hidden = hidden; });
}

// Copies of a node's mesh in a row along x, a metre apart.
void Repeat(Scene& scene, uint32_t id, int copies) {
  Placements placements(copies, glm::mat4x3(1));
  for (int i = 0; i < copies; ++i) placements[i][3].x = static_cast<float>(i);
  Edit(scene, id, [&](Node& node) { node.placements = std::make_shared<Placements>(placements); });
}

class Instances : public EditedScene {
 protected:
  // Has a node's instances leave the merged triangles, and ends with it at `transform`.
  void Unmerge(uint32_t node, const Transform& transform) {
    MoveTo(scene_, node, {{0, 77, 0}});
    Set();
    MoveTo(scene_, node, transform);
    Set(1);
  }
};

TEST_P(Instances, GiveTheLightOfMergedTriangles) {
  AddObject(scene_, "Room", {Inverted(Cube(3, grey_))});
  const int glow = AddMaterial(scene_, "Glow", vec3(0.3f), vec3(100));
  const uint32_t lamp =
      AddObject(scene_, "Lamp",
                {Sphere({0, 0, 0}, 0.5f, glow, 6), Box({0.6f, 0, 0}, vec3(1), grey_),
                 Quad({-1, 0, 0}, {0, 0, 0.5f}, {0, 1, 0}, glow)},
                Twisted({0.3, 0.2, 0}));
  Set();
  const std::vector<Receiver> at{
      {{0, kLiftM - 3, 0}, {0, 1, 0}}, {{3 - kLiftM, 1, 1}, {-1, 0, 0}}, {{-2, 2, 0}, vec3(0)}};
  const std::vector<vec3> merged = Lux(loaded_.view(), at, 200);
  ASSERT_EQ(loaded_.view().bvh.top_level_count, 0);
  Unmerge(lamp, Twisted({0.3, 0.2, 0}));
  ASSERT_EQ(loaded_.view().bvh.top_level_count, 1);
  const std::vector<vec3> instanced = Lux(loaded_.view(), at, 200);
  for (size_t i = 0; i < at.size(); ++i) {
    EXPECT_GT(merged[i].x, 1);
    EXPECT_NEAR(instanced[i].x / merged[i].x, 1, 0.01) << i;
  }
}

// Inside any closed surface that glows, the irradiance is pi x nits / (1 - albedo).
TEST_P(Instances, ThatGlowAreUnbiasedUnderAnyMapAndFarAway) {
  const int glow = AddMaterial(scene_, "Glow", vec3(0.5f), vec3(100));
  const uint32_t room = AddObject(scene_, "Room", {Inverted(Sphere({40, 0, 0}, 4, glow, 4))});
  Set();
  for (const dvec3 place : {dvec3(0), dvec3(4000.123, 10, -3000)}) {
    const Transform transform = Twisted(place);
    Unmerge(room, transform);
    const vec3 middle(ToMatrix(transform) * glm::dvec4(40, 0, 0, 1));
    for (const vec3 lux :
         Lux(loaded_.view(), {{middle, vec3(0)}, {middle + 0.3f, {0, 1, 0}}}, 1000)) {
      EXPECT_NEAR(lux.x / (200 * kPi), 1, 0.02) << place.x;
    }
  }
}

TEST_P(Instances, LetNoLightInAndDoNotShadowThemselves) {
  const uint32_t box = AddObject(scene_, "Box", {Cube(2, grey_)});
  scene_.sky.radiance_nits = vec3(100);
  Set();
  Random random(1);
  for (const dvec3 place : {dvec3(0), dvec3(4000.123, 10, -3000)}) {
    Transform transform = Twisted(place);
    transform.shear = dvec3(0);  // Land can step out of an acute corner, merged or not.
    Unmerge(box, transform);
    EXPECT_EQ(Lux(loaded_.view(), {{vec3(place), vec3(0)}}, 1000)[0], vec3(0));

    transform.shear.x = 5;
    Unmerge(box, transform);
    std::vector<Ray> rays(5000);
    for (Ray& ray : rays) {
      const vec3 direction = SampleCap(random.Next2(), -1);
      ray = {vec3(place) - 30.0f * direction, kFar, direction, false};
    }
    const std::vector<SpotView> landings = Cast(loaded_.view(), rays);
    for (size_t i = 0; i < rays.size(); ++i) {
      ASSERT_NE(landings[i].normal, vec3(0));
      const vec3 away = Basis(landings[i].normal).ToWorld(SampleCosine(random.Next2()));
      rays[i] = {landings[i].position, kFar, away, false};
    }
    for (const SpotView& again : Cast(loaded_.view(), rays)) ASSERT_EQ(again.normal, vec3(0));
  }
}

TEST_P(Instances, ThatAreScaledFlatStillStopRays) {
  const uint32_t box = AddObject(scene_, "Box", {Cube(1, grey_)});
  Set();
  Unmerge(box, {.translation_m = {0, 2, 0}, .scale = {1, 0, 1}});
  const SpotView landing = Cast(loaded_.view(), {{{0.2f, 5, 0}, kFar, {0, -1, 0}, false}})[0];
  EXPECT_NEAR(landing.position.y, 2, 1e-3);
  EXPECT_NEAR(landing.normal.y, 1, 1e-5);
  MoveTo(scene_, box, {.scale = dvec3(0)});
  Set(2);
  EXPECT_FALSE(IsAt(loaded_.view(), 0));
}

TEST_P(Instances, BecomeMoversAndComeToRest) {
  const uint32_t crate = AddObject(scene_, "Crate", {Cube(0.25f, grey_)});
  EXPECT_TRUE(Set().is_new_scene);
  EXPECT_FALSE(loaded_.Set(scene_).value().has_value());
  const auto middles = [](const SceneChange& change) {
    std::vector<int> xs;
    for (const Aabb& box : change.resting) xs.push_back(static_cast<int>(roundf(box.center().x)));
    return xs;
  };
  const auto move = [&](double x, double now_s) {
    MoveTo(scene_, crate, {{x, 0, 0}});
    const SceneChange change = Set(now_s);
    EXPECT_TRUE(change.has_moved && !change.is_new_scene);
    return middles(change);
  };
  EXPECT_EQ(move(1, 1), (std::vector{0, 1}));
  EXPECT_EQ(move(2, 2), (std::vector{1, 2}));
  EXPECT_FALSE(loaded_.has_movers());
  EXPECT_EQ(move(3, 2.1), (std::vector{2, 3}));
  EXPECT_EQ(move(4, 2.2), std::vector<int>{});
  EXPECT_TRUE(loaded_.has_movers());
  EXPECT_TRUE(IsAt(loaded_.view(), 4));
  for (const float x : {0.f, 1.f, 2.f, 3.f, 4.f}) EXPECT_FALSE(IsAt(loaded_.resting_view(), x));

  EXPECT_FALSE(loaded_.Rest(2.4).has_value());
  EXPECT_EQ(middles(loaded_.Rest(2.5).value()), std::vector{4});
  EXPECT_FALSE(loaded_.has_movers());
  EXPECT_TRUE(IsAt(loaded_.resting_view(), 4));

  move(5, 3);
  move(6, 3.1);
  Hide(scene_, crate);
  EXPECT_TRUE(Set(3.2).resting.empty());
  EXPECT_FALSE(loaded_.has_movers());
  Hide(scene_, crate, false);
  EXPECT_EQ(middles(Set(3.25)), std::vector{6});
}

TEST(Hits, SayWhetherTheirInstanceMovesAndIsSolid) {
  Scene scene;
  const int grey = AddMaterial(scene, "Grey", vec3(0.5f));
  const std::unique_ptr<Device> host = MakeCpuDevice(1, Intersector::kWideBvh);
  DeviceScene loaded(*host, dvec3(0));
  const std::array shapes{Cube(1, grey), Inverted(Cube(1, grey)),
                          Quad({-1, 0, -1}, {0, 0, 2}, {2, 0, 0}, grey)};
  for (size_t i = 0; i < shapes.size(); ++i) {
    const uint32_t node = AddObject(scene, "Shape", {shapes[i]});
    for (int moves = 0; moves < 3; ++moves) {
      MoveTo(scene, node,
             {.translation_m = {10.0 * static_cast<double>(i), moves, 0}, .scale = {-1, 1, 1}});
      ASSERT_TRUE(loaded.Set(scene).ok());
      const SceneView view = loaded.view();
      const Ray ray{{10 * i + 0.1, 9, 0.3}, kFar, {0, -1, 0}, false};
      const Hit hit = TraceBvh<true>(view.bvh, view.surfaces, ray);
      ASSERT_TRUE(hit);
      EXPECT_EQ(view.surfaces.IsMover(hit), moves == 2);
      EXPECT_EQ(view.surfaces.IsSolid(hit), moves > 0 && i == 0);
      EXPECT_NEAR(view.surfaces.NormalOf(hit).y, i == 1 ? -1 : 1, 1e-6);
    }
  }
}

// The rows pass through every tier, while two earlier states are held.
TEST_P(Instances, StayWhereEachStateHasThem) {
  const std::array rows{
      AddObject(scene_, "Merged", {Cube(0.25f, grey_)}),
      AddObject(scene_, "Still", {Sphere(vec3(0), 0.25f, grey_, 50)}, {{0, 0, 1}}),
      AddObject(scene_, "Few", {Cube(0.25f, grey_)}, {{0, 0, 2}})};
  const std::array copies{300, 280, 5};
  for (int row = 0; row < 3; ++row) Repeat(scene_, rows[row], copies[row]);
  Set();
  using Heights = std::array<int, 3>;  // Negative where a row is hidden.
  const auto check = [&](const SceneView& view, const Heights& heights) {
    std::vector<Ray> rays;
    for (int row = 0; row < 3; ++row) {
      for (int i = 0; i < copies[row]; ++i) {
        rays.push_back({{i + 0.01, 50, row + 0.02}, kFar, {0, -1, 0}, false});
      }
    }
    const std::vector<SpotView> landings = Cast(view, rays);
    for (size_t i = 0; i < rays.size(); ++i) {
      const int height =
          landings[i].normal == vec3(0) ? -1 : static_cast<int>(landings[i].position.y);
      ASSERT_EQ(height, heights[static_cast<int>(rays[i].origin.z)]) << i;
    }
  };
  Heights present{};
  Heights before{};
  Heights after{};
  SceneView held_before = loaded_.before();
  SceneView held_after = loaded_.after();
  Random random(2);
  double now_s = 0;
  for (int step = 0; step < 60; ++step) {
    SCOPED_TRACE(step);
    const uint32_t row = random.Bits() % 3;
    present[row] = random.Next() < 0.2f ? -1 : static_cast<int>(random.Bits() % 40);
    Edit(scene_, rows[row], [&](Node& node) {
      node.hidden = present[row] < 0;
      node.transform.translation_m.y = present[row];
    });
    ASSERT_TRUE(loaded_.Set(scene_, now_s += 0.2 * random.Next()).ok());
    loaded_.Rest(now_s);
    if (step % 4 == 3) {
      loaded_.BeginComparison();
      before = std::exchange(after, present);
      held_before = loaded_.before();
      held_after = loaded_.after();
    }
    check(loaded_.view(), present);
    check(held_before, before);
    check(held_after, after);
  }
}

TEST_P(Instances, ThatKeepMovingTakeNoMoreMemory) {
  const int glow = AddMaterial(scene_, "Glow", vec3(0.5f), vec3(1));
  const uint32_t crates = AddObject(scene_, "Crates", {Cube(0.25f, glow)});
  Repeat(scene_, crates, 500);
  AddPointLight(scene_, "Lamp", {0, 5, 0}, 10);
  Set();
  size_t bytes = 0;
  for (int step = 1; step < 40; ++step) {
    MoveTo(scene_, crates, {{0, step, 0}});
    scene_.lights[0].intensity += 1;
    Set(0.01 * step);
    if (step % 3 == 0) loaded_.BeginComparison();
    if (step == 15) bytes = device_->allocated_bytes();
  }
  EXPECT_EQ(device_->allocated_bytes(), bytes);
}

TEST_P(Instances, OfAMaterialThatTurnsClearLetRaysThrough) {
  AddObject(scene_, "Pane", {Cube(1, grey_)});
  Set();
  scene_.materials[grey_].transmission = 1;
  const SceneChange change = Set();
  EXPECT_FALSE(change.is_new_scene || change.has_moved);
  EXPECT_EQ(change.resting.size(), 1);
  loaded_.BeginComparison();
  EXPECT_TRUE(IsAt(loaded_.before(), 0));
  EXPECT_FALSE(IsAt(loaded_.after(), 0));
}

// Two sealed rooms, each with lamps, emitters and a veil. Only the second one is edited.
TEST_P(Instances, ThatDidNotChangeGiveTheSameBitsBeforeAndAfter) {
  const int veil = AddMaterial(scene_, "Veil", vec3(0.5f));
  scene_.materials[veil].transmission = 0.5f;
  std::vector<Receiver> at;
  uint32_t bulb = 0;
  uint32_t crate = 0;
  int glow = 0;
  for (const double x : {0.0, 5.0}) {
    AddObject(scene_, "Room", {Inverted(Cube(2, grey_))}, {{x, 0, 0}});
    glow = AddMaterial(scene_, "Glow", vec3(0.5f), vec3(50));
    bulb = AddObject(scene_, "Bulb", {Sphere(vec3(0), 0.2f, glow, 5)}, {{x, 1, 0}});
    crate = AddObject(scene_, "Crate", {Cube(0.5f, veil)}, {{x + 1, -1, 0}});
    AddPointLight(scene_, "Live", {x, 0, 1}, 10);
    AddPointLight(scene_, "Baked", {x, 0, -1}, 10).baked = true;
    at.push_back({{x, kLiftM - 2, 0}, {0, 1, 0}});
  }
  AddSun(scene_, "Sun", {0, -1, 0}, 100);
  Set();
  const Scene first = scene_;
  for (const Node& node : first.nodes) {  // So that both rooms have instances in one top level.
    if (node.name == "Crate") MoveTo(scene_, node.id, {node.transform.translation_m + 0.1});
  }
  Set();
  loaded_.BeginComparison();

  struct Case {
    std::function<void()> edit;
    bool shows;
  };
  const auto white = std::make_shared<Panorama>(Panorama{2, 1, {vec3(1), vec3(2)}});
  const std::vector<Case> cases{
      {[&] { scene_.lights[3].intensity = 500; }, true},
      {[&] { scene_.lights[3].position_m.y = 1.5; }, true},
      {[&] { scene_.lights[3].baked = false; }, true},
      {[&] { scene_.lights[2].intensity = 0; }, true},
      {[&] {
         AddPointLight(scene_, "New", {4, 1, 1}, 70);
       },
       true},
      {[&] {
         AddSun(scene_, "Moon", {0.6f, -0.8f, 0}, 1);
       },
       false},
      {[&] {
         scene_.sky = {vec3(10), white};
       },
       false},
      {[&] {
         MoveTo(scene_, crate, {{5, -1, 0}});
       },
       true},
      {[&] {
         MoveTo(scene_, bulb, Twisted({4, 0, 0}));
       },
       true},
      {[&] { scene_.materials[glow].emission_nits = vec3(900); }, true},
      {[&] { scene_.materials[glow].emission_nits = vec3(0); }, true},
      {[&] { scene_.materials[glow].emission_nits = vec3(300); }, true},
      {[&] { Hide(scene_, bulb); }, true},
  };
  // With one job a receiver, only the order of a GPU's sums can differ.
  const float rounding = device_->intersector() == Intersector::kEmbree ? 0 : 1e-5f;
  for (size_t i = 0; i < cases.size(); ++i) {
    cases[i].edit();
    ASSERT_FALSE(Set().is_new_scene);
    loaded_.BeginComparison();
    const std::vector<Receiver> many(10, at[0]);
    const std::vector<vec3> before = Lux(loaded_.before(), many, 1);
    const std::vector<vec3> after = Lux(loaded_.after(), many, 1);
    for (size_t j = 0; j < many.size(); ++j) {
      ASSERT_GT(before[j].x, 0);
      ASSERT_NEAR(after[j].x, before[j].x, rounding * before[j].x) << i;
    }
    const float was = Lux(loaded_.before(), {at[1]}, 150)[0].x;
    const float is = Lux(loaded_.after(), {at[1]}, 150)[0].x;
    EXPECT_EQ(std::abs(is / was - 1) > 1e-3f, cases[i].shows) << i;
    EXPECT_NEAR(is / Lux(loaded_.view(), {at[1]}, 150)[0].x, 1, 0.1) << i;
  }
}

// A row of sealed rooms that glow, enough for a settled set. Each has a bulb as bright as its walls
// and just as grey, so its irradiance is known whatever the bulb does.
TEST_P(Instances, AmongManyThatGlowAreUnbiasedAndStable) {
  const int glow = AddMaterial(scene_, "Glow", vec3(0.5f), vec3(100));
  const uint32_t rooms = AddObject(scene_, "Rooms", {Inverted(Cube(0.45f, glow))});
  Repeat(scene_, rooms, 300);
  const uint32_t bulb = AddObject(scene_, "Bulb", {Cube(0.15f, glow)}, {{0, 0.2, 0}});
  const uint32_t far = AddObject(scene_, "Far", {Cube(0.15f, glow)}, {{100, 0.2, 0}});
  Repeat(scene_, far, 200);
  Set();
  const auto floor_at = [](float x) { return Receiver{{x, kLiftM - 0.45f, 0}, {0, 1, 0}}; };
  const std::vector<std::function<void()>> edits{[&] {
                                                   MoveTo(scene_, bulb, {{1, 0, 0}});
                                                 },
                                                 [&] {
                                                   MoveTo(scene_, far, {{100, 0.1, 0}});
                                                 },
                                                 [&] {
                                                   MoveTo(scene_, bulb, {{0, 0, 0}});
                                                 },
                                                 [&] { Hide(scene_, far); },
                                                 [&] { Hide(scene_, bulb); }};
  std::vector<uint32_t> edited;
  for (size_t i = 0; i < edits.size(); ++i) {
    edits[i]();
    Set(static_cast<double>(i));
    loaded_.BeginComparison();
    edited.push_back(loaded_.view().lights.emitters.edited.glows.size);
    for (const SceneView& view : {loaded_.view(), loaded_.before(), loaded_.after()}) {
      for (const vec3 lux : Lux(view, {floor_at(0), floor_at(1)}, 100)) {
        EXPECT_NEAR(lux.x / (200 * kPi), 1, 0.05) << i;
      }
    }
    const float untouched = Lux(loaded_.before(), {floor_at(2)}, 1)[0].x;
    EXPECT_NEAR(Lux(loaded_.after(), {floor_at(2)}, 1)[0].x, untouched, 1e-5 * untouched) << i;
  }
  // The third edit has the far bulbs settle again.
  EXPECT_EQ(edited, (std::vector<uint32_t>{1, 201, 1, 1, 0}));
}

TEST_P(Instances, StayAsTheyWereWhenMemoryRunsOut) {
  const int glow = AddMaterial(scene_, "Glow", vec3(0.5f), vec3(1));
  const uint32_t ball = AddObject(scene_, "Ball", {Sphere(vec3(0), 1, glow, 40)});
  Scene moved = scene_;
  MoveTo(moved, ball, {{5, 0, 0}});
  AddPointLight(moved, "Lamp", {0, 5, 0}, 10);
  int failures = 0;
  for (;; ++failures) {
    FailingDevice device(GetParam());
    DeviceScene loaded(device, dvec3(0));
    ASSERT_TRUE(loaded.Set(scene_).ok());
    device.allocations_to_failure = failures;
    const absl::Status status = loaded.Set(moved).status();
    if (status.ok()) break;
    EXPECT_TRUE(absl::IsResourceExhausted(status));
    const auto is_at = [&](float x) {
      const Ray ray{{x, 9, 0.1f}, kFar, {0, -1, 0}, false};
      SpotView landing{};
      device.Run(CastRays{loaded.view(), {&ray, 1}, &landing});
      return landing.normal != vec3(0);
    };
    EXPECT_TRUE(is_at(0) && !is_at(5)) << failures;
    EXPECT_TRUE(loaded.Set(moved).value().value().is_new_scene);
    EXPECT_TRUE(!is_at(0) && is_at(5)) << failures;
  }
  EXPECT_GT(failures, 3);
}

INSTANTIATE_TEST_SUITE_P(Intersectors, Instances,
                         testing::Values(Intersector::kEmbree, Intersector::kWideBvh),
                         TracedScene::NameOf);

}  // namespace
}  // namespace remora::test
