// Which of the triangles on a ray is its hit. That is the nearest, except among faces in one plane,
// where rounding or the order in the file would decide. There an emitter wins, and then a front.
#pragma once

#include "kernels/scene/surface.h"

namespace remora {

// Parallel faces lie in one plane if they are no further apart than SurfaceView::coplanar_m and
// this share of the ray's coordinates. Smaller lets rounding part them; larger shows an emitter
// through its cover, far from the origin.
inline constexpr float kCoplanarShare = 3e-7f;
// Along a slanted ray that gap is longer, so a walk looks this many gaps beyond its hit. Fewer let
// rounding decide at grazing angles; more open nodes that hold nothing nearer.
inline constexpr float kGapsToSearch = 32;
// Faces are parallel above this cosine. Smaller takes the two sides of a shallow crease for one
// plane; larger parts small triangles whose normals are rounded.
inline constexpr float kParallelCosine = 0.999f;

REMORA_FN float CoplanarGap(const SurfaceView& surfaces, const Ray& ray, float distance) {
  const vec3 origin = abs(ray.origin);
  return surfaces.coplanar_m + kCoplanarShare * (origin.x + origin.y + origin.z + distance);
}

// How far a walk must look, when its hit or the ray's end is at `distance`. `margin` is that for a
// distance of 0, which a walk works out once.
REMORA_FN float SearchLimit(float margin, float distance) {
  return FusedMultiplyAdd(distance, 1 + kGapsToSearch * kCoplanarShare, margin);
}
REMORA_FN float SearchMargin(const SurfaceView& surfaces, const Ray& ray) {
  return kGapsToSearch * CoplanarGap(surfaces, ray, 0);
}
REMORA_FN float SearchLimit(const SurfaceView& surfaces, const Ray& ray, float distance) {
  return SearchLimit(SearchMargin(surfaces, ray), distance);
}

// Of faces in one plane, a ray sees the one for which this is highest. It is the luminance of one
// that emits towards the ray, and otherwise not positive.
REMORA_FN float Precedence(const SurfaceView& surfaces, const Hit& hit, bool is_front) {
  const MaterialView& material = surfaces.materials[surfaces.FacetOf(hit).material];
  if (!is_front && !material.double_sided) return -2;
  const float nits = RemoraLuminance(material.emission_nits);
  return nits > 0 || is_front ? nits : -1;
}

// The one of two close hits that the ray sees. It gets the nearer distance, so that a landing is
// clear of both, or 0 if the other one is the ray's target.
REMORA_FN Hit ChooseHit(const SurfaceView& surfaces, const Ray& ray, const Hit& found, Hit hit) {
  const float nearer = fminf(found.distance, hit.distance);
  bool takes_found = found.distance < hit.distance;
  bool hides_target = false;
  const vec3 found_normal = surfaces.NormalOf(found);
  const float alignment = dot(found_normal, surfaces.NormalOf(hit));
  const float cosine = dot(found_normal, ray.direction);
  if (fabsf(alignment) > kParallelCosine &&
      fabsf((found.distance - hit.distance) * cosine) <= CoplanarGap(surfaces, ray, nearer)) {
    const float found_precedence = Precedence(surfaces, found, cosine < 0);
    const float precedence = Precedence(surfaces, hit, cosine * alignment < 0);
    const uint32_t found_name = surfaces.NameOf(found);
    const uint32_t name = surfaces.NameOf(hit);
    if (found_precedence != precedence) {
      takes_found = found_precedence > precedence;
    } else if (precedence > 0) {  // All rays must agree on one emitter.
      takes_found = found_name > name;
    }
    hides_target = ray.target == (takes_found ? name : found_name);
  }
  if (takes_found) hit = found;
  hit.distance = hides_target ? 0 : nearer;
  return hit;
}

struct NotedHit {
  Hit hit;
  bool ends_walk;
};

// For a triangle that is about as far as the hit so far, or as the ray's end.
REMORA_RARE_FN NotedHit NoteCloseHit(const SurfaceView& surfaces, Ray ray, Hit found, Hit hit) {
  if (!hit && found.distance >= ray.length && ray.target == 0) return {hit, false};
  hit = hit ? ChooseHit(surfaces, ray, found, hit) : found;
  return {hit, hit.distance == 0 || (ray.any_hit && ray.target == 0)};
}

// Takes note of a triangle that stops the ray before the SearchLimit. True if the walk is over.
REMORA_FN bool NoteHit(const SurfaceView& surfaces, const Ray& ray, float margin, const Hit& found,
                       Hit& hit) {
  if (SearchLimit(margin, found.distance) < hit.distance) {
    hit = found;
    return ray.any_hit;
  }
  if (found.triangle == hit.triangle && found.instance == hit.instance) return false;
  const NotedHit noted = NoteCloseHit(surfaces, ray, found, hit);
  // Not the whole hit: a GPU's walk would then keep a register for `absorbed`, which is 0.
  hit = {noted.hit.distance, noted.hit.triangle, noted.hit.barycentric, noted.hit.instance};
  return noted.ends_walk;
}

// Whether light arrives along a shadow ray. Rounding may take a ray past its target's edge and onto
// a neighbour, which hides nothing. Multiply that light by Hit::Tint.
REMORA_FN bool IsLit(const SurfaceView& surfaces, const Ray& ray, const Hit& hit) {
  return hit.distance >= ray.length || (ray.target != 0 && ray.target == surfaces.NameOf(hit));
}

}  // namespace remora
