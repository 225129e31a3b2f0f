#include "server/scene/transform.h"

#include <cmath>

namespace remora {
namespace {

// A length, or a divisor, below this counts as zero. Its square is still a normal double.
constexpr double kNegligible = 1e-100;

}  // namespace

glm::dvec3 UnitOr(glm::dvec3 v, glm::dvec3 fallback) {
  const double length = glm::length(v);
  return length > kNegligible && std::isfinite(length) ? v / length : fallback;
}

glm::dvec3 AnyPerpendicular(glm::dvec3 v) {
  return UnitOr(
      glm::cross(v, std::abs(v.x) > std::abs(v.z) ? glm::dvec3(0, 0, 1) : glm::dvec3(1, 0, 0)),
      {1, 0, 0});
}

glm::dmat4 ToMatrix(const Transform& t) {
  const glm::dmat3 shear(1, 0, 0, t.shear.x, 1, 0, t.shear.y, t.shear.z, 1);
  glm::dmat4 m(glm::mat3_cast(t.rotation) * shear);
  for (int i = 0; i < 3; ++i) m[i] *= t.scale[i];
  m[3] = glm::dvec4(t.translation_m, 1);
  return m;
}

// Gram-Schmidt: the rotation is the orthonormal frame that the first two axes span.
Transform ToTransform(const glm::dmat4& matrix) {
  const glm::dmat3 m(matrix);
  const glm::dvec3 x = UnitOr(m[0], UnitOr(glm::cross(m[1], m[2]), AnyPerpendicular(m[1] + m[2])));
  const glm::dvec3 z =
      UnitOr(glm::cross(x, m[1]), UnitOr(m[2] - x * glm::dot(x, m[2]), AnyPerpendicular(x)));
  const glm::dmat3 frame(x, glm::cross(z, x), z);
  const glm::dmat3 upper = glm::transpose(frame) * m;
  const auto ratio = [](double a, double b) { return std::abs(b) > kNegligible ? a / b : 0; };
  return {.translation_m = matrix[3],
          .rotation = glm::normalize(glm::quat_cast(frame)),
          .scale = {upper[0][0], upper[1][1], upper[2][2]},
          .shear = {ratio(upper[1][0], upper[1][1]), ratio(upper[2][0], upper[2][2]),
                    ratio(upper[2][1], upper[2][2])}};
}

}  // namespace remora
