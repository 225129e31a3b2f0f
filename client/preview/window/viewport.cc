#include "client/preview/window/viewport.h"

#include <cmath>

namespace remora::preview {
namespace {

// A ray that meets a plane at a smaller sine misses it. Larger stops a drag short, and smaller
// flings a thing to the horizon.
constexpr double kMinGrazingSine = 0.02;

}  // namespace

Viewport::Viewport(const Camera& camera, vec2 size)
    : eye_m_(camera.position_m),
      basis_(MakeBasis(camera.forward, camera.up)),
      size_(size),
      focal_pixels_(size.y / (2 * std::tan(camera.vertical_fov_rad / 2))) {}

vec2 Viewport::PixelOf(dvec3 point_m) const {
  const dvec3 way_m = point_m - eye_m_;
  const glm::dvec2 across_m(dot(way_m, basis_.right), dot(way_m, basis_.down));
  return size_ / 2.0f + vec2(across_m / PixelAt(point_m));
}

double Viewport::PixelAt(dvec3 point_m) const { return DepthOf(point_m) / focal_pixels_; }

std::optional<vec2> Viewport::Project(dvec3 point_m) const {
  if (DepthOf(point_m) < kNearM) return std::nullopt;
  const vec2 pixel = PixelOf(point_m);
  return pixel == clamp(pixel, vec2(0), size_) ? std::optional(pixel) : std::nullopt;
}

std::optional<std::array<vec2, 2>> Viewport::Project(dvec3 from_m, dvec3 to_m) const {
  if (DepthOf(from_m) < DepthOf(to_m)) std::swap(from_m, to_m);
  const double far_m = DepthOf(from_m);
  const double near_m = DepthOf(to_m);
  if (far_m < kNearM) return std::nullopt;
  if (near_m < kNearM) to_m = mix(from_m, to_m, (far_m - kNearM) / (far_m - near_m));
  return std::array{PixelOf(from_m), PixelOf(to_m)};
}

dvec3 Viewport::RayAt(vec2 pixel) const {
  const glm::dvec2 across = pixel - size_ / 2.0f;
  return normalize(basis_.right * across.x + basis_.down * across.y + forward() * focal_pixels_);
}

std::optional<dvec3> Viewport::OnPlane(vec2 pixel, dvec3 point_m, dvec3 normal) const {
  const dvec3 ray = RayAt(pixel);
  const double sine = dot(ray, normal);
  if (std::abs(sine) < kMinGrazingSine) return std::nullopt;
  const double distance_m = dot(point_m - eye_m_, normal) / sine;
  return distance_m > 0 ? std::optional(eye_m_ + ray * distance_m) : std::nullopt;
}

}  // namespace remora::preview
