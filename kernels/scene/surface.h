// Triangles, the instances that place them, and what they are made of. World space is metres from
// the lattice's origin. Merged triangles lie in it, and the others in the space of their mesh.
#pragma once

#include "kernels/core/sampling.h"
#include "kernels/scene/facet_normals.h"

namespace remora {

// What an edit takes out of a tree stays there, marked with the first version of the scene that
// lacks it, so that earlier versions can still be traced. 0 marks what no version lacks.
REMORA_FN bool IsPresent(uint32_t ends_at, uint32_t version) { return ends_at - 1 >= version; }

struct alignas(16) Ray {
  vec3 origin;
  float length;
  vec3 direction;    // A unit vector.
  bool any_hit : 1;  // Only whether something is in the way matters. See IsLit.
  // Of a shadow ray, the name of the emitter that lies just beyond its end, or 0. That must also be
  // the one which is seen in its plane.
  uint32_t target : 30 = 0;
  bool gathers_light : 1 = false;  // See LightRay. A shadow ray always does.

  [[nodiscard]] REMORA_FN bool SkipsShadowless() const { return any_hit || gathers_light; }
};
static_assert(sizeof(Ray) == 32);

// A ray that looks for the light at its origin, and so passes through what casts no shadow. Other
// rays look for what can be seen.
REMORA_FN Ray LightRay(vec3 origin, vec3 direction, float length = kFar) {
  return {origin, length, direction, false, 0, true};
}

// As a ray's target, these take the chance out of what lets light through. Such a ray stops at all
// that dims it, or only at what lets nothing through.
inline constexpr uint32_t kStopAtAnything = 0x3ffffffe;
inline constexpr uint32_t kStopAtOpaque = 0x3fffffff;

// A number for a triangle in the world that no edit elsewhere changes, and that is not 0. Two are
// hardly ever the same. `salt` is its instance's, or 0 if it is merged.
REMORA_FN uint32_t TriangleName(uint32_t facet, uint32_t salt) {
  return clamp((facet + salt + 1) & 0x3fffffffu, 1u, kStopAtAnything - 1);
}
REMORA_FN uint32_t SaltOfInstance(uint64_t id) { return RemoraHash(SplitKey(id)); }

struct Hit {
  float distance;
  uint32_t triangle;  // The index of its facet, or kNone for a miss.
  vec2 barycentric;
  uint32_t instance = kNone;  // Into SurfaceView::instances, or kNone on a merged triangle.
  uint32_t absorbed = 0;      // A bit for each channel that glass took on the way. See Absorption.

  REMORA_FN explicit operator bool() const { return triangle != kNone; }

  // The factor on the light that comes along the ray, from the hit or from beyond the ray's end.
  // Each channel is 0 or 1, and its mean is the tint of the glass between.
  [[nodiscard]] REMORA_FN vec3 Tint() const {
    return vec3(uvec3(~absorbed & 1, ~absorbed >> 1 & 1, ~absorbed >> 2 & 1));
  }
};

struct alignas(16) Triangle {
  vec3 a;
  uint32_t id;
  vec3 b;
  uint32_t has_holes;  // Whether Blocks has a say.
  vec3 c;
  uint32_t ends_at;  // See IsPresent.
};

// A mesh in the world. The origin of a mesh's space is the middle of its box.
struct alignas(16) InstanceView {
  vec3 rows[3];  // Of the linear map from the world to the mesh.
  vec3 position;
  uint32_t tree : 29;    // The mesh's. See BvhView.
  uint32_t is_wide : 1;  // That tree is not one of Embree's.
  uint32_t is_solid : 1;
  uint32_t no_shadow : 1;  // Such an instance is never merged.
  uint32_t ends_at;        // See IsPresent.
  uint64_t id;
  vec3 position_rest;  // What `position` lost in rounding, which would part far tiles.

  [[nodiscard]] REMORA_FN bool IsMetBy(const Ray& ray, uint32_t version) const {
    return IsPresent(ends_at, version) && !(no_shadow != 0 && ray.SkipsShadowless());
  }
  [[nodiscard]] REMORA_FN vec3 VectorToMesh(vec3 v) const {
    return {dot(rows[0], v), dot(rows[1], v), dot(rows[2], v)};
  }
  // Subtracting first is exact near the instance, however far that is from the origin.
  [[nodiscard]] REMORA_FN vec3 PointToMesh(vec3 point) const {
    return VectorToMesh(point - position - position_rest);
  }
  // Not of unit length. The front stays on its side of the surface, also in a mirror.
  [[nodiscard]] REMORA_FN vec3 NormalToWorld(vec3 normal) const {
    return rows[0] * normal.x + rows[1] * normal.y + rows[2] * normal.z;
  }
};
static_assert(sizeof(InstanceView) == 80);

// What shading needs of a triangle.
struct alignas(16) Facet {
  vec3 normal;  // Of the front, in the triangle's own space.
  uint32_t material;
  vec2 uv[3];  // For the base colour.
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
  float solidity;  // One minus transmission, of which metal has none.
  // Where a texture says which parts of a transmissive material are metal, its blue channel times
  // this adds to the solidity. It is read at the base colour's coordinates.
  float metal_solidity;
  TextureView metal_texture;
  bool has_tint;  // What it transmits may not be white.
  bool uses_alpha;
  bool uses_vertex_color;
  bool double_sided;
};

// Kept under 1 so that light in a closed white room stays finite.
inline constexpr float kMaxAlbedo = 0.995f;

struct SurfaceView {
  const Facet* facets = nullptr;
  const InstanceView* instances = nullptr;
  const MaterialView* materials = nullptr;
  const float* linear_from_srgb = nullptr;  // 256 entries.
  uint32_t first_mover = 0;                 // Among the instances.
  uint32_t movers = 0;
  bool has_unmarked_holes = false;  // An edit has let light through triangles without has_holes.
  float coplanar_m = 0;             // See kCoplanarShare.
  const FacetNormals* normals = nullptr;  // One for each facet.

  [[nodiscard]] REMORA_FN const Facet& FacetOf(const Hit& hit) const {
    return facets[hit.triangle];
  }

  // Of the front, in the world.
  [[nodiscard]] REMORA_FN vec3 NormalOf(const Hit& hit) const {
    const vec3 normal = FacetOf(hit).normal;
    if (hit.instance == kNone) return normal;
    return normalize(instances[hit.instance].NormalToWorld(normal));
  }

  [[nodiscard]] REMORA_FN uint32_t SaltOf(const Hit& hit) const {
    return hit.instance == kNone ? 0 : SaltOfInstance(instances[hit.instance].id);
  }
  [[nodiscard]] REMORA_FN uint32_t NameOf(const Hit& hit) const {
    return TriangleName(hit.triangle, SaltOf(hit));
  }

  [[nodiscard]] REMORA_FN bool IsMover(const Hit& hit) const {
    return hit.instance != kNone && hit.instance - first_mover < movers;
  }

  // Whether the mesh roughly encloses a volume, with its fronts outwards. False if it is merged.
  [[nodiscard]] REMORA_FN bool IsSolid(const Hit& hit) const {
    return hit.instance != kNone && instances[hit.instance].is_solid != 0;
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
    const MaterialView& material = materials[facet.material];
    return Coverage(material, facet, at) * Solidity(material, facet, at);
  }

  // The share of each channel that passes it. What is neither stopped nor passed is absorbed.
  [[nodiscard]] REMORA_FN vec3 Transmittance(const Facet& facet, vec2 at) const {
    const MaterialView& material = materials[facet.material];
    const float coverage = Coverage(material, facet, at);
    return 1 - coverage +
           coverage * (1 - Solidity(material, facet, at)) * vec3(BaseColor(facet, at));
  }

 private:
  [[nodiscard]] REMORA_FN float Coverage(const MaterialView& material, const Facet& facet,
                                         vec2 at) const {
    if (!material.uses_alpha) return 1;
    const float alpha = BaseColor(facet, at).w;
    if (material.alpha_cutoff < 0) return alpha;
    return alpha >= material.alpha_cutoff ? 1 : 0;
  }

  REMORA_FN static float Solidity(const MaterialView& material, const Facet& facet, vec2 at) {
    if (material.metal_solidity == 0) return material.solidity;
    const vec2* uv = facet.uv;
    const uint32_t texel = material.metal_texture.Fetch(Interpolate(uv[0], uv[1], uv[2], at));
    return material.solidity +
           material.metal_solidity * static_cast<float>((texel >> 16) & 255) / 255;
  }
};

// Where a ray landed, moved just clear of the surface so that rays can leave from it.
struct SurfacePoint {
  vec3 position;
  vec3 normal;  // On the side that the ray came from.
  bool is_front;
};

REMORA_FN SurfacePoint Land(const SurfaceView& surfaces, const Ray& ray, const Hit& hit) {
  vec3 front = surfaces.FacetOf(hit).normal;
  float magnitude = MaxComponent(abs(ray.origin)) + hit.distance;  // Of what was rounded.
  if (hit.instance != kNone) {
    const InstanceView& instance = surfaces.instances[hit.instance];
    // The terms whose sum is the height over the surface in the mesh's space. A shear makes them
    // large, though they cancel.
    const vec3 terms = abs(instance.rows[0] * front.x) + abs(instance.rows[1] * front.y) +
                       abs(instance.rows[2] * front.z);
    front = instance.NormalToWorld(front);
    const float scale = 1 / length(front);
    front *= scale;
    const vec3 reach = abs(ray.origin - instance.position) + abs(ray.direction) * hit.distance;
    magnitude = fmaxf(magnitude, dot(terms, reach) * scale);
  }
  const bool is_front = dot(front, ray.direction) < 0;
  const vec3 normal = is_front ? front : -front;
  const float rounding = 2e-5f + 1e-6f * magnitude;
  // Only the ray itself is known to be in the open. A step along the normal would pass through the
  // other wall of a sharp corner.
  const float back = 2 * rounding / fmaxf(-dot(normal, ray.direction), 1e-12f);
  return {ray.origin + ray.direction * fmaxf(hit.distance - back, 0), normal, is_front};
}

}  // namespace remora
