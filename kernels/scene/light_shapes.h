// Picks a direction towards a light that has a size: a disc in the sky, a sphere or a rectangle.
#pragma once

#include "kernels/core/sampling.h"

namespace remora {

struct ShapeSample {
  vec3 direction;
  float distance;  // As far as a shadow ray may go.
  float lux;       // On a surface that faces `direction`, for each unit of the light's intensity.
};

// A disc of even radiance at infinity, which gives 1 lux to a surface that faces it. `sine` is that
// of its angular radius.
REMORA_RARE_FN ShapeSample SampleSunDisc(vec3 towards, float sine, vec2 u) {
  const float cosine = sqrtf(fmaxf(1 - Square(sine), 0));
  const float drop = u.y * Square(sine) / (1 + cosine);  // 1 - z, without the cancellation.
  const float across = sqrtf(drop * (2 - drop));
  const float angle = 2 * kPi * u.x - kPi;
  // Its radiance is 1 / (pi sine^2), and its solid angle 2 pi (1 - cosine).
  return {Basis(towards).ToWorld({across * cosf(angle), across * sinf(angle), 1 - drop}), kFar,
          2 / (1 + cosine)};
}

// A sphere of even radiance, which gives what a point does. From within, it is as from its surface.
// The ray ends beside the centre, so a sphere that reaches through a wall lights little behind it.
REMORA_FN ShapeSample SampleSphere(vec3 towards, float distance, float radius, vec2 u) {
  const float outside = fmaxf(distance, radius);
  const ShapeSample disc = SampleSunDisc(towards, radius / outside, u);
  return {disc.direction, distance * dot(towards, disc.direction), disc.lux / Square(outside)};
}

// A rectangle from `low` to `high` in the plane z = `depth`, as the origin sees it. Its points are
// drawn evenly by solid angle (Urena, Fajardo and King, 2013).
class SphericalRectangle {
 public:
  REMORA_FN SphericalRectangle(vec2 low, vec2 high, float depth)
      : low_(low), high_(high), depth_(depth), start_(SolidAngleUpTo(low.x)) {
    solid_angle_ = SolidAngleUpTo(high.x) - start_;
  }

  [[nodiscard]] REMORA_FN float solid_angle() const { return solid_angle_; }

  [[nodiscard]] REMORA_FN vec2 Sample(vec2 u) const {
    // With the sines s of x and b of y, SolidAngleUpTo is asin(s b1) - asin(s b0). Solve for s.
    const float angle = start_ + u.x * solid_angle_;
    const float b0 = SineOf(low_.y, depth_);
    const float b1 = SineOf(high_.y, depth_);
    const float sine = sinf(angle);
    const float s = sine / fmaxf(length(vec2(b1 - b0 * cosf(angle), b0 * sine)), 1e-12f);
    const float x = clamp(OffsetOf(s, depth_), low_.x, high_.x);
    const float reach = length(vec2(x, depth_));
    const float t0 = SineOf(low_.y, reach);
    const float t = t0 + u.y * (SineOf(high_.y, reach) - t0);
    return {x, clamp(OffsetOf(t, reach), low_.y, high_.y)};
  }

 private:
  // Between an offset along a line at some distance, and the sine of the angle that it makes.
  REMORA_FN static float SineOf(float offset, float distance) {
    return offset / length(vec2(offset, distance));
  }
  REMORA_FN static float OffsetOf(float sine, float distance) {
    return distance * sine / sqrtf(fmaxf(1 - Square(sine), 1e-12f));
  }

  // Of the strip from 0 to x, with its sign.
  [[nodiscard]] REMORA_FN float SolidAngleUpTo(float x) const {
    return atan2f(x * high_.y, depth_ * length(vec3(x, high_.y, depth_))) -
           atan2f(x * low_.y, depth_ * length(vec3(x, low_.y, depth_)));
  }

  vec2 low_, high_;
  float depth_;
  float start_;
  float solid_angle_;
};

// A panel that is seen under a smaller solid angle, in steradians, is sampled by area. Smaller lets
// rounding distort the samples; larger makes a near panel noisy.
inline constexpr float kLeastPanelSolidAngle = 0.01f;
// A panel lights nothing that is nearer to its plane, and its shadow rays end this far before that,
// plus a share of the coordinates. Less lets a wall that it lies on shade it; more lets it shine
// through a thin one.
inline constexpr float kPanelGapM = 1e-4f;
inline constexpr float kPanelGapShare = 1e-6f;

// A one-sided Lambertian rectangle, which gives 1 cd along `normal`.
REMORA_RARE_FN ShapeSample SamplePanel(vec3 from, vec3 center, vec3 normal, vec3 up, vec2 size,
                                       vec2 u) {
  const vec3 to = center - from;
  const float depth = -dot(to, normal);
  const float gap = kPanelGapM + kPanelGapShare * MaxComponent(max(abs(from), abs(center)));
  if (depth <= gap) return {normal, 0, 0};
  const vec3 right = cross(normal, up);
  const vec2 low = vec2(dot(to, right), dot(to, up)) - size / 2.0f;
  const float area = size.x * size.y;
  vec2 point = low + u * size;
  float lux = 0;
  if (area > kLeastPanelSolidAngle * Square(depth)) {  // Or its solid angle can't be enough.
    const SphericalRectangle seen(low, low + size, depth);
    if (seen.solid_angle() > kLeastPanelSolidAngle) {
      point = seen.Sample(u);
      lux = seen.solid_angle() / area;
    }
  }
  const vec3 line = right * point.x + up * point.y - normal * depth;
  const float distance = length(line);
  if (lux == 0) lux = depth / distance / Square(distance);
  return {line / distance, distance * (1 - gap / depth), lux};
}

}  // namespace remora
