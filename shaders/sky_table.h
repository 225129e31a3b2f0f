// Reads the table of a physical sky, which proto/sky computes. For C++ and CUDA.
#pragma once

#include <cmath>

#include "shaders/maths.h"

namespace remora {

// The sky on one side of the sun, which the other side mirrors. Column c is at the azimuth
// 2 asin(c / (kColumns - 1)) from the sun's, and row r at the elevation (r / (kRows - 1))^2 x 90
// degrees: so they lie closest at the sun and at the horizon.
struct SkyTable {
  // Fewer blur the glow around the sun; more take longer whenever the sun moves.
  static constexpr int kColumns = 33;
  static constexpr int kRows = 32;

  const vec3* nits = nullptr;  // Row by row, and then one value for the ground.
  vec2 sun_azimuth{1, 0};      // A unit vector, of x and z.

  // It is continuous above the horizon, in the direction and in the sun's.
  [[nodiscard]] REMORA_FN vec3 Radiance(vec3 direction) const {
    if (direction.y < 0) return nits[kRows * kColumns];
    const vec2 level(direction.x, direction.z);
    const float radius = fmaxf(length(level), 1e-12f);
    const float u = fminf(length(level / radius - sun_azimuth) / 2, 1) * (kColumns - 1);
    const float v = sqrtf(atan2f(direction.y, radius) / 1.57079633f) * (kRows - 1);
    const float column = fminf(floorf(u), kColumns - 2);
    const float row = fminf(floorf(v), kRows - 2);
    const vec3* at = nits + static_cast<int>(row * kColumns + column);
    return mix(mix(at[0], at[1], u - column), mix(at[kColumns], at[kColumns + 1], u - column),
               v - row);
  }
};

}  // namespace remora
