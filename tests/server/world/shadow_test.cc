// What arrives from lights that have a size, past what casts no shadow, and through glass. Paths
// and MeasureDirect each face the same closed forms.

#include <cmath>

#include "server/world/direct_meter.h"
#include "tests/server/world/rooms.h"
#include "tests/server/world/traced_scene.h"

namespace remora::test {
namespace {

constexpr vec3 kFacingUp{0, 1, 0};
constexpr Receiver kAtOrigin{vec3(0), kFacingUp};

// Level, and 1 km wide unless it ends at x = `edge_m`. Returns its material.
Material& AddSheet(Scene& scene, float height_m, vec3 color = vec3(0), float edge_m = 500) {
  const int material = AddMaterial(scene, "Sheet", color);
  AddObject(scene, "Sheet",
            {Quad({-500, height_m, -500}, {500 + edge_m, 0, 0}, {0, 0, 1000}, material)});
  return scene.materials[material];
}

Material& AddGlass(Scene& scene, float height_m, vec3 tint) {
  Material& glass = AddSheet(scene, height_m, tint);
  glass.transmission = 1;
  return glass;
}

// It faces down, with its width along x.
Light& AddPanel(Scene& scene, dvec3 position_m, float width_m, float height_m, float nits) {
  Light& light = AddPointLight(scene, "Panel", position_m, nits * width_m * height_m);
  light.type = LightType::kRectangle;
  light.direction = -kFacingUp;
  light.width_m = width_m;
  light.height_m = height_m;
  return light;
}

// The lux for each nit of a level rectangle that has a corner 1 m above the point.
double FromCorner(double x, double z) {
  const auto term = [](double a, double b) {
    return a / std::hypot(1, a) * std::atan(b / std::hypot(1, a));
  };
  return (term(x, z) + term(z, x)) / 2;
}

double UnderPanel(dvec3 center, double width, double height) {
  const dvec3 low = (center - dvec3(width, 0, height) / 2.0) / center.y;
  const dvec3 high = (center + dvec3(width, 0, height) / 2.0) / center.y;
  return FromCorner(high.x, high.z) - FromCorner(low.x, high.z) - FromCorner(high.x, low.z) +
         FromCorner(low.x, low.z);
}

// The share of a disc that lies beyond a line, at this many radii from its centre.
float BeyondLine(float offset) {
  return (std::acos(offset) - offset * std::sqrt(1 - offset * offset)) / kPiF;
}

void SetNoShadow(Scene& scene, size_t node) {
  scene.nodes[node].no_shadow = true;
  Place(scene);
}

// Of the light without its shadow. It leaves room for MeasureDirect's 64 rays, and for the paths'
// noise.
constexpr float kTolerance = 0.025f;

class Shadows : public TracedScene {
 protected:
  Shadows() { AddSheet(scene_, -100); }

  // All that a cell would hold if the lights were baked.
  vec3 ByPaths(const Receiver& at = kAtOrigin) {
    Scene baked = scene_;
    for (Light& light : baked.lights) light.baked = true;
    DeviceScene loaded(*device_, dvec3(0));
    EXPECT_TRUE(loaded.Set(baked).ok());
    return Measure(loaded.view(), at, 1024).color;
  }

  vec3 Directly(const Receiver& at) {
    DeviceScene loaded(*device_, dvec3(0));
    EXPECT_TRUE(loaded.Set(scene_).ok());
    const std::vector<Spot> points{{dvec3(at.position), at.normal}};
    uint64_t rays = 0;
    return DirectMeter(*device_, dvec3(0)).Measure(loaded.view(), points, rays).value()[0];
  }

  // `whole` is what errors are measured against: the light without its shadow.
  static void ExpectNear(vec3 lux, vec3 expected, float whole) {
    for (int i = 0; i < 3; ++i) {
      EXPECT_NEAR(lux[i], expected[i], expected[i] > 0 ? kTolerance * whole : 0) << i;
    }
  }

  void ExpectBoth(vec3 expected, float whole, const Receiver& at = kAtOrigin) {
    ExpectNear(ByPaths(at), expected, whole);
    ExpectNear(Directly(at), expected, whole);
  }
  void ExpectBoth(double lux, const Receiver& at = kAtOrigin) {
    ExpectBoth(vec3(static_cast<float>(lux)), static_cast<float>(lux), at);
  }

  Scene scene_;
};

TEST_P(Shadows, ASphereGivesWhatAPointDoesAlsoCloseUp) {
  AddPointLight(scene_, "Lamp", {0.3, 0.4, 0}, 100).radius_m = 0.35f;
  ExpectBoth(100 * 0.8 / 0.25);
  ExpectBoth(100 / (0.35 * 0.35), {{0.3f, 0.3f, 0}, kFacingUp});  // Within it.
}

TEST_P(Shadows, AnEdgeHidesItsShareOfASphere) {
  AddPointLight(scene_, "Lamp", {0, 10, 0}, 10000).radius_m = 0.4f;
  AddSheet(scene_, 5, vec3(0), 0);
  for (const float offset : {-0.5f, 0.0f, 0.6f}) {
    ExpectBoth(vec3(100 * BeyondLine(offset)), 100, {{-0.4f * offset, 0, 0}, kFacingUp});
  }
  ExpectBoth(0, {{-0.41f, 0, 0}, kFacingUp});
}

TEST_P(Shadows, AnEdgeHidesItsShareOfTheSun) {
  AddSun(scene_, "Sun", -kFacingUp, 100).angular_diameter_rad = 0.0093f;
  AddSheet(scene_, 20, vec3(0), 0);
  for (const float offset : {-0.5f, 0.0f, 0.6f}) {
    ExpectBoth(vec3(100 * BeyondLine(offset)), 100, {{-0.093f * offset, 0, 0}, kFacingUp});
  }
}

TEST_P(Shadows, AWideSunKeepsItsIntensityAndReachesRoundTheHorizon) {
  AddSun(scene_, "Sun", -kFacingUp, 100).angular_diameter_rad = kPiF;
  ExpectBoth(100);
  const vec3 tilted{0.8f, -0.6f, 0};
  ExpectBoth(vec3(100 * (1 + tilted.y) / 2), 100, {vec3(0), tilted});
}

TEST_P(Shadows, APanelFlushWithTheCeilingIsRightFromNearAndFar) {
  AddSheet(scene_, 3);
  AddPanel(scene_, {0, 3, 0}, 2, 0.5f, 100);
  for (const vec3 at : {vec3(0.9f, 2.99f, 0.1f), vec3(0, 2.7f, 0), vec3(1.2f, 2.8f, 0.4f),
                        vec3(0.5f, 0, 1), vec3(9, -20, 4)}) {
    SCOPED_TRACE(at.y);
    ExpectBoth(100 * UnderPanel(dvec3(0, 3, 0) - dvec3(at), 2, 0.5), {at, kFacingUp});
  }
}

TEST_P(Shadows, APanelHasADarkBackTurnsWithUpAndIsHiddenInPart) {
  AddPanel(scene_, {0, 1, 0}, 0.5f, 2, 100).up = {1, 5, 0};
  ExpectBoth(0, {{0, 2, 0}, -kFacingUp});
  AddSheet(scene_, 0.5f, vec3(0), 0.25f);
  ExpectBoth(vec3(static_cast<float>(100 * UnderPanel({0.75, 1, 0}, 0.5, 0.5))),
             static_cast<float>(100 * UnderPanel({0, 1, 0}, 2, 0.5)));
}

TEST_P(Shadows, TheTreeFindsEveryOneOfManyPanelsAndSpheres) {
  double lux = 0;
  for (int i = 0; i < 300; ++i) {
    const dvec3 at{i % 20 - 9.5, 2 + i % 3, std::floor(i / 20.0) - 7};
    if (i % 2 == 0) {
      AddPanel(scene_, at, 0.9f, 0.6f, 100);
      lux += 100 * UnderPanel(at, 0.9, 0.6);
    } else {
      AddPointLight(scene_, "Lamp", at, 30).radius_m = 0.3f;
      lux += 30 * at.y / std::pow(length(at), 3);
    }
  }
  ExpectBoth(lux);
}

TEST_P(Shadows, LightsThatCastNoShadowShineThroughARoof) {
  AddSheet(scene_, 1);
  AddGlass(scene_, 1.5f, {1, 0, 0});
  AddSun(scene_, "Sun", -kFacingUp, 10).no_shadow = true;
  AddPointLight(scene_, "Lamp", {0, 2, 0}, 400).no_shadow = true;
  AddPointLight(scene_, "Blocked", {0, 2, 0}, 400);
  ExpectBoth(110);
}

TEST_P(Shadows, NoShadowFreesALampInItsBulbAndASceneInItsDome) {
  const int white = AddMaterial(scene_, "White", vec3(0.8f));
  AddObject(scene_, "Bulb", {Sphere({0, 2, 0}, 0.1f, white, 4)});
  AddObject(scene_, "Dome", {Inverted(Sphere(vec3(0), 50, white, 4))});
  AddPointLight(scene_, "Lamp", {0, 2, 0}, 400);
  AddSun(scene_, "Sun", -kFacingUp, 200);
  ExpectBoth(0);
  SetNoShadow(scene_, 1);
  SetNoShadow(scene_, 2);
  ExpectBoth(300);

  scene_.lights.clear();
  scene_.sky = {vec3(100 / kPiF), std::make_shared<Panorama>(Panorama{1, 1, {vec3(1)}})};
  ExpectNear(ByPaths(), vec3(100), 100);
}

TEST_P(Shadows, AnEmitterThatCastsNoShadowStillShinesInFull) {
  const int glow = AddMaterial(scene_, "Glow", vec3(0), vec3(100));
  AddObject(scene_, "Glow", {Quad({-1, 1, -1}, {2, 0, 0}, {0, 0, 2}, glow)});
  SetNoShadow(scene_, 1);
  const auto lux = static_cast<float>(100 * UnderPanel({0, 1, 0}, 2, 2));
  ExpectNear(ByPaths(), vec3(lux), lux);
}

TEST_P(Shadows, PanesTintLampsAndSunsByTheirProduct) {
  AddPointLight(scene_, "Lamp", {0.3, 4, 0.1}, 800);
  AddSun(scene_, "Sun", {0.6f, -0.8f, 0}, 62.5f);
  const float whole = 50 + 800 * 4 / std::pow(length(vec3(0.3f, 4, 0.1f)), 3.0f);
  AddGlass(scene_, 1, {1, 0.5f, 0.2f});
  ExpectBoth(whole * vec3(1, 0.5f, 0.2f), whole);
  Material& veil = AddGlass(scene_, 2, vec3(0));  // Its gaps let light through untinted.
  veil.base_color.a = 0.25f;
  veil.alpha_mode = AlphaMode::kBlend;
  AddGlass(scene_, 3, {0.6f, 0.8f, 0});
  ExpectBoth(whole * 0.75f * vec3(0.6f, 0.4f, 0), whole);
}

TEST_P(Shadows, GlassTintsWhatLiesBehindItAndNothingBeforeIt) {
  AddGlass(scene_, 1, {0.9f, 0.5f, 0.1f});
  AddGlass(scene_, 2.01f, {0, 0, 0});
  scene_.sky.radiance_nits = vec3(1000);
  AddSheet(scene_, 2).emission_nits = vec3(100 / kPiF);
  ExpectNear(ByPaths(), {90, 50, 10}, 100);
}

TEST_P(Shadows, MetalPassesNothingAndTexturesCount) {
  AddSun(scene_, "Sun", -kFacingUp, 100);
  const Receiver left{{-1, 0, 0.3f}, kFacingUp};
  const Receiver right{{1, 0, 0.3f}, kFacingUp};
  AddGlass(scene_, 1, vec3(1)).metallic = 0.25f;
  ExpectBoth(75, left);
  scene_.materials.back().metallic = 1;
  ExpectBoth(0, left);

  // Yellow glass on the left, and metal on the right.
  scene_.images.push_back(std::make_shared<Image>(
      Image{.width = 2, .height = 1, .rgba = {255, 255, 0, 255, 255, 255, 255, 255}}));
  scene_.materials.back().base_color_texture.image = 0;
  scene_.materials.back().metallic_roughness_texture.image = 0;
  ExpectBoth({100, 100, 0}, 100, left);
  ExpectBoth(0, right);
}

INSTANTIATE_TEST_SUITE_P(All, Shadows, testing::Values(Intersector::kEmbree, Intersector::kWideBvh),
                         TracedScene::NameOf);

// Each edit changes nothing but one of these values, and the cell must follow.
TEST(ShadowEdits, ReachTheCells) {
  Scene scene;
  AddSheet(scene, 0);
  AddSheet(scene, 5, vec3(0), 0.15f);
  AddGlass(scene, 7, vec3(1));
  AddPointLight(scene, "Lamp", {0, 10, 0}, 10000).baked = true;
  const Spot spot{dvec3(0), kFacingUp};
  LitWorld lit(scene, SmallWorld());
  lit.world().SetInterest(1, {{}, {spot}});
  ASSERT_TRUE(lit.Settle());
  EXPECT_EQ(lit.Read(spot).irradiance.x, 0);

  const auto expect = [&](float lux, const char* after) {
    lit.Edit(scene);
    ASSERT_TRUE(lit.CatchUp() && lit.Settle());
    EXPECT_NEAR(lit.Read(spot).irradiance.x, lux, 4) << after;
  };
  scene.lights[0].radius_m = 1.5f;
  expect(100 * BeyondLine(0.2f), "radius");
  scene.lights[0].no_shadow = true;
  expect(100, "a light without a shadow");
  scene.lights[0].no_shadow = false;
  expect(100 * BeyondLine(0.2f), "a light with a shadow");
  SetNoShadow(scene, 1);
  expect(100, "a node without a shadow");
  scene.materials[2].base_color.r = 0.5f;
  expect(50, "tint");
  scene.materials[2].metallic = 1;
  expect(0, "metal");
}

}  // namespace
}  // namespace remora::test
