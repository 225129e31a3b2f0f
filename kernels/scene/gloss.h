// What a camera sees of a surface and the cache does not: its shading normal, and how metallic and
// rough it is.
#pragma once

#include "kernels/scene/surface.h"

namespace remora {

// A texture whose bytes are linear.
struct DataMap {
  TextureView texture;
  vec3 to_u, to_v;  // From (u, v, 1) of Facet::uv to its own coordinates.

  // Bilinear, since the steps between texels would show in a reflection. White without texels.
  [[nodiscard]] REMORA_FN vec3 Read(vec2 facet_uv) const {
    if (texture.texels == nullptr) return vec3(1);
    const vec2 size(texture.width, texture.height);
    const vec2 at = vec2(dot(to_u, vec3(facet_uv, 1)), dot(to_v, vec3(facet_uv, 1))) * size - 0.5f;
    vec3 sum(0);
    for (int corner = 0; corner < 4; ++corner) {
      const vec2 center = floor(at) + vec2(corner & 1, corner >> 1);
      const uint32_t texel = texture.Fetch((center + 0.5f) / size);
      const vec2 weight = 1.0f - abs(at - center);
      sum += vec3(texel & 255, (texel >> 8) & 255, (texel >> 16) & 255) * (weight.x * weight.y);
    }
    return sum / 255.0f;
  }
};

// Of one material.
struct GlossView {
  float metallic;
  float roughness;
  float normal_scale;
  DataMap metallic_roughness;
  DataMap normals;

  // A unit vector in the world, on the front of the triangle.
  [[nodiscard]] REMORA_FN vec3 ShadingNormal(const SurfaceView& surfaces, const Hit& hit,
                                             vec2 facet_uv) const {
    const FacetNormals& own = surfaces.normals[hit.triangle];
    vec3 local =
        normalize(Interpolate(UnpackDirection(own.corners[0]), UnpackDirection(own.corners[1]),
                              UnpackDirection(own.corners[2]), hit.barycentric));
    if (normals.texture.texels != nullptr) {
      const vec3 bump = 2.0f * normals.Read(facet_uv) - 1.0f;
      const vec3 right = UnitAcross(local, AxisOf(0));
      const vec3 up = own.is_mirrored ? cross(right, local) : cross(local, right);
      local = normal_scale * (bump.x * right + bump.y * up) + bump.z * local;
    }
    const vec3 front = surfaces.FacetOf(hit).normal;
    const vec3 tangent = UnitAcross(front, UnpackDirection(own.tangent));
    vec3 normal = local.x * tangent + local.y * cross(front, tangent) + local.z * front;
    if (hit.instance != kNone) normal = surfaces.instances[hit.instance].NormalToWorld(normal);
    return dot(normal, normal) > 1e-30f ? normalize(normal) : surfaces.NormalOf(hit);
  }
};

}  // namespace remora
