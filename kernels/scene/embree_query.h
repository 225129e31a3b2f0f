// Intersects a ray with the triangles of one of Embree's trees.
#pragma once

#include "kernels/scene/embree.h"
#include "kernels/scene/scene_view.h"

namespace remora {

class EmbreeQuery {
 public:
  explicit EmbreeQuery(const SceneView& scene) : scene_(&scene) {
#if REMORA_EMBREE == 4
    rtcInitRayQueryContext(&context_);
#else
    rtcInitIntersectContext(&context_);
#endif
  }

  // Notes in `hit` the triangles of an instance, or with kNone, the merged ones. True if the walk
  // is over. See NoteHit.
  bool Intersect(const Ray& ray, uint32_t instance, Hit& hit, Absorption& absorption) {
    vec3 o = ray.origin;
    vec3 d = ray.direction;
    uint32_t index = 0;
    if (instance != kNone) {
      const InstanceView& placed = scene_->surfaces.instances[instance];
      if (!placed.IsMetBy(ray, scene_->bvh.version)) return false;
      o = placed.PointToMesh(o);
      d = placed.VectorToMesh(d);
      index = placed.tree;
    }
    const EmbreeTree& tree = scene_->bvh.embree_trees[index];
    // Embree takes no numbers over 1.8e18.
    if (tree.scene == nullptr || !(dot(o, o) + dot(d, d) < 1e34f)) return false;
    first_triangle_ = tree.first_triangle;
    instance_ = instance;
    ray_ = &ray;
    hit_ = &hit;
    absorption_ = &absorption;
    is_over_ = false;

    const float limit = SearchLimit(scene_->surfaces, ray, hit.distance);
    RTCRayHit query{{o.x, o.y, o.z, 0, d.x, d.y, d.z, 0, limit, kNone, 0, 0}, {}};
    query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
    Run(static_cast<RTCScene>(tree.scene), ray.any_hit, query);
    return is_over_;
  }

  // Embree reports each triangle here, and its own result is not used.
  static void Filter(const RTCFilterFunctionNArguments* arguments) {
    auto* query = reinterpret_cast<EmbreeQuery*>(arguments->context);
    if (!query->Note(*reinterpret_cast<RTCRay*>(arguments->ray),
                     *reinterpret_cast<const RTCHit*>(arguments->hit))) {
      arguments->valid[0] = 0;
    }
  }

 private:
  // True if Embree is to accept the triangle. That ends a shadow ray, and has any other go on as
  // far as `ray.tfar`.
  bool Note(RTCRay& ray, const RTCHit& hit) {
    const Hit found{ray.tfar, first_triangle_ + hit.primID, {hit.u, hit.v}, instance_};
    const BvhView& bvh = scene_->bvh;
    const SurfaceView& surfaces = scene_->surfaces;
    const bool is_off = bvh.version > 0 && instance_ == kNone &&
                        !IsPresent(bvh.merged_ends_at[found.triangle], bvh.version);
    if (is_off || !Blocks(surfaces, found, *ray_, *absorption_)) return false;
    is_over_ = NoteHit(surfaces, *ray_, SearchMargin(surfaces, *ray_), found, *hit_);
    if (ray_->any_hit) return is_over_;
    ray.tfar = SearchLimit(surfaces, *ray_, hit_->distance);
    return true;
  }

  // The context comes first, so that the filter gets from it to the rest.
#if REMORA_EMBREE == 4
  void Run(RTCScene scene, bool any_hit, RTCRayHit& query) {
    RTCOccludedArguments occluded;
    rtcInitOccludedArguments(&occluded);
    RTCIntersectArguments intersect;
    rtcInitIntersectArguments(&intersect);
    occluded.context = intersect.context = &context_;
    any_hit ? rtcOccluded1(scene, &query.ray, &occluded) : rtcIntersect1(scene, &query, &intersect);
  }

  RTCRayQueryContext context_{};
#else
  void Run(RTCScene scene, bool any_hit, RTCRayHit& query) {
    any_hit ? rtcOccluded1(scene, &context_, &query.ray) : rtcIntersect1(scene, &context_, &query);
  }

  RTCIntersectContext context_{};
#endif
  const SceneView* scene_;
  uint32_t first_triangle_ = 0;
  uint32_t instance_ = kNone;
  const Ray* ray_ = nullptr;  // In the world.
  Hit* hit_ = nullptr;
  Absorption* absorption_ = nullptr;
  bool is_over_ = false;
};

}  // namespace remora
