// Triangles and what they are made of. All positions are metres from the lattice's origin.
#pragma once

#include "kernels/core/sampling.h"

namespace remora {

// Geometry lies in two layers with a BVH each, so that a moving door rebuilds only a small one.
inline constexpr int kStillLayer = 0;
inline constexpr int kMovingLayer = 1;
inline constexpr int kLayers = 2;
inline constexpr uint32_t kLayerShift = 31;  // A triangle's id is its layer and its index there.

struct alignas(16) Ray {
  vec3 origin;
  float length;
  vec3 direction;  // A unit vector.
  bool any_hit;    // Only whether something is in the way matters.
};

struct Hit {
  float distance;
  uint32_t triangle;  // kNone for a miss.
  vec2 barycentric;

  REMORA_FN explicit operator bool() const { return triangle != kNone; }
};

struct alignas(16) Triangle {
  vec3 a;
  uint32_t id;
  vec3 b;
  uint32_t has_holes;  // Whether SurfaceView::Blocks has a say.
  vec3 c;
  uint32_t padding;
};

// What shading needs of a triangle.
struct alignas(16) Facet {
  vec3 normal;        // Of the front.
  uint32_t material;  // kNone once the triangle has left the still layer.
  vec2 uv[3];         // For the base colour.
  glm::u16vec4 color[3];
};

template <typename T>
REMORA_FN T Interpolate(T a, T b, T c, vec2 barycentric) {
  return a + (b - a) * barycentric.x + (c - a) * barycentric.y;
}

struct TextureView {
  enum Wrapping : uint8_t { kRepeat, kClamp, kMirror };

  const uint32_t* texels = nullptr;  // sRGB and linear alpha, a byte each. Null reads as white.
  int width = 0;
  int height = 0;
  Wrapping wrap_u = kRepeat;
  Wrapping wrap_v = kRepeat;

  // The nearest texel: a path tracer filters by taking many samples.
  [[nodiscard]] REMORA_FN uint32_t Fetch(vec2 uv) const {
    return texels[Wrap(uv.y, height, wrap_v) * width + Wrap(uv.x, width, wrap_u)];
  }

  REMORA_FN static int Wrap(float u, int size, Wrapping wrapping) {
    if (wrapping == kRepeat) u -= floorf(u);
    if (wrapping == kMirror) u = fabsf(u - 2 * floorf(u / 2 + 0.5f));
    return min(static_cast<int>(fminf(fmaxf(u, 0), 1) * static_cast<float>(size)), size - 1);
  }
};

struct MaterialView {
  vec4 base_color;
  TextureView base_color_texture;
  vec3 emission_nits;
  float alpha_cutoff;  // Negative where alpha is a share and not a mask.
  TextureView emission_texture;
  float solidity;  // One minus transmission.
  bool uses_alpha;
  bool uses_vertex_color;
  bool double_sided;
};

// Kept under 1 so that light in a closed white room stays finite.
inline constexpr float kMaxAlbedo = 0.995f;

struct SurfaceView {
  const Facet* facets[kLayers] = {};
  const MaterialView* materials = nullptr;
  const float* linear_from_srgb = nullptr;  // 256 entries.
  bool some_left_still_layer = false;

  [[nodiscard]] REMORA_FN const Facet& FacetOf(uint32_t triangle) const {
    const Facet* layer = triangle >> kLayerShift != 0 ? facets[kMovingLayer] : facets[kStillLayer];
    return layer[triangle & ~(1u << kLayerShift)];
  }

  [[nodiscard]] REMORA_FN vec4 Read(const TextureView& texture, const vec2* uv, vec2 at) const {
    if (texture.texels == nullptr) return vec4(1);
    const uint32_t texel = texture.Fetch(Interpolate(uv[0], uv[1], uv[2], at));
    return {linear_from_srgb[texel & 255], linear_from_srgb[(texel >> 8) & 255],
            linear_from_srgb[(texel >> 16) & 255], static_cast<float>(texel >> 24) / 255};
  }

  [[nodiscard]] REMORA_FN vec4 BaseColor(const Facet& facet, vec2 at) const {
    const MaterialView& material = materials[facet.material];
    vec4 color = material.base_color * Read(material.base_color_texture, facet.uv, at);
    if (material.uses_vertex_color) {
      const glm::u16vec4* c = facet.color;
      color *= Interpolate(vec4(c[0]), vec4(c[1]), vec4(c[2]), at) / 65535.0f;
    }
    return color;
  }

  // The share of light that a point of a triangle stops.
  [[nodiscard]] REMORA_FN float Opacity(const Facet& facet, vec2 at) const {
    if (facet.material == kNone) return 0;
    const MaterialView& material = materials[facet.material];
    if (!material.uses_alpha) return material.solidity;
    const float alpha = BaseColor(facet, at).w;
    if (material.alpha_cutoff < 0) return alpha * material.solidity;
    return alpha >= material.alpha_cutoff ? material.solidity : 0;
  }

  // Whether a ray stops there. It is hashed, so a triangle met twice answers the same.
  [[nodiscard]] REMORA_FN bool Blocks(uint32_t triangle, vec2 at, vec3 direction) const {
    const float u = UnitFloat(Hash(Hash(triangle, static_cast<uint32_t>(at.x * 16777216)),
                                   static_cast<uint32_t>((direction.x + 2) * 4194304)));
    return u < Opacity(FacetOf(triangle), at);
  }
};

// Where a ray landed, moved just clear of the surface so that rays can leave from it.
struct SurfacePoint {
  vec3 position;
  vec3 normal;  // On the side that the ray came from.
  bool is_front;
};

REMORA_FN SurfacePoint Land(const Ray& ray, const Hit& hit, const Facet& facet) {
  const bool is_front = dot(facet.normal, ray.direction) < 0;
  const vec3 normal = is_front ? facet.normal : -facet.normal;
  const float rounding = 2e-5f + 1e-6f * (MaxComponent(abs(ray.origin)) + hit.distance);
  // Backing along the ray keeps a point in a corner out of the other wall.
  const float distance = fmaxf(hit.distance - 2 * rounding, 0);
  return {ray.origin + ray.direction * distance + normal * rounding, normal, is_front};
}

}  // namespace remora
