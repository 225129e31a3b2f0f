// Whether a ray passes a triangle that has holes or is glass, and what it loses there.
#pragma once

#include "kernels/scene/coplanar.h"

namespace remora {

// Tinted glass takes each channel from a ray by chance. A walk keeps the nearest place where it
// did, so it may meet panes in any order, twice, or beyond what turns out to be its hit.
struct Absorption {
  vec3 distance;

  REMORA_FN void Clear() { distance = vec3(kFar); }

  [[nodiscard]] REMORA_FN Hit Apply(Hit hit) const {
    for (int i = 0; i < 3; ++i) hit.absorbed |= (distance[i] < hit.distance ? 1u : 0u) << i;
    return hit;
  }
};

// `u` is the number that let the ray pass. A pane does not tint what lies in its own plane.
REMORA_RARE_FN void Absorb(const SurfaceView& surfaces, Ray ray, Hit pane, float u,
                           Absorption& absorption) {
  const vec3 passing = surfaces.Transmittance(surfaces.FacetOf(pane), pane.barycentric);
  const float cosine = fmaxf(fabsf(dot(surfaces.NormalOf(pane), ray.direction)), 1 / kGapsToSearch);
  const float behind = pane.distance + CoplanarGap(surfaces, ray, pane.distance) / cosine;
  for (int i = 0; i < 3; ++i) {
    if (u < 1 - passing[i]) absorption.distance[i] = fminf(absorption.distance[i], behind);
  }
}

// Whether a ray stops there. It is hashed from what no edit elsewhere changes, so a triangle that
// is met twice answers the same. A ray's target stops it, as the sample counts its opacity.
REMORA_FN bool Blocks(const SurfaceView& surfaces, const Hit& hit, const Ray& ray,
                      Absorption& absorption) {
  const uint32_t salt = surfaces.SaltOf(hit);
  if (TriangleName(hit.triangle, salt) == ray.target) return true;
  float u =
      UnitFloat(Hash(Hash(hit.triangle + salt, static_cast<uint32_t>(hit.barycentric.x * 16777216)),
                     static_cast<uint32_t>((ray.direction.x + 2) * 4194304) + ray.target));
  if (ray.target >= kStopAtAnything) u = ray.target == kStopAtOpaque ? 0.999999f : 0;
  const Facet& facet = surfaces.FacetOf(hit);
  if (u < surfaces.Opacity(facet, hit.barycentric)) return true;
  if (!surfaces.materials[facet.material].has_tint) return false;
  if (ray.target == kStopAtAnything) return true;
  Absorb(surfaces, ray, hit, u, absorption);
  return false;
}

}  // namespace remora
