// The physical sky, against the magnitudes that docs/sky.md cites.

#include "proto/sky/daylight.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

namespace remora {
namespace {

constexpr float kNoonLux = 1e5f;

float Photopic(vec3 rgb) { return dot(rgb, vec3(0.2126f, 0.7152f, 0.0722f)); }

vec3 AtElevation(float degrees, float azimuth_degrees = 0) {
  const vec2 angles = glm::radians(vec2(degrees, azimuth_degrees));
  return {std::cos(angles.x) * std::cos(angles.y), std::sin(angles.x),
          std::cos(angles.x) * std::sin(angles.y)};
}

Daylight SkyAt(float degrees, float haze = 1, float albedo = 0.3f) {
  static const Daylight kClear({});
  return Daylight({haze, vec3(albedo), AtElevation(degrees), vec3(kNoonLux)}, &kClear);
}

float SunLux(float degrees, float haze = 1) {
  return kNoonLux * Photopic(SunlightShare(haze, AtElevation(degrees).y));
}

TEST(Daylight, GivesThePublishedLuxFromNoonToNight) {
  const auto sky_lux = [](float degrees) { return Photopic(SkyAt(degrees).skylight_lux()); };
  for (const float degrees : {30, 60, 90}) {
    EXPECT_GT(sky_lux(degrees), 10000);
    EXPECT_LT(sky_lux(degrees), 25000);
  }
  // Sunset is when the sun's upper edge goes. The air's refraction, left out here, makes it -0.83.
  EXPECT_GT(sky_lux(-0.83f), 400);
  EXPECT_LT(sky_lux(-0.83f), 600);
  EXPECT_GT(sky_lux(-6), 2);
  EXPECT_LT(sky_lux(-6), 2 * 3.4);
  EXPECT_NEAR(sky_lux(-18), 0.002, 0.0001);
  EXPECT_NEAR(sky_lux(-90), 0.002, 0.0001);
}

TEST(Daylight, TheSunIsItselfOverheadAndFadesToRed) {
  EXPECT_EQ(SunlightShare(1, 1), vec3(1));
  EXPECT_GT(SunLux(10), 32000);
  const vec3 low = SunlightShare(1, AtElevation(3).y);
  EXPECT_GT(low.r, 1.3 * low.g);
  EXPECT_GT(low.g, 2 * low.b);
  EXPECT_LT(SunLux(0), 1e-4 * kNoonLux);
  EXPECT_EQ(SunLux(-0.3f), 0);
}

TEST(Daylight, IsBlueOverheadAndRedAtTheSunset) {
  for (const float degrees : {45, 0, -5}) {
    const vec3 zenith = SkyAt(degrees).table().Radiance({0, 1, 0});
    EXPECT_GT(zenith.b, 1.3 * zenith.g) << degrees;
    EXPECT_GT(zenith.g, zenith.r) << degrees;
  }
  const Daylight sunset = SkyAt(0);
  const vec3 glow = sunset.table().Radiance(AtElevation(3));
  EXPECT_GT(glow.r, 2 * glow.b);
  EXPECT_GT(Photopic(glow), 5 * Photopic(sunset.table().Radiance(AtElevation(3, 180))));
}

// Twilight fades about threefold in a degree, which is 12% in a step.
TEST(Daylight, FadesWithoutAJumpOrARise) {
  Daylight last = SkyAt(20);
  for (int tenths = 199; tenths >= -200; --tenths) {
    const Daylight next = SkyAt(static_cast<float>(tenths) / 10);
    const float ratio = Photopic(next.skylight_lux()) / Photopic(last.skylight_lux());
    ASSERT_LE(ratio, 1.0001) << tenths;
    ASSERT_GT(ratio, 0.85) << tenths;
    for (size_t i = 0; i < next.nits().size(); ++i) {
      ASSERT_NEAR(std::log(Photopic(next.nits()[i]) / Photopic(last.nits()[i])), 0, 0.3) << tenths;
    }
    last = next;
  }
}

// Above the air the sun gives 128,000 lux. Over black ground, less than that can arrive.
TEST(Daylight, HazeMovesLightFromTheSunToTheSkyAndMakesNone) {
  float last_total = 1.28f * kNoonLux;
  float last_diffuse_share = 0;
  for (const float haze : {0, 1, 3, 10, 30, 100}) {
    const float sky = Photopic(SkyAt(90, haze, 0).skylight_lux());
    const float total = sky + SunLux(90, haze);
    EXPECT_LT(total, last_total) << haze;
    EXPECT_GT(total, 0.1 * kNoonLux) << haze;
    EXPECT_GT(sky / total, last_diffuse_share) << haze;
    last_total = total;
    last_diffuse_share = sky / total;
  }
}

TEST(Daylight, TheGroundReflectsSunAndSkyAndBrightensTheSky) {
  const Daylight snow = SkyAt(30, 1, 1);
  EXPECT_NEAR(Photopic(snow.table().Radiance({0, -1, 0})) * std::numbers::pi,
              SunLux(30) / 2 + Photopic(snow.skylight_lux()), 1);
  EXPECT_GT(Photopic(snow.skylight_lux()), 1.2 * Photopic(SkyAt(30, 1, 0).skylight_lux()));
}

TEST(Daylight, TurnsWithTheSunAndScalesWithIt) {
  const Daylight sky = SkyAt(20);
  const Daylight other({1, vec3(0.3f), AtElevation(20, 70), vec3(3, 2, 1)}, &sky);
  for (const float azimuth : {0, 15, -15, 100, 180}) {
    const vec3 ratio = other.table().Radiance(AtElevation(25, azimuth + 70)) /
                       sky.table().Radiance(AtElevation(25, azimuth));
    EXPECT_LT(length(ratio * kNoonLux / vec3(3, 2, 1) - 1.0f), 0.05) << azimuth;
  }
}

TEST(Daylight, IsFiniteAtEveryExtreme) {
  for (const float haze : {0, 100}) {
    for (const float degrees : {-90, 0, 90}) {
      const Daylight sky = SkyAt(degrees, haze, 1);
      for (const vec3 nits : sky.nits()) {
        ASSERT_TRUE(std::isfinite(Photopic(nits)) && all(greaterThan(nits, vec3(0))));
      }
      EXPECT_GT(sky.table().Radiance(vec3(0)).g, 0);
    }
  }
}

}  // namespace
}  // namespace remora
