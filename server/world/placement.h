// Where a mesh lies in its own space, and where an instance puts it in the world.
#pragma once

#include <array>
#include <optional>

#include "kernels/scene/aabb.h"
#include "kernels/scene/surface.h"
#include "server/scene/scene.h"

namespace remora {

struct MeshShape {
  // The middle of its box. On a device it is the mesh's origin, which keeps coordinates small.
  dvec3 middle{0};
  dvec3 half_size{0};
  uint32_t triangles = 0;
  bool is_solid = false;  // See SurfaceView::IsSolid.
};

MeshShape MeasureMesh(const Mesh& mesh);

// Calls `visit` with the indices of each triangle's vertices.
template <typename Visit>
void ForEachTriangle(const Primitive& primitive, Visit visit) {
  const std::vector<uint32_t>& indices = primitive.indices;
  for (size_t i = 0; i + 2 < indices.size(); i += 3) {
    visit(uvec3(indices[i], indices[i + 1], indices[i + 2]));
  }
}

// The texture's coordinates at a triangle's corners.
void FillUvs(const Primitive& primitive, uvec3 vertices, const Texture& texture, vec2* uvs);

// Its columns are the cross products of the other two. It maps area vectors, times the
// determinant's sign.
glm::dmat3 Cofactors(const glm::dmat3& linear);

// The map from a mesh's space on a device to metres from the lattice's origin.
struct Placement {
  Placement(const Instance& instance, const MeshShape& shape, dvec3 origin_m);

  // Around a box in the mesh's space, with room for rounding.
  [[nodiscard]] Aabb BoxAround(dvec3 middle, dvec3 half_size) const;

  // Without its tree and id. Empty if the map leaves no triangle any area.
  [[nodiscard]] std::optional<InstanceView> View() const;

  glm::dmat3 linear;
  dvec3 position;
};

}  // namespace remora
