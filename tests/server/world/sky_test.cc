// The physical sky and a turned panorama as sources of light.

#include <gtest/gtest.h>

#include <numeric>

#include "proto/sky/daylight.h"
#include "server/world/device_scene.h"
#include "tests/server/world/flat.h"
#include "tests/support/path_tracer.h"

namespace remora::test {
namespace {

const Spot kInTheOpen{{0.2, 0, 0.1}, {0, 1, 0}};

vec3 SunAt(float degrees) {
  const float angle = glm::radians(degrees);
  return {0.6f * std::cos(angle), std::sin(angle), 0.8f * std::cos(angle)};
}

Scene Terrace(float albedo = 0) {
  Scene scene;
  const int stone = AddMaterial(scene, "Stone", vec3(albedo));
  AddObject(scene, "Terrace", {Quad({-5, 0, -5}, {0, 0, 10}, {10, 0, 0}, stone)});
  return scene;
}

Scene UnderPhysicalSky(float sun_degrees, Scene scene = Terrace()) {
  scene.sky.radiance_nits = vec3(1);
  scene.sky.atmosphere = Atmosphere();
  AddSun(scene, "Moon", {0, -1, 0}, 0.25f);
  AddSun(scene, "Sun", -SunAt(sun_degrees), 1e5f);
  return scene;
}

Daylight DaylightAt(float sun_degrees, float haze = 1) {
  return Daylight({haze, vec3(0.3f), SunAt(sun_degrees), vec3(1e5f)});
}

vec3 Integrate(const SkyTable& sky, vec3 normal) {
  constexpr uint32_t kDirections = 1 << 14;
  vec3 lux(0);
  for (uint32_t i = 0; i < kDirections; ++i) {
    lux += sky.Radiance(Basis(normal).ToWorld(SampleCosine(Sobol(i, 1)))) * (kPiF / kDirections);
  }
  return lux;
}

// All its light is in one texel, 45 degrees up.
std::shared_ptr<Panorama> OneBrightTexel(int column) {
  auto panorama = std::make_shared<Panorama>(Panorama{64, 32, std::vector(64L * 32, vec3(0))});
  panorama->texels[8 * 64 + column] = vec3(1e5f);
  return panorama;
}

TEST(PhysicalSky, LightsTheCacheWithItsIntegralThroughEveryEdit) {
  Scene scene = UnderPhysicalSky(50);
  LitWorld lit(scene, SmallWorld(0.007f));
  lit.world().SetInterest(1, {{}, {kInTheOpen}});
  const auto error = [&](vec3 expected) {
    lit.Edit(scene);
    EXPECT_TRUE(lit.Settle());
    return WorstError({lit.Read(kInTheOpen).irradiance}, expected);
  };
  for (const float degrees : {50, 5, -5, -40}) {
    scene.lights[1].direction = -SunAt(degrees);
    EXPECT_LT(error(DaylightAt(degrees).skylight_lux()), 0.03) << degrees;
  }
  scene.lights[1].direction = -SunAt(30);
  scene.sky.atmosphere = Atmosphere{.haze = 8};
  scene.sky.radiance_nits = vec3(0.5f);
  EXPECT_LT(error(0.5f * DaylightAt(30, 8).skylight_lux()), 0.03);
  scene.sky.atmosphere.reset();
  EXPECT_LT(error(vec3(0.5f * kPiF)), 0.01);
  scene.sky.atmosphere = Atmosphere{.haze = 8};
  EXPECT_LT(error(0.5f * DaylightAt(30, 8).skylight_lux()), 0.03);
}

TEST(PhysicalSky, LightsEverySideFromTheSkyAndTheGround) {
  const Daylight sky = DaylightAt(15);
  EXPECT_LT(WorstError({Integrate(sky.table(), {0, 1, 0})}, sky.skylight_lux()), 0.005);
  for (const vec3 normal : {vec3(1, 0, 0), vec3(0, 0, -1), vec3(0, -1, 0)}) {
    const std::vector<Spot> plate{{{0, 500, 0}, normal}};
    EXPECT_LT(WorstError(TraceTruth(UnderPhysicalSky(15), plate, 1 << 14),
                         Integrate(sky.table(), normal)),
              0.01);
  }
}

TEST(PhysicalSky, DimsItsSunAndNoOtherLight) {
  for (const float degrees : {90, 10, -10}) {
    LitWorld lit(UnderPhysicalSky(degrees), SmallWorld());
    const std::vector<Spot> in_the_air{{{0, 100, 0}, vec3(0)}};
    EXPECT_LT(WorstError(lit.world().MeasureDirect(in_the_air).value(),
                         (1e5f * SunlightShare(1, SunAt(degrees).y) + 0.25f) / 4.0f),
              1e-4);
  }
}

// A check counts as drift while it differs by less than 15%.
TEST(PhysicalSky, ThatChangesALittleChangesEachPathALittle) {
  Scene walled = Terrace(0.5f);
  AddObject(walled, "Wall", {Box({1, 0, -5}, {1.2, 3, 5}, 0)});
  Scene scene = UnderPhysicalSky(-1, walled);
  const std::unique_ptr<Device> device =
      BestBackend() == Backend::kCuda ? MakeCudaDevice().value() : MakeCpuDevice(1);
  DeviceScene states(*device, dvec3(0));
  scene.lights[0].intensity = 0;
  ASSERT_TRUE(states.Set(scene).ok());
  scene.lights[1].direction = -SunAt(-1.05f);
  ASSERT_TRUE(states.Set(scene).ok());
  states.BeginComparison();

  const Buffer<Receiver> receivers(*device, std::vector(500, Receiver{{0, 1, 0}, {1, 0, 0}}));
  const auto trace = [&](const SceneView& view) {
    const Buffer<Tally> tallies(*device, receivers.size());
    device->Run(TraceReceivers{view, receivers.view(), 1, 1, tallies.data()});
    return tallies.Download(tallies.size());
  };
  const std::vector<Tally> before = trace(states.before());
  const std::vector<Tally> after = trace(states.after());
  for (size_t i = 0; i < after.size(); ++i) {
    const float ratio = Mean(after[i]).color.g / Mean(before[i]).color.g;
    ASSERT_GT(ratio, 0.95f);
    ASSERT_LT(ratio, 0.99f);
  }
  EXPECT_TRUE(device->Finish().ok());
}

Flat LitBySkyAlone() {
  Flat flat;
  flat.scene.lights.clear();
  flat.scene.materials[flat.studio_glow].emission_nits = vec3(0);
  return flat;
}

// Clients show the light about a tenth of a second after the tick.
TEST(DriftingLight, IsFollowedWithoutLagAndSettlesOnceItStops) {
  constexpr float kFadePerTick = 0.995f;
  constexpr int kTicksToArrive = 6;
  Flat flat = LitBySkyAlone();
  const vec3 first_nits = flat.scene.sky.radiance_nits;
  LitWorld lit(flat.scene, SmallWorld(0.018f));
  lit.world().SetInterest(1, {{}, flat.studio});
  ASSERT_TRUE(lit.Settle());
  const std::vector<vec3> first_lux = lit.Read(flat.studio);
  const auto bias_at = [&](int tick) {
    std::vector<vec3> truth = first_lux;
    for (vec3& lux : truth) lux *= std::pow(kFadePerTick, tick);
    return Compare(lit.Read(flat.studio), truth).bias;
  };

  double bias = 0;
  for (int tick = 1; tick <= 120; ++tick) {
    flat.scene.sky.radiance_nits = first_nits * static_cast<float>(std::pow(kFadePerTick, tick));
    lit.Edit(flat.scene);
    lit.Tick();
    if (tick > 60) bias += bias_at(tick + kTicksToArrive) / 60;
  }
  EXPECT_NEAR(bias, 0, 5);
  ASSERT_TRUE(lit.Settle());
  EXPECT_NEAR(bias_at(120), 0, 2.5);
}

TEST(DriftingLight, LeavesNoGlowAfterAFastDuskWhileOtherEditsGoOn) {
  constexpr float kFadePerTick = 0.9f;
  constexpr int kTicks = 120;
  Flat flat = LitBySkyAlone();
  flat.scene.sky.radiance_nits = vec3(1e4f);
  LitWorld lit(flat.scene, SmallWorld(0.018f));
  lit.world().SetInterest(1, {{}, flat.studio});
  ASSERT_TRUE(lit.Settle());
  std::vector<vec3> truth = lit.Read(flat.studio);
  for (int tick = 0; tick < kTicks; ++tick) {
    flat.scene.sky.radiance_nits *= kFadePerTick;
    for (vec3& lux : truth) lux *= kFadePerTick;
    lit.Edit(flat.scene);
    lit.Tick();
  }
  for (int tick = 0; tick < 80; ++tick) {
    Move(flat.scene, "Pebble", {20, 0.01 * tick, 0});
    lit.Edit(flat.scene);
    lit.Tick();
  }
  ASSERT_TRUE(lit.Settle());
  const Errors errors = Compare(lit.Read(flat.studio), truth);
  EXPECT_NEAR(errors.bias, 0, 2.5);
  EXPECT_LT(errors.p99, 10);
}

// The sun climbs or sinks over a yard, and the patch that it lights on one wall grows or shrinks.
// The light on the other wall changes by about a third in a second, with hardly any drift.
class MovingSun : public testing::TestWithParam<float> {
 protected:
  MovingSun() {
    AddObject(yard_, "Walls", {Box({-1.2, 0, -5}, {-1, 4, 5}, 0), Box({1, 0, -5}, {1.2, 4, 5}, 0)});
    AddObject(yard_, "Pebble", {Box({20, -9, 0}, {20.1, -8.9, 0.1}, 0)});
  }

  [[nodiscard]] Scene YardAt(int tick) const {
    const float from_noon = glm::radians(40 - GetParam() * static_cast<float>(tick - 90));
    Scene scene = yard_;
    AddSun(scene, "Sun", {std::sin(from_noon), -std::cos(from_noon), 0}, 1e4f);
    return scene;
  }

 private:
  Scene yard_ = Terrace(0.6f);
};

TEST_P(MovingSun, IsFollowedWithoutLagAndSettlesOnceItStops) {
  constexpr int kTicksToArrive = 6;
  constexpr int kTicks = 180;
  std::vector<Spot> wall;
  for (const double y : {0.3, 0.6, 0.9, 1.2}) {
    for (const double z : {0.0, 0.3, 0.6, 0.9}) wall.push_back({{-1, y, z}, {1, 0, 0}});
  }
  LitWorld lit(YardAt(0), SmallWorld(0.018f));
  lit.world().SetInterest(1, {{}, wall});
  ASSERT_TRUE(lit.Settle());
  const auto bias_at = [&](int tick) {
    return Compare(lit.Read(wall), TraceTruth(YardAt(tick), wall, 1 << 13)).bias;
  };

  std::vector<double> biases;
  for (int tick = 1; tick <= kTicks; ++tick) {
    lit.Edit(YardAt(tick));
    lit.Tick();
    if (tick > kTicks / 2 && tick % 10 == 0) biases.push_back(bias_at(tick + kTicksToArrive));
  }
  EXPECT_NEAR(std::reduce(biases.begin(), biases.end()) / std::ssize(biases), 0, 5);

  Scene stopped = YardAt(kTicks);
  for (int tick = 1; tick <= 60; ++tick) {
    Move(stopped, "Pebble", {0, 0.01 * tick, 0});
    lit.Edit(stopped);
    lit.Tick();
  }
  EXPECT_NEAR(bias_at(kTicks), 0, 2.5) << "while other edits go on";
  ASSERT_TRUE(lit.Settle());
  EXPECT_NEAR(bias_at(kTicks), 0, 2.5);
}

INSTANTIATE_TEST_SUITE_P(DegreesPerTick, MovingSun, testing::Values(0.1f, -0.1f));

TEST(Panorama, TurnsCounterClockwiseFromAbove) {
  const std::vector<Spot> plates{{{0, 9, 0}, {0, 0, -1}}, {{0, 9, 0}, {0.6f, 0.8f, 0}}};
  Scene turned = Terrace();
  Scene shifted = Terrace();
  turned.sky = {vec3(1), OneBrightTexel(48), kPiF / 2 - 6 * kPiF};  // From +x
  shifted.sky = {vec3(1), OneBrightTexel(32)};                      // to -z.
  const std::vector<vec3> lux = TraceTruth(turned, plates, 1 << 12);
  const std::vector<vec3> expected = TraceTruth(shifted, plates, 1 << 12);
  ASSERT_GT(expected[0].x, 100);
  for (size_t i = 0; i < lux.size(); ++i) EXPECT_NEAR(lux[i].x / expected[i].x, 1, 0.002);
}

TEST(Panorama, IsTurnedAndReplacedByEdits) {
  Scene scene = Terrace();
  AddObject(scene, "Wall", {Box({1, 0, -5}, {1.2, 3, 5}, 0)});
  scene.sky = {vec3(1), OneBrightTexel(48)};
  LitWorld lit(scene, SmallWorld());
  lit.world().SetInterest(1, {{}, {kInTheOpen}});
  const auto lux = [&] {
    lit.Edit(scene);
    EXPECT_TRUE(lit.Settle());
    return lit.Read(kInTheOpen).irradiance.x;
  };
  const float theta = kPiF * 8.5f / 32;
  const float open_lux = 1e5f * Square(kPiF / 32) * std::sin(theta) * std::cos(theta);
  EXPECT_EQ(lux(), 0);
  scene.sky.rotation_rad = kPiF;
  EXPECT_NEAR(lux() / open_lux, 1, 0.02);
  scene.sky.panorama = OneBrightTexel(16);
  EXPECT_EQ(lux(), 0);
}

}  // namespace
}  // namespace remora::test
