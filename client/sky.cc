#include "remora/sky.h"

#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "client/conversions.h"
#include "proto/sky/daylight.h"

namespace remora {
namespace {

constexpr float kMostHaze = 100;
// Beyond this the sky's own numbers overflow.
constexpr float kMostSkyQuantity = 1e30f;

vec3 SunLuxOf(const RemoraLightValues& light) { return ToGlm(light.color) * light.intensity; }

// The server picks the same one. Null if none shines.
const RemoraSceneLight* BrightestSun(const RemoraScene& scene) {
  const RemoraSceneLight* sun = nullptr;
  float most = 0;
  for (const RemoraSceneLight& light : std::span(scene.lights, scene.light_count)) {
    if (light.visible == 0 || light.values.kind != kRemoraDirectionalLight) continue;
    const float lux = RemoraLuminance(SunLuxOf(light.values));
    if (lux > most || (sun != nullptr && lux == most && light.id < sun->id)) {
      sun = &light;
      most = lux;
    }
  }
  return sun;
}

bool LiesUpTo(vec3 values, float most) {
  return all(greaterThanEqual(values, vec3(0))) && all(lessThanEqual(values, vec3(most)));
}

}  // namespace

struct SkyModel::Impl {
  vec3 factor{0};
  std::optional<Daylight> physical;
  RemoraDaylight daylight;

  [[nodiscard]] vec3 Radiance(vec3 direction) const {
    return physical ? factor * physical->table().Radiance(direction) : factor;
  }
};

SkyModel::SkyModel() : impl_(std::make_unique<Impl>()) {}
SkyModel::SkyModel(SkyModel&&) noexcept = default;
SkyModel& SkyModel::operator=(SkyModel&&) noexcept = default;
SkyModel::~SkyModel() = default;

Status SkyModel::Update(const RemoraScene& scene, const RemoraLightValues* sun) {
  const RemoraSceneLight* brightest = BrightestSun(scene);
  if (sun == nullptr && brightest != nullptr) sun = &brightest->values;
  SkyConditions now{scene.physical_sky.haze, ToGlm(scene.physical_sky.ground_albedo)};
  if (sun != nullptr) {
    now.towards_sun = -Direction(ToGlm(sun->direction));
    now.sun_lux = SunLuxOf(*sun);
  }
  const vec3 factor = ToGlm(scene.sky.radiance_nits);
  if (!LiesUpTo(vec3(now.haze), kMostHaze) || !LiesUpTo(now.ground_albedo, 1) ||
      !LiesUpTo(factor, kMostSkyQuantity)) {
    return {kRemoraInvalidArgument,
            "a sky needs a haze of 0 to 100, an albedo of 0 to 1 and a radiance of 0 to 1e30"};
  }
  if (now.towards_sun == vec3(0) || !LiesUpTo(now.sun_lux, kMostSkyQuantity)) {
    return {kRemoraInvalidArgument, "a sun needs a direction and 0 to 1e30 lux"};
  }

  std::optional<Daylight>& physical = impl_->physical;
  if (scene.physical_sky.on == 0) {
    physical.reset();
  } else if (!physical || physical->conditions() != now) {
    physical = Daylight(now, physical ? &*physical : nullptr);
  }
  const vec3 share = physical ? remora::SunlightShare(now.haze, now.towards_sun.y) : vec3(1);
  const vec3 skylight = physical ? physical->skylight_lux() : vec3(std::numbers::pi_v<float>);
  impl_->factor = factor;
  impl_->daylight = {.sun = brightest != nullptr ? brightest->id : 0,
                     .sun_direction = ToPublic(-now.towards_sun),
                     .sunlight_lux = ToPublic(now.sun_lux * share),
                     .skylight_lux = ToPublic(factor * skylight)};
  return {};
}

RemoraDaylight SkyModel::daylight() const { return impl_->daylight; }

RemoraFloat3 SkyModel::Radiance(RemoraFloat3 direction) const {
  return ToPublic(impl_->Radiance(Direction(ToGlm(direction))));
}

Status SkyModel::Draw(uint32_t width, uint32_t height, std::span<float> rgb) const {
  if (rgb.size() % 3 != 0 || rgb.size() / 3 != uint64_t{width} * height) {
    return {kRemoraInvalidArgument, "an image of the sky needs three numbers for each texel"};
  }
  if (rgb.empty()) return {};
  std::vector<vec3> bearings(width);
  for (uint32_t x = 0; x < width; ++x) {
    const double around = 2 * std::numbers::pi * ((x + 0.5) / width - 0.5);
    bearings[x] = {std::sin(around), 0, -std::cos(around)};
  }
  auto out = rgb.begin();
  for (uint32_t y = 0; y < height; ++y) {
    const auto down = static_cast<float>(std::numbers::pi * (y + 0.5) / height);
    const vec3 up(0, std::cos(down), 0);
    const float radius = std::sin(down);
    for (const vec3 bearing : bearings) {
      const vec3 nits = impl_->Radiance(up + bearing * radius);
      for (int i = 0; i < 3; ++i) *out++ = nits[i];
    }
  }
  return {};
}

RemoraFloat3 SkyModel::SunlightShare(float elevation_rad, float haze) {
  if (!std::isfinite(elevation_rad) || std::isnan(haze)) return {};
  return ToPublic(remora::SunlightShare(clamp(haze, 0.0f, kMostHaze), std::sin(elevation_rad)));
}

}  // namespace remora
