// Between the world and the window's pixels.
#pragma once

#include <array>
#include <optional>

#include "client/preview/camera.h"

namespace remora::preview {

class Viewport {
 public:
  // The picture fills `size` pixels from the window's top left.
  Viewport(const Camera& camera, vec2 size);

  // Empty if the point is out of the picture.
  [[nodiscard]] std::optional<vec2> Project(dvec3 point_m) const;
  // The part of a line that is ahead of the camera. Its ends may be out of the picture.
  [[nodiscard]] std::optional<std::array<vec2, 2>> Project(dvec3 from_m, dvec3 to_m) const;

  // The unit vector from the camera through a pixel.
  [[nodiscard]] dvec3 RayAt(vec2 pixel) const;
  // Where that ray meets a plane. Empty if that is behind the camera or near the plane's horizon.
  [[nodiscard]] std::optional<dvec3> OnPlane(vec2 pixel, dvec3 point_m, dvec3 normal) const;
  // The width of a pixel at a point's depth.
  [[nodiscard]] double PixelAt(dvec3 point_m) const;

  [[nodiscard]] dvec3 eye_m() const { return eye_m_; }
  [[nodiscard]] dvec3 forward() const { return basis_.forward; }
  [[nodiscard]] vec2 size() const { return size_; }

 private:
  [[nodiscard]] double DepthOf(dvec3 point_m) const { return dot(point_m - eye_m_, forward()); }
  [[nodiscard]] vec2 PixelOf(dvec3 point_m) const;

  dvec3 eye_m_;
  Basis basis_;
  vec2 size_;
  double focal_pixels_;
};

}  // namespace remora::preview
