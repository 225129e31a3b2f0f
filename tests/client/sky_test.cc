// The physical sky through the public API.
#include "remora/sky.h"

#include <gmock/gmock.h>

#include <limits>
#include <numbers>

#include "client/conversions.h"
#include "remora/remora.h"

namespace remora {
namespace {

class SkyModelTest : public testing::Test {
 protected:
  static RemoraSceneLight Sun(uint32_t id, float lux, RemoraDouble3 direction) {
    return {.id = id,
            .visible = 1,
            .values = {.kind = kRemoraDirectionalLight,
                       .color = {1, 1, 1},
                       .intensity = lux,
                       .direction = direction}};
  }

  std::array<RemoraSceneLight, 2> lights_{Sun(1, 0.25f, {0, -1, 0}), Sun(2, 1e5f, {-4, -3, 0})};
  RemoraScene scene_{.lights = lights_.data(),
                     .light_count = lights_.size(),
                     .sky = {.radiance_nits = {1, 1, 1}},
                     .physical_sky = {.on = 1, .haze = 1, .ground_albedo = {0.3f, 0.3f, 0.3f}}};
  SkyModel model_;
};

TEST_F(SkyModelTest, FollowsTheBrightestSunThatShinesOrTheCallersOwn) {
  ASSERT_TRUE(model_.Update(scene_).ok());
  const RemoraDaylight day = model_.daylight();
  EXPECT_EQ(day.sun, 2);
  EXPECT_FLOAT_EQ(day.sun_direction.y, -0.6f);
  EXPECT_NEAR(day.sunlight_lux.z, 1e5f * SkyModel::SunlightShare(std::asin(0.6f)).z, 1);
  EXPECT_GT(model_.Radiance({4, 3, 0}).y, 5 * model_.Radiance({-4, 3, 0}).y);

  const RemoraLightValues set = Sun(2, 1e5f, {-1, 0.05, 0}).values;
  ASSERT_TRUE(model_.Update(scene_, &set).ok());
  EXPECT_EQ(model_.daylight().sunlight_lux.x, 0);
  EXPECT_NEAR(model_.daylight().skylight_lux.y, 130, 50);

  lights_[1].visible = 0;
  ASSERT_TRUE(model_.Update(scene_).ok());
  EXPECT_EQ(model_.daylight().sun, 1);
  EXPECT_NEAR(model_.daylight().skylight_lux.y, 0.05, 0.01);
}

TEST_F(SkyModelTest, DrawsAPanoramaWhoseIntegralIsItsSkylight) {
  scene_.sky.radiance_nits.y = 2;
  RemoraSkyModel* model = nullptr;
  ASSERT_EQ(remora_sky_model_create(&model), kRemoraOk);
  ASSERT_EQ(remora_sky_model_update(model, &scene_, nullptr), kRemoraOk);
  std::vector<float> rgb(size_t{3} * 128 * 64);
  ASSERT_EQ(remora_sky_model_draw(model, 128, 64, rgb.data(), rgb.size()), kRemoraOk);
  EXPECT_EQ(remora_sky_model_draw(model, 128, 65, rgb.data(), rgb.size()), kRemoraInvalidArgument);
  EXPECT_THAT(remora_last_error(), testing::HasSubstr("three numbers"));

  constexpr double kStep = std::numbers::pi / 64;
  double lux = 0;
  size_t brightest = 0;
  for (size_t i = 0; i < rgb.size() / 6; ++i) {
    const size_t row = i / 128;
    lux +=
        rgb[3 * i + 1] * std::sin(2 * kStep * (static_cast<double>(row) + 0.5)) / 2 * kStep * kStep;
    if (rgb[3 * i + 1] > rgb[3 * brightest + 1]) brightest = i;
  }
  RemoraDaylight daylight;
  remora_sky_model_daylight(model, &daylight);
  EXPECT_NEAR(lux / daylight.skylight_lux.y, 1, 0.01);
  EXPECT_THAT(brightest % 128, testing::AnyOf(95, 96));  // Towards +x.
  RemoraFloat3 value;
  remora_sky_model_radiance(model, {0, -1, 0}, &value);
  EXPECT_EQ(rgb.back(), value.z);
  remora_sky_model_sunlight_share(-0.1f, 1, &value);
  EXPECT_EQ(value.x, 0);
  remora_sky_model_destroy(model);
}

TEST_F(SkyModelTest, AnotherSkyIsUniformAndLeavesTheSunAlone) {
  EXPECT_EQ(model_.Radiance({0, 1, 0}).x, 0);
  ASSERT_TRUE(model_.Update(scene_).ok());
  scene_.physical_sky = {};
  scene_.sky.radiance_nits = {1, 2, 3};
  ASSERT_TRUE(model_.Update(scene_).ok());
  EXPECT_EQ(ToGlm(model_.Radiance({1, -1, 0})), vec3(1, 2, 3));
  EXPECT_EQ(ToGlm(model_.daylight().sunlight_lux), vec3(1e5f));
}

TEST_F(SkyModelTest, RefusesBadValuesAndStaysAsItWas) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  ASSERT_TRUE(model_.Update(scene_).ok());
  const float zenith = model_.Radiance({0, 1, 0}).x;
  for (const float haze : {-1.0f, 101.0f, kNan}) {
    RemoraScene bad = scene_;
    bad.physical_sky.haze = haze;
    EXPECT_EQ(model_.Update(bad).code(), kRemoraInvalidArgument);
  }
  for (const auto& sun : {Sun(1, 1, {}), Sun(1, kNan, {0, -1, 0}), Sun(1, 1, {kNan, -1, 0})}) {
    EXPECT_EQ(model_.Update(scene_, &sun.values).code(), kRemoraInvalidArgument);
  }
  EXPECT_EQ(model_.Radiance({0, 1, 0}).x, zenith);
  EXPECT_GT(model_.Radiance({kNan, 0, 0}).x, 0);
}

}  // namespace
}  // namespace remora
