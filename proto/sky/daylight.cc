#include "proto/sky/daylight.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "proto/sky/air.h"

namespace remora {
namespace {

// A moonless night, which gives 0.002 lux.
constexpr float kNightNits = 0.002f * std::numbers::inv_pi_v<float>;
// Lines of sight are followed at one column in this many. Fewer columns cost time; more blur the
// Earth's shadow at twilight.
constexpr int kColumnsPerSight = 4;
constexpr int kSights = (SkyTable::kColumns - 1) / kColumnsPerSight + 1;

float AzimuthCosineOf(int column) {
  const float half_chord = static_cast<float>(column) / (SkyTable::kColumns - 1);
  return 1 - 2 * half_chord * half_chord;
}

float RiseOf(int row) {
  const float root = static_cast<float>(row) / (SkyTable::kRows - 1);
  return std::sin(root * root * std::numbers::pi_v<float> / 2);
}

ScatteredLight Between(const ScatteredLight& a, const ScatteredLight& b, float share) {
  return {mix(a.by_molecules, b.by_molecules, share), mix(a.by_aerosols, b.by_aerosols, share),
          mix(a.by_aerosols_again, b.by_aerosols_again, share), mix(a.diffuse, b.diffuse, share)};
}

}  // namespace

vec3 SunlightShare(float haze, float sun_rise) {
  return SunTransmittance(haze, sun_rise) / SunTransmittance(1, 1);
}

Daylight::Daylight(const SkyConditions& conditions, const Daylight* last)
    : conditions_(conditions) {
  const bool has_same_air = last != nullptr && last->conditions_.haze == conditions.haze &&
                            last->conditions_.ground_albedo == conditions.ground_albedo;
  air_ =
      has_same_air ? last->air_ : std::make_shared<Air>(conditions.haze, conditions.ground_albedo);
  const vec3 sun = conditions.towards_sun;
  if (length(vec2(sun.x, sun.z)) > 1e-9f) sun_azimuth_ = normalize(vec2(sun.x, sun.z));

  nits_.reserve(SkyTable::kRows * SkyTable::kColumns + 1);
  for (int row = 0; row < SkyTable::kRows; ++row) FillRow(row);
  skylight_lux_ = IntegrateSky();
  const vec3 sunlight_lux =
      conditions.sun_lux * SunlightShare(conditions.haze, sun.y) * std::max(sun.y, 0.0f);
  nits_.push_back(conditions.ground_albedo * (skylight_lux_ + sunlight_lux) *
                  std::numbers::inv_pi_v<float>);
}

void Daylight::FillRow(int row) {
  const vec3 sun = conditions_.towards_sun;
  const float rise = RiseOf(row);
  std::array<float, kSights> azimuths{};
  for (int i = 0; i < kSights; ++i) azimuths[i] = AzimuthCosineOf(i * kColumnsPerSight);
  const std::vector<ScatteredLight> sights = air_->Look(rise, azimuths, sun.y);

  const vec3 lux_in_space = conditions_.sun_lux / SunTransmittance(1, 1);
  const float across = std::sqrt(1 - rise * rise) * length(vec2(sun.x, sun.z));
  for (int column = 0; column < SkyTable::kColumns; ++column) {
    const int sight = std::min(column / kColumnsPerSight, kSights - 2);
    const float share = static_cast<float>(column - sight * kColumnsPerSight) / kColumnsPerSight;
    const float cosine = std::min(rise * sun.y + across * AzimuthCosineOf(column), 1.0f);
    nits_.push_back(kNightNits +
                    lux_in_space *
                        Between(sights[sight], sights[sight + 1], share).Radiance(cosine));
  }
}

vec3 Daylight::IntegrateSky() const {
  vec3 lux(0);
  for (int column = 0; column + 1 < SkyTable::kColumns; ++column) {
    const float width = std::acos(AzimuthCosineOf(column + 1)) - std::acos(AzimuthCosineOf(column));
    float below = 0;  // The square of the last row's rise.
    for (int row = 0; row + 1 < SkyTable::kRows; ++row) {
      const vec3* at = &nits_[row * SkyTable::kColumns + column];
      const float rise = RiseOf(row + 1);
      lux += (at[0] + at[1] + at[SkyTable::kColumns] + at[SkyTable::kColumns + 1]) *
             (width * (rise * rise - below) / 4);
      below = rise * rise;
    }
  }
  return lux;
}

}  // namespace remora
