// The shading normals of triangles. Only a reference picture reads them, so they lie apart from
// the facets.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

// A unit vector in 15 bits for each octahedral coordinate. Zero is +z.
REMORA_FN uint32_t PackDirection(vec3 v) {
  const ivec2 p(floor(RemoraToOctahedron(v) * 16383.0f + 0.5f));
  return (static_cast<uint32_t>(p.x) & 0x7fff) | (static_cast<uint32_t>(p.y) & 0x7fff) << 15;
}
REMORA_FN vec3 UnpackDirection(uint32_t bits) {
  const vec2 p(static_cast<int32_t>(bits << 17) >> 17, static_cast<int32_t>(bits << 2) >> 17);
  return RemoraFromOctahedron(p / 16383.0f);
}

// The unit vector along the part of `v` that is across a unit normal. Any such, if there is none.
REMORA_FN vec3 UnitAcross(vec3 normal, vec3 v) {
  const vec3 across = v - normal * dot(normal, v);
  if (dot(across, across) > 1e-8f * dot(v, v)) return normalize(across);
  return normalize(cross(normal, AxisOf(fabsf(normal.x) < 0.5f ? 0 : 1)));
}

// The corners' normals are in the frame of the tangent, cross(normal, tangent) and the facet's
// normal. So a pose has only the tangent to turn.
struct alignas(16) FacetNormals {
  uint32_t corners[3];
  uint32_t tangent : 30;     // Where the u of Facet::uv grows, in the triangle's own space.
  uint32_t is_mirrored : 1;  // v grows along cross(normal, tangent), and not against it.
};
static_assert(sizeof(FacetNormals) == 16);

}  // namespace remora
