// A perspective camera, and the ways in which a mouse and keyboard move it.
#pragma once

#include <string>

#include <glm/gtc/quaternion.hpp>

#include "client/preview/shader_data.h"

namespace remora::preview {

struct Camera {
  std::string name;
  dvec3 position_m{0};
  dvec3 forward{0, 0, -1};  // A unit vector.
  dvec3 up{0, 1, 0};        // Roughly.
  double vertical_fov_rad = 0.9;

  bool operator==(const Camera&) const = default;
};

// Unit vectors along a picture's x and y, and into it.
struct Basis {
  dvec3 right;
  dvec3 down;
  dvec3 forward;
};

// Copes with an `up` that is parallel to `forward`.
Basis MakeBasis(dvec3 forward, dvec3 up = {0, 1, 0});

// The turn that takes -z to `forward` and +y to the top, as glTF places cameras and lights.
glm::dquat RotationOf(const Basis& basis);

// From the world to Vulkan's clip space, with the depth that kNearM describes. `extent` is the
// tangent of half the field of view, across and down.
dmat4 Perspective(dvec3 position_m, const Basis& basis, glm::dvec2 extent);
glm::dvec2 Extent(const Camera& camera, ivec2 size);
dmat4 WorldToClip(const Camera& camera, ivec2 size);

// The same transform, for positions relative to `origin_m`.
mat4 RelativeTo(dvec3 origin_m, const dmat4& from_world);

// A camera that sees all of a box, from the front and a little above.
Camera Overview(dvec3 low_m, dvec3 high_m);

// Turns on the spot: to the right and downwards. Levels the horizon and stops short of the poles.
void Look(Camera& camera, glm::dvec2 angles_rad);
// Turns likewise, while circling so that `pivot_m` keeps its place in the picture.
void Orbit(Camera& camera, dvec3 pivot_m, glm::dvec2 angles_rad);
// Moves to the right, straight up and ahead.
void Fly(Camera& camera, dvec3 step_m);
// Slides so that what is `distance_m` ahead follows a drag, given in picture heights.
void Pan(Camera& camera, double distance_m, glm::dvec2 drag);

}  // namespace remora::preview
