// The Earth's atmosphere, and how it scatters sunlight. It follows Hillaire, "A Scalable and
// Production Ready Sky and Atmosphere Rendering Technique" (EGSR 2020). docs/sky.md says where it
// differs.
//
// Light is in shares of the sun's illuminance above the air. A `rise` is the sine of an elevation.
#pragma once

#include <span>
#include <vector>

#include "shaders/maths.h"

namespace remora {

// The share of the sun's light that comes straight through to the ground.
vec3 SunTransmittance(float haze, float sun_rise);

// The light that the air scatters along a line of sight, in parts by how each depends on the angle
// to the sun. The parts themselves vary slowly across the sky.
struct ScatteredLight {
  vec3 by_molecules{0};
  vec3 by_aerosols{0};
  vec3 by_aerosols_again{0};  // Light that others have turned a little already.
  vec3 diffuse{0};

  // Per steradian, at an angle with this cosine from the sun.
  [[nodiscard]] vec3 Radiance(float cosine) const;
};

class Air {
 public:
  // It takes a few milliseconds.
  Air(float haze, vec3 ground_albedo);

  // Looks up from the ground, along several azimuths. Their cosines are from the sun's azimuth.
  [[nodiscard]] std::vector<ScatteredLight> Look(float rise, std::span<const float> azimuth_cosines,
                                                 float sun_rise) const;

 private:
  // Fills the row of `log_diffuse_` for one height.
  void Diffuse(float height_km, vec3 ground_albedo, std::span<vec3> row) const;
  [[nodiscard]] vec3 DiffuseAt(float height_km, float sun_rise) const;

  float haze_;
  // The logarithm of the mean radiance of scattered light, by height and by the sun's rise.
  std::vector<vec3> log_diffuse_;
};

}  // namespace remora
