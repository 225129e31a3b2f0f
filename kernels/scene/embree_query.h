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

  // Replaces `hit` by a nearer one on an instance, or with kNone, on the merged triangles.
  void Intersect(const Ray& ray, uint32_t instance, Hit& hit) {
    vec3 o = ray.origin;
    vec3 d = ray.direction;
    uint32_t index = 0;
    if (instance != kNone) {
      const InstanceView& placed = scene_->surfaces.instances[instance];
      if (!IsPresent(placed.ends_at, scene_->bvh.version)) return;
      o = placed.PointToMesh(o);
      d = placed.VectorToMesh(d);
      index = placed.tree;
    }
    const EmbreeTree& tree = scene_->bvh.embree_trees[index];
    // Embree takes no numbers over 1.8e18.
    if (tree.scene == nullptr || !(dot(o, o) + dot(d, d) < 1e34f)) return;
    first_triangle_ = tree.first_triangle;
    instance_ = instance;
    direction_ = ray.direction;

    RTCRayHit query{{o.x, o.y, o.z, 0, d.x, d.y, d.z, 0, hit.distance, kNone, 0, 0}, {}};
    query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
    Run(static_cast<RTCScene>(tree.scene), ray.any_hit, query);
    if (query.ray.tfar < 0 && hit.distance >= 0) hit.triangle = 0;  // Occluded.
    if (query.hit.geomID != RTC_INVALID_GEOMETRY_ID) hit = ToHit(query.ray, query.hit);
  }

  // Lets rays through holes, and through merged triangles that are switched off.
  static void Filter(const RTCFilterFunctionNArguments* arguments) {
    const auto* query = reinterpret_cast<const EmbreeQuery*>(arguments->context);
    const Hit hit = query->ToHit(*reinterpret_cast<const RTCRay*>(arguments->ray),
                                 *reinterpret_cast<const RTCHit*>(arguments->hit));
    const BvhView& bvh = query->scene_->bvh;
    const bool is_off = bvh.version > 0 && hit.instance == kNone &&
                        !IsPresent(bvh.merged_ends_at[hit.triangle], bvh.version);
    if (is_off || !query->scene_->surfaces.Blocks(hit, query->direction_)) arguments->valid[0] = 0;
  }

 private:
  [[nodiscard]] Hit ToHit(const RTCRay& ray, const RTCHit& hit) const {
    return {ray.tfar, first_triangle_ + hit.primID, {hit.u, hit.v}, instance_};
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
  vec3 direction_{0};  // In the world.
};

}  // namespace remora
