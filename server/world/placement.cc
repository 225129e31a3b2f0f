#include "server/world/placement.h"

#include <cmath>

namespace remora {
namespace {

// The most that the area vectors of a solid add up to, as a share of its area. Smaller, a crate
// without a bottom is no solid; larger, a bent sheet is one.
constexpr double kMostOpening = 0.25;
// The least volume of a solid, in units of area^1.5, of which a ball has 0.094. Smaller takes a
// sheet with two sides for one; larger leaves out a door.
constexpr double kLeastVolume = 1e-6;
// An instance that is scaled flat keeps this share of its width as thickness, so that its map has
// an inverse. Smaller, rays overflow in the mesh's space; larger, the thickness shows.
constexpr double kLeastThickness = 1e-7;

}  // namespace

MeshShape MeasureMesh(const Mesh& mesh) {
  Aabb box;
  MeshShape shape;
  for (const Primitive& primitive : mesh.primitives) {
    for (const uint32_t index : primitive.indices) box.Include(primitive.positions[index]);
    shape.triangles += primitive.indices.size() / 3;
  }
  if (shape.triangles == 0) return shape;
  shape.middle = (dvec3(box.low) + dvec3(box.high)) / 2.0;
  shape.half_size = dvec3(box.high) - shape.middle;

  dvec3 opening(0);
  double area = 0;
  double volume = 0;
  for (const Primitive& primitive : mesh.primitives) {
    ForEachTriangle(primitive, [&](uvec3 vertices) {
      const auto corner = [&](int i) { return dvec3(primitive.positions[vertices[i]]); };
      const dvec3 vector = cross(corner(1) - corner(0), corner(2) - corner(0)) / 2.0;
      opening += vector;
      area += length(vector);
      volume += dot(vector, corner(0) - shape.middle) / 3;
    });
  }
  shape.is_solid =
      length(opening) < kMostOpening * area && volume > kLeastVolume * area * std::sqrt(area);
  return shape;
}

void FillUvs(const Primitive& primitive, uvec3 vertices, const Texture& texture, vec2* uvs) {
  const std::vector<vec2>& set = primitive.uvs[texture.uv_set];
  for (int i = 0; i < 3; ++i) {
    uvs[i] = texture.uv_transform * vec3(set.empty() ? vec2(0) : set[vertices[i]], 1);
  }
}

glm::dmat3 Cofactors(const glm::dmat3& linear) {
  return {cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1])};
}

Placement::Placement(const Instance& instance, const MeshShape& shape, dvec3 origin_m)
    : linear(instance.to_world),
      position(dvec3(instance.to_world[3]) - origin_m + linear * shape.middle) {}

Aabb Placement::BoxAround(dvec3 middle, dvec3 half_size) const {
  const dvec3 center = position + linear * middle;
  dvec3 reach =
      abs(linear[0]) * half_size.x + abs(linear[1]) * half_size.y + abs(linear[2]) * half_size.z;
  reach += 4e-7 * (abs(center) + reach.x + reach.y + reach.z);
  return {center - reach, center + reach};
}

std::optional<InstanceView> Placement::View() const {
  glm::dmat3 rows = Cofactors(linear);
  double determinant = dot(rows[0], linear[0]);
  const double area =
      std::sqrt(dot(rows[0], rows[0]) + dot(rows[1], rows[1]) + dot(rows[2], rows[2]));
  if (!(area > 1e-24)) return std::nullopt;
  if (kLeastThickness * kLeastThickness * area * area * area > determinant * determinant) {
    // The cofactors of a flat map take the direction that it loses to the normal of its image.
    const glm::dmat3 thick =
        linear + rows * std::copysign(kLeastThickness / std::sqrt(area), determinant);
    rows = Cofactors(thick);
    determinant = dot(rows[0], thick[0]);
  }
  InstanceView view{};
  const double scale = 1 / determinant;
  for (int i = 0; i < 3; ++i) view.rows[i] = rows[i] * scale;
  view.position = position;
  view.position_rest = position - dvec3(view.position);
  return view;
}

}  // namespace remora
