// The light that comes from beyond the scene.
#pragma once

#include "kernels/core/sampling.h"
#include "kernels/scene/receiver.h"
#include "shaders/sky_table.h"

namespace remora {

// A uniform radiance, times an equirectangular panorama or a physical sky if there is one.
//
// A physical sky is smooth, so it is left to the bounce rays. That saves a shadow ray at each
// vertex, and a check takes the same way under any two such skies.
struct SkyView {
  vec3 radiance_nits{0};
  const vec3* texels = nullptr;
  const float* row_cdf = nullptr;     // Of luminance x solid angle.
  const float* column_cdf = nullptr;  // One for each row.
  uint32_t width = 0;
  uint32_t height = 0;
  float turns = 0;  // Of the panorama about +Y, counter-clockwise from above. -0.5 to 0.5.
  SkyTable physical{};

  template <typename At>
  [[nodiscard]] REMORA_FN LightSample Sample(const At& receiver, Random& random) const {
    if (texels == nullptr) return {};
    const uint32_t row = SampleCdf(row_cdf, height, random.Next()).index;
    const uint32_t column = SampleCdf(column_cdf + row * width, width, random.Next()).index;
    const vec2 uv = (vec2(column, row) + random.Next2()) / vec2(width, height);
    const float around = 2 * kPi * (uv.x - 0.5f - turns);
    const float sine = sinf(kPi * uv.y);
    const vec3 direction(sine * sinf(around), cosf(kPi * uv.y), -sine * cosf(around));
    const float cosine = receiver.Cosine(direction);
    const float density = Density(column, row, sine);
    if (cosine * density <= 0) return {};
    return {direction, kFar,
            radiance_nits * texels[row * width + column] *
                (MisWeight(density, receiver.BounceDensity(direction)) * cosine / density)};
  }

  // The weighted radiance that a bounce ray from `receiver` finds when it leaves the scene.
  template <typename At>
  [[nodiscard]] REMORA_FN vec3 Meet(const At& receiver, vec3 direction) const {
    if (physical.nits != nullptr) return radiance_nits * physical.Radiance(direction);
    if (texels == nullptr) return radiance_nits;
    const float y = clamp(direction.y, -1.0f, 1.0f);
    const vec2 uv(fract(0.5f + atan2f(direction.x, -direction.z) / (2 * kPi) + turns),
                  acosf(y) / kPi);
    const uvec2 at = min(uvec2(max(uv, 0.0f) * vec2(width, height)), uvec2(width, height) - 1u);
    return radiance_nits * texels[at.y * width + at.x] *
           MisWeight(fmaxf(receiver.BounceDensity(direction), 1e-6f),
                     Density(at.x, at.y, sqrtf(1 - y * y)));
  }

 private:
  REMORA_FN static float Share(const float* cdf, uint32_t size, uint32_t i) {
    return (cdf[i] - (i == 0 ? 0 : cdf[i - 1])) / cdf[size - 1];
  }

  [[nodiscard]] REMORA_FN float Density(uint32_t column, uint32_t row, float sine) const {
    return Share(row_cdf, height, row) * Share(column_cdf + row * width, width, column) *
           static_cast<float>(width * height) / (2 * kPi * kPi * fmaxf(sine, 1e-6f));
  }
};

}  // namespace remora
