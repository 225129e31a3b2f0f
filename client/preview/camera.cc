#include "client/preview/camera.h"

#include <algorithm>
#include <cmath>

namespace remora::preview {
namespace {

// The overview looks this way: from the front, a little to the right and above. Steeper hides the
// walls, and flatter hides the floor.
const dvec3 kOverviewForward(-0.4, -0.45, -1);
// It frames at least this radius. Larger shrinks a tiny scene, and smaller puts it in the near
// plane.
constexpr double kMinOverviewRadiusM = 0.1;

// The camera pitches no further. Nearer to a right angle it flips over, and less can't look down.
constexpr double kSteepestRad = 1.55;
// A camera whose direction has a larger sine counts as vertical, and takes its yaw from its roll.
// Larger reads a yaw from rounding errors, and smaller would include the steepest pitch above.
constexpr double kVerticalSine = 0.9999;

}  // namespace

Basis MakeBasis(dvec3 forward, dvec3 up) {
  dvec3 right = cross(forward, up);
  if (length(right) < 1e-6) {
    right = cross(forward, std::abs(forward.y) > 0.5 ? dvec3(0, 0, -1) : dvec3(0, 1, 0));
  }
  right = normalize(right);
  return {right, cross(forward, right), forward};
}

glm::dquat RotationOf(const Basis& basis) {
  return normalize(quat_cast(glm::dmat3(basis.right, -basis.down, -basis.forward)));
}

dmat4 Perspective(dvec3 position_m, const Basis& basis, glm::dvec2 extent) {
  const auto along = [&](dvec3 axis) { return dvec4(axis, -dot(axis, position_m)); };
  return transpose(dmat4(along(basis.right / extent.x), along(basis.down / extent.y),
                         dvec4(0, 0, 0, kNearM), along(basis.forward)));
}

glm::dvec2 Extent(const Camera& camera, ivec2 size) {
  return std::tan(camera.vertical_fov_rad / 2) * glm::dvec2(size) / static_cast<double>(size.y);
}

dmat4 WorldToClip(const Camera& camera, ivec2 size) {
  return Perspective(camera.position_m, MakeBasis(camera.forward, camera.up), Extent(camera, size));
}

mat4 RelativeTo(dvec3 origin_m, const dmat4& from_world) {
  return {from_world[0], from_world[1], from_world[2], from_world * dvec4(origin_m, 1)};
}

Camera Overview(dvec3 low_m, dvec3 high_m) {
  Camera camera;
  camera.name = "Overview";
  camera.forward = normalize(kOverviewForward);
  const double radius_m = std::max(length(high_m - low_m) / 2, kMinOverviewRadiusM);
  camera.position_m =
      (low_m + high_m) / 2.0 - camera.forward * radius_m / std::sin(camera.vertical_fov_rad / 2);
  return camera;
}

void Look(Camera& camera, glm::dvec2 angles_rad) {
  const dvec3 right = MakeBasis(camera.forward, camera.up).right;
  const bool vertical = std::abs(camera.forward.y) > kVerticalSine;
  const double yaw = angles_rad.x + (vertical ? std::atan2(right.z, right.x)
                                              : std::atan2(camera.forward.x, -camera.forward.z));
  const double pitch = std::clamp(std::asin(std::clamp(camera.forward.y, -1.0, 1.0)) - angles_rad.y,
                                  -kSteepestRad, kSteepestRad);
  camera.forward = {std::sin(yaw) * std::cos(pitch), std::sin(pitch),
                    -std::cos(yaw) * std::cos(pitch)};
  camera.up = {0, 1, 0};
}

void Orbit(Camera& camera, dvec3 pivot_m, glm::dvec2 angles_rad) {
  const auto axes = [&] {
    const Basis basis = MakeBasis(camera.forward, camera.up);
    return glm::dmat3(basis.right, basis.down, basis.forward);
  };
  const dvec3 seen_m = (pivot_m - camera.position_m) * axes();
  Look(camera, angles_rad);
  camera.position_m = pivot_m - axes() * seen_m;
}

void Fly(Camera& camera, dvec3 step_m) {
  const Basis basis = MakeBasis(camera.forward, camera.up);
  camera.position_m += basis.right * step_m.x + dvec3(0, step_m.y, 0) + basis.forward * step_m.z;
}

void Pan(Camera& camera, double distance_m, glm::dvec2 drag) {
  const Basis basis = MakeBasis(camera.forward, camera.up);
  const double height_m = 2 * distance_m * std::tan(camera.vertical_fov_rad / 2);
  camera.position_m -= (basis.right * drag.x + basis.down * drag.y) * height_m;
}

}  // namespace remora::preview
