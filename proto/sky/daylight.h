// A physical sky at one moment, as server and clients both compute it. See docs/sky.md.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "shaders/sky_table.h"

namespace remora {

class Air;

// All its numbers are finite.
struct SkyConditions {
  float haze = 1;             // 0 to 100.
  vec3 ground_albedo{0.3f};   // 0 to 1.
  vec3 towards_sun{0, 1, 0};  // A unit vector.
  vec3 sun_lux{0};            // What the sun would give from overhead on a clear day.

  bool operator==(const SkyConditions&) const = default;
};

// The factor on `sun_lux` that gives the sunlight at the ground. It is 1 overhead on a clear day,
// and 0 once the sun has set. `sun_rise` is the sine of its elevation.
vec3 SunlightShare(float haze, float sun_rise);

// The sky without the sun's disc. Under the horizon it is level ground.
class Daylight {
 public:
  // It takes under a millisecond if `last` has the same haze and ground, and otherwise several.
  explicit Daylight(const SkyConditions& conditions, const Daylight* last = nullptr);

  [[nodiscard]] const SkyConditions& conditions() const { return conditions_; }
  // It points into nits().
  [[nodiscard]] SkyTable table() const { return {nits_.data(), sun_azimuth_}; }
  [[nodiscard]] const std::vector<vec3>& nits() const { return nits_; }
  // What the sky gives a surface that faces up.
  [[nodiscard]] vec3 skylight_lux() const { return skylight_lux_; }

 private:
  void FillRow(int row);
  [[nodiscard]] vec3 IntegrateSky() const;

  SkyConditions conditions_;
  std::shared_ptr<const Air> air_;
  vec2 sun_azimuth_{1, 0};
  std::vector<vec3> nits_;
  vec3 skylight_lux_{0};
};

}  // namespace remora
