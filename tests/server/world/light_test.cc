// The estimator, against closed forms and against plain path tracing.

#include <gtest/gtest.h>

#include "tests/server/world/rooms.h"
#include "tests/support/accuracy.h"
#include "tests/support/lit_world.h"
#include "tests/support/path_tracer.h"
#include "tests/support/paths.h"

namespace remora::test {
namespace {

const Spot kOnTheGround{{0.2, 0, 0.1}, {0, 1, 0}};

std::vector<vec3> Meter(const Scene& scene, const std::vector<Spot>& spots, float error = 0.007f) {
  LitWorld lit(scene, SmallWorld(error));
  lit.world().SetInterest(1, {{}, spots});
  EXPECT_TRUE(lit.Settle());
  return lit.Read(spots);
}

Scene BlackGround() {
  Scene scene;
  AddObject(scene, "Ground",
            {Quad({-50, 0, -50}, {0, 0, 100}, {100, 0, 0}, AddMaterial(scene, "Black", vec3(0)))});
  return scene;
}

// The same under a sky of 1,000 lux, with a roof of the last material.
Scene Roofed(const Material& material) {
  Scene scene = BlackGround();
  scene.sky.radiance_nits = vec3(1000 / kPiF);
  scene.materials.push_back(material);
  AddObject(scene, "Roof", {Quad({-500, 1, -500}, {0, 0, 1000}, {1000, 0, 0}, 1)});
  return scene;
}

TEST(Light, AGlowingBoxFromTheDimmestToTheBrightest) {
  for (const float nits : {0.01f, 50000.0f}) {
    const vec3 albedo(0.5f, 0.8f, 0.2f);
    EXPECT_LT(WorstError(Meter(GlowingBox(vec3(nits), albedo), GlowingBoxSpots()),
                         kPiF * nits / (1.0f - albedo)),
              0.02);
  }
}

TEST(Light, WhatIsTooBrightSaturatesAndKeepsItsHue) {
  for (const bool is_lamp : {false, true}) {
    Scene scene = GlowingBox(vec3(1, 0.5f, 0) * (is_lamp ? 0 : 1e15f), vec3(0.5f));
    if (is_lamp) AddPointLight(scene, "Lamp", {0, 0.99, 0}, 1e15f).color = {1, 0.5f, 0};
    for (const vec3 lux : Meter(scene, GlowingBoxSpots(), 0.05f)) {
      EXPECT_NEAR(lux.r / kRemoraMaxLux, 1, 0.02) << is_lamp;
      EXPECT_NEAR(lux.g / lux.r, 0.5, 0.02) << is_lamp;
    }
  }
}

TEST(Light, BouncesAreUnlimited) {
  EXPECT_LT(WorstError(Meter(GlowingBox(vec3(1), vec3(0.95f)), GlowingBoxSpots()), vec3(20 * kPiF)),
            0.02);
}

TEST(Light, AnAlbedoOfOneStaysFinite) {
  const float lux = Brightest(Meter(GlowingBox(vec3(1), vec3(1)), {GlowingBoxSpots()[0]}, 0.1f));
  EXPECT_GT(lux, 100 * kPiF);
  EXPECT_LT(lux, 300 * kPiF);
}

TEST(Light, MidAirInAGlowingBox) {
  const std::vector<Spot> spots{
      {{0, 0, 0}, {1, 0, 0}}, {{0.8, -0.8, 0.8}, {0, -1, 0}}, {{-0.4, 0.9, 0.1}, {0, 0, 1}}};
  EXPECT_LT(WorstError(Meter(GlowingBox(vec3(10), vec3(0.5f)), spots), vec3(20 * kPiF)), 0.03);
}

TEST(Light, APointLightInASphereGivesItsBouncesAndIfBakedItself) {
  for (const bool baked : {false, true}) {
    Scene scene;  // Its inside is the back of its triangles.
    AddObject(scene, "Sphere", {Sphere(vec3(0), 2, AddMaterial(scene, "Grey", vec3(0.6f)), 48)});
    AddPointLight(scene, "Lamp", dvec3(0), 400).baked = baked;
    const vec3 slanted = normalize(vec3(1, 1, 1));
    const std::vector<Spot> spots{{{0, -2, 0}, {0, 1, 0}}, {dvec3(slanted) * 1.998, -slanted}};
    EXPECT_LT(WorstError(Meter(scene, spots), vec3(100 * 0.6f / 0.4f + (baked ? 100.0f : 0))),
              0.02);
  }
}

TEST(Light, APlaneUnderTheSkyLeavesOutTheSun) {
  Scene scene = BlackGround();
  scene.sky.radiance_nits = {100, 200, 400};
  AddSun(scene, "Sun", {0, -1, 0}, 1e5f);
  EXPECT_LT(WorstError(Meter(scene, {kOnTheGround}), kPiF * vec3(100, 200, 400)), 0.005);
}

// Each path has one ray to the sky. The red is the lamp's alone.
TEST(Light, AFaintLampSeldomCostsAShadowRayAndLosesNoLight) {
  Scene scene = BlackGround();
  scene.sky.radiance_nits = vec3(0, 1000, 1000) / kPiF;
  Light& lamp = AddPointLight(scene, "Lamp", kOnTheGround.position_m + dvec3(0, 10, 0), 500);
  lamp.color = {1, 0, 0};
  lamp.baked = true;
  LitWorld lit(scene, SmallWorld(0.0002f));
  lit.world().SetInterest(1, {{}, {kOnTheGround}});
  ASSERT_TRUE(lit.Settle());
  EXPECT_NEAR(lit.Read(kOnTheGround).irradiance.x, 5, 0.25);
  const WorldStats stats = lit.world().stats();
  EXPECT_LT(stats.rays, stats.paths * 3 / 2);
}

TEST(Light, ASpotLightHasItsConeAndItsRange) {
  Scene scene = BlackGround();
  Light& light = AddPointLight(scene, "Spot", {0, 4, 0}, 1600);
  light.type = LightType::kSpot;
  light.direction = {0, -1, 0};
  light.inner_cone_rad = 0.2f;
  light.outer_cone_rad = 0.3f;
  light.range_m = 8;
  light.baked = true;
  const std::vector<vec3> lux = Meter(scene, {{dvec3(0), {0, 1, 0}}, {{1.6, 0, 0}, {0, 1, 0}}});
  EXPECT_NEAR(lux[0].x, 100 * (1 - 1.0 / 16), 1.5);
  EXPECT_EQ(lux[1].x, 0);
}

TEST(Light, APanoramaWithOneBrightTexelLeansTheLightTowardsIt) {
  Panorama panorama{256, 128, std::vector<vec3>(256L * 128, vec3(0))};
  panorama.texels[32 * 256 + 192] = vec3(1e6f);  // 45 degrees up, towards +x.
  Scene scene = BlackGround();
  scene.sky = {vec3(1), std::make_shared<Panorama>(panorama)};
  LitWorld lit(scene, SmallWorld());
  lit.world().SetInterest(1, {{}, {kOnTheGround}});
  ASSERT_TRUE(lit.Settle());
  const float expected = 1e6f * (2 * kPiF / 256) * (kPiF / 128) * 0.5f;
  EXPECT_NEAR(lit.Read(kOnTheGround).irradiance.x, expected, 0.02 * expected);
  // cos(45 - 10) / cos(45)
  EXPECT_NEAR(lit.Read(kOnTheGround, {0.1736f, 0.9848f, 0}).irradiance.x, 1.16 * expected,
              0.04 * expected);
}

TEST(Light, AnEmitterShinesFromItsBackOnlyIfDoubleSidedAndMirroringKeepsItsFront) {
  for (const bool double_sided : {false, true}) {
    for (const double mirror : {1, -1}) {
      Scene scene = BlackGround();
      const int glow = AddMaterial(scene, "Glow", vec3(0), vec3(10));
      scene.materials[glow].double_sided = double_sided;
      Transform transform;
      transform.scale.x = mirror;
      AddObject(scene, "Lamp", {Quad({-40, 1, -40}, {0, 0, 80}, {80, 0, 0}, glow)}, transform);
      EXPECT_NEAR(Meter(scene, {kOnTheGround})[0].x, double_sided ? 10 * kPiF : 0, 0.5);
    }
  }
}

TEST(Light, MasksCutHolesAndGlassLetsItsShareThrough) {
  Material material;
  material.base_color = {0, 0, 0, 0.25f};
  EXPECT_NEAR(Meter(Roofed(material), {kOnTheGround})[0].x, 0, 1);
  material.alpha_mode = AlphaMode::kMask;
  EXPECT_NEAR(Meter(Roofed(material), {kOnTheGround})[0].x, 1000, 15);
  material.alpha_mode = AlphaMode::kBlend;
  EXPECT_NEAR(Meter(Roofed(material), {kOnTheGround})[0].x, 750, 15);
  material.alpha_mode = AlphaMode::kOpaque;
  material.base_color = vec4(1);
  material.transmission = 0.4f;
  EXPECT_NEAR(Meter(Roofed(material), {kOnTheGround})[0].x, 400, 8);
}

TEST(Light, AlbedoIsFactorTimesTextureTimesVertexColour) {
  Scene scene;
  const int glow = AddMaterial(scene, "Glow", vec3(1, 0.5f, 1), vec3(1));
  scene.images.push_back(
      std::make_shared<Image>(Image{1, 1, {188, 255, 255, 255}}));  // Linear 0.5.
  scene.materials[glow].base_color_texture.image = 0;
  Primitive box = Inverted(Box(vec3(-1), vec3(1), glow));
  box.colors.assign(box.positions.size(), {1, 1, 0.5f, 1});
  AddObject(scene, "Box", {box});
  EXPECT_LT(WorstError(Meter(scene, GlowingBoxSpots()), vec3(2 * kPiF)), 0.02);
}

TEST(Light, AThousandLampsAddUp) {
  Scene scene = BlackGround();
  double expected = 0;
  for (int i = 0; i < 1000; ++i) {
    const dvec3 to(i % 40 - 20, 2 + i % 3, i / 40 - 12);  // NOLINT(bugprone-integer-division)
    const auto candela = static_cast<float>(1 + i % 7);
    AddPointLight(scene, "Lamp", kOnTheGround.position_m + to, candela).baked = true;
    expected += candela * to.y / std::pow(length(to), 3);
  }
  EXPECT_LT(WorstError(Meter(scene, {kOnTheGround}), vec3(expected)), 0.02);
}

TEST(Light, AHundredThousandEmittersAddUp) {
  Scene scene = BlackGround();
  AddObject(scene, "Globe",
            {Sphere({0.2f, 3, 0.1f}, 1, AddMaterial(scene, "Glow", vec3(0), vec3(90)), 160)});
  ASSERT_GE(CountTriangles(scene), 100000);
  EXPECT_LT(WorstError(Meter(scene, {kOnTheGround}), vec3(10 * kPiF)), 0.02);
}

TEST(Light, ATableTopIsNotDarkenedByItsOwnInside) {
  Scene scene = BlackGround();
  scene.sky.radiance_nits = vec3(100);
  std::vector<Spot> spots;
  for (int i = 0; i < 8; ++i) {  // At every height in a cell, thin and thick.
    const vec3 top(3 * i, 0.7f + 0.009f * static_cast<float>(i), 0);
    AddObject(scene, "Table",
              {Box(top - vec3(1, i % 2 == 0 ? 0.01f : 0.07f, 1), top + vec3(1, 0, 1), 0)});
    spots.push_back({top, {0, 1, 0}});
  }
  EXPECT_LT(WorstError(Meter(scene, spots), vec3(100 * kPiF)), 0.01);
}

TEST(Light, TheCacheAndThePlainPathTracerAgreeWithTheReference) {
  const auto path = ReferenceScene("cornell_sphere");
  if (!path) GTEST_SKIP() << "the reference scenes are not at hand";
  const Scene scene = LoadReferenceScene(*path);
  const Reference reference = ReadReference(path->parent_path() / "reference.csv");
  for (const auto& lux :
       {TraceTruth(scene, reference.spots, 4096), Meter(scene, reference.spots, 0.015f)}) {
    const Errors errors = Compare(lux, reference.lux);
    EXPECT_LT(errors.median, 2.5);
    EXPECT_LT(errors.p90, 7);
    EXPECT_LT(std::abs(errors.bias), 1.5);
  }
}

}  // namespace
}  // namespace remora::test
