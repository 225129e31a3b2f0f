// A ray's way through the merged triangles' tree, the top levels, and the meshes' trees under them.
#pragma once

#include "kernels/scene/bvh_node.h"
#include "kernels/scene/passing.h"

namespace remora {

inline constexpr int kBvhMaxDepth = 64;  // Of a tree over triangles.
inline constexpr int kTopLevelMaxDepth = 11;
inline constexpr int kMostTopLevels = 4;

// A tree that Embree walks. Its triangles have consecutive ids.
struct EmbreeTree {
  void* scene;
  uint32_t first_triangle;
};

// A tree over triangles is named by the index of its root in `nodes`, or if Embree walks it, by its
// index in `embree_trees`. Tree 0 has the merged triangles.
struct BvhView {
  const BvhNode* nodes = nullptr;
  const Triangle* triangles = nullptr;
  const EmbreeTree* embree_trees = nullptr;
  const uint32_t* merged_ends_at = nullptr;  // With Embree, in place of Triangle::ends_at.
  uint32_t version = 0;                      // See IsPresent.
  uint32_t top_level_count = 0;
  uint32_t top_levels[kMostTopLevels] = {};  // Their roots in `nodes`.
  // The float 32768. Were it a constant, nvcc would spend a move on each use in BiasedByte.
  uint32_t byte_bias = 0x47000000u;
};

// Fills `hit` if the ray meets the triangle nearer than `limit`.
//
// It is watertight in the way of Woop, Benthin and Wald (JCGT 2013): a vertex is projected along
// the ray to the same point for every triangle that shares it, and products that are rounded alone
// never give an edge the wrong sign.
REMORA_FN bool Intersect(const Ray& ray, const Triangle& triangle, float limit, Hit& hit) {
  const vec3 d = ray.direction;
  const vec3 x = fabsf(d.x) > fabsf(d.z) ? vec3(-d.y, d.x, 0) : vec3(0, -d.z, d.y);
  const vec3 y = cross(d, x);
  const auto project = [&](vec3 p) {
    return vec2(FusedMultiplyAdd(p.x, x.x, FusedMultiplyAdd(p.y, x.y, p.z * x.z)),
                FusedMultiplyAdd(p.x, y.x, FusedMultiplyAdd(p.y, y.y, p.z * y.z)));
  };
  const auto edge = [](vec2 p, vec2 q) { return Multiply(p.x, q.y) - Multiply(p.y, q.x); };
  const vec2 a = project(triangle.a - ray.origin);
  const vec2 b = project(triangle.b - ray.origin);
  const vec2 c = project(triangle.c - ray.origin);
  const float u = edge(c, a);
  const float v = edge(a, b);
  const float w = edge(b, c);
  if (fminf(u, fminf(v, w)) < 0 && fmaxf(u, fmaxf(v, w)) > 0) return false;
  const vec3 normal = cross(triangle.b - triangle.a, triangle.c - triangle.a);
  const float distance = dot(triangle.a - ray.origin, normal) / dot(d, normal);
  if (!(distance > 0 && distance < limit) || u + v + w == 0) return false;
  hit = {distance, triangle.id, vec2(u, v) / (u + v + w)};
  return true;
}

// One ray's walk, a step at a time, so that a GPU can refill idle lanes between steps. The caller
// keeps the stack, since an indexed member would push all the rest out of registers.
//
// Without kInstanced it sees the merged triangles alone, and needs eight registers fewer. A ray
// keeps its parameter in a mesh's space, so distances are the world's throughout.
template <bool kInstanced>
class Traversal {
 public:
  struct Stack {
    uvec2 pending[kBvhMaxDepth + 1 + (kInstanced ? kMostTopLevels + kTopLevelMaxDepth : 0)];
    Absorption absorption;  // It is seldom touched, so it needs no registers either.

    REMORA_FN uvec2& operator[](uint32_t depth) { return pending[depth]; }
  };

  Hit hit;  // Without its tint. See Result.

  [[nodiscard]] REMORA_FN Hit Result(const Stack& stack) const {
    return stack.absorption.Apply(hit);
  }

  REMORA_FN void Begin(const BvhView& bvh, const SurfaceView& surfaces, const Ray& ray,
                       Stack& stack) {
    margin_ = SearchMargin(surfaces, ray);
    hit = {ray.length, kNone, vec2(0)};
    stack.absorption.Clear();
    EnterWorld(ray);
    boxes_.Aim(ray.direction);
    world_octant_ = boxes_.octant();
    nodes_ = {0, kFirstNodeBit};
    triangles_ = uvec2(0);
    depth_ = 0;
    if constexpr (kInstanced) {
      for (; depth_ < bvh.top_level_count; ++depth_) {
        stack[depth_] = {bvh.top_levels[bvh.top_level_count - 1 - depth_], kFirstNodeBit};
      }
    }
  }

  // Walks one instance alone, for a ray that has found `so_far` elsewhere.
  REMORA_FN void BeginInstance(const SurfaceView& surfaces, const Ray& ray, uint32_t instance,
                               const Hit& so_far, Stack& stack) {
    Begin(BvhView{}, surfaces, ray, stack);
    hit = so_far;
    nodes_.x = kInstanceBit + instance;
  }

  [[nodiscard]] REMORA_FN bool has_triangles() const { return triangles_.y != 0; }
  [[nodiscard]] REMORA_FN bool done() const {
    return triangles_.y == 0 && nodes_.y < kFirstNodeBit && depth_ == 0;
  }

  // Opens the nearest pending node, or the root of the nearest pending instance. Requires !done()
  // and !has_triangles().
  REMORA_FN void VisitNode(const BvhView& bvh, const SurfaceView& surfaces, const Ray& ray,
                           Stack& stack) {
    if (nodes_.y < kFirstNodeBit) nodes_ = stack[--depth_];
    const bool leaves = kInstanced && depth_ < depth_at_instance_;
    uint32_t index = TakeNearest(nodes_, leaves ? world_octant_ : boxes_.octant());
    if (nodes_.y >= kFirstNodeBit) stack[depth_++] = nodes_;
    // One branch for both, or nvcc has every node pay for the way out of an instance.
    if (kInstanced && (leaves || index >= kInstanceBit)) {
      EnterWorld(ray);
      if (index >= kInstanceBit) {
        instance_ = index - kInstanceBit;
        depth_at_instance_ = depth_;
        const InstanceView instance = surfaces.instances[instance_];
        nodes_.y = 0;
        if (!instance.IsMetBy(ray, bvh.version)) return;
        origin_ = instance.PointToMesh(origin_);
        direction_ = instance.VectorToMesh(direction_);
        index = instance.tree;
      }
      boxes_.Aim(direction_);
    }
    const BvhNode node = bvh.nodes[index];
    const uint32_t hits = boxes_.HitMask(node, kInstanced ? origin_ : ray.origin,
                                         SearchLimit(margin_, hit.distance), bvh.byte_bias);
    nodes_ = {node.first_child, (hits & 0xff000000u) | node.inner_mask};
    triangles_ = {node.first_triangle, hits & 0x00ffffffu};
  }

  // Tests one pending triangle. Requires has_triangles().
  REMORA_FN void VisitTriangle(const BvhView& bvh, const SurfaceView& surfaces, const Ray& ray,
                               Stack& stack) {
    const int bit = HighestBit(triangles_.y);
    triangles_.y &= ~(1u << bit);
    const Triangle triangle = bvh.triangles[triangles_.x + bit];
    Hit found;
    if (!Intersect(kInstanced ? Ray{origin_, 0, direction_, false} : ray, triangle,
                   SearchLimit(margin_, hit.distance), found) ||
        !IsPresent(triangle.ends_at, bvh.version)) {
      return;
    }
    if constexpr (kInstanced) found.instance = instance_;
    if ((triangle.has_holes != 0 || surfaces.has_unmarked_holes) &&
        !Blocks(surfaces, found, ray, stack.absorption)) {
      return;
    }
    if (NoteHit(surfaces, ray, margin_, found, hit)) triangles_.y = nodes_.y = depth_ = 0;
  }

  // All the steps that are left.
  REMORA_FN void Finish(const BvhView& bvh, const SurfaceView& surfaces, const Ray& ray,
                        Stack& stack) {
    while (!done()) {
      VisitNode(bvh, surfaces, ray, stack);
      while (has_triangles()) VisitTriangle(bvh, surfaces, ray, stack);
    }
  }

 private:
  REMORA_FN void EnterWorld(const Ray& ray) {
    origin_ = ray.origin;
    direction_ = ray.direction;
    instance_ = kNone;
    depth_at_instance_ = 0;
  }

  BoxTest boxes_;
  uvec2 nodes_;      // The first child of a node, and its pending children over its inner mask.
  uvec2 triangles_;  // The first triangle of a node, and its pending triangles.
  uint32_t depth_;
  float margin_;  // See SearchLimit.
  vec3 origin_;   // The ray in the space that the walk is in.
  vec3 direction_;
  uint32_t world_octant_;
  uint32_t instance_;
  uint32_t depth_at_instance_;  // The stack below this belongs to the world.
};

template <bool kInstanced>
REMORA_FN Hit TraceBvh(const BvhView& bvh, const SurfaceView& surfaces, const Ray& ray) {
  typename Traversal<kInstanced>::Stack stack;
  Traversal<kInstanced> traversal;
  traversal.Begin(bvh, surfaces, ray, stack);
  traversal.Finish(bvh, surfaces, ray, stack);
  return traversal.Result(stack);
}

}  // namespace remora
