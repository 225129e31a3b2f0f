// Between a node's transform and its matrix.
#pragma once

#include "server/scene/scene.h"

namespace remora {

glm::dmat4 ToMatrix(const Transform& transform);

// The inverse of ToMatrix, for any affine matrix. A mirror becomes a negative scale along z.
Transform ToTransform(const glm::dmat4& matrix);

// A unit vector along `v`, or `fallback` where `v` has no direction.
glm::dvec3 UnitOr(glm::dvec3 v, glm::dvec3 fallback);

// A unit vector at right angles to `v`.
glm::dvec3 AnyPerpendicular(glm::dvec3 v);

}  // namespace remora
