// Traversal of a compressed eight-wide BVH, after Ylitie, Karras and Laine (HPG 2017).
#pragma once

#include "kernels/scene/surface.h"

namespace remora {

// Eight boxes in 80 bytes. A child's slot says in which octant it lies, so XOR with the ray's
// octant orders the children without sorting.
struct alignas(16) BvhNode {
  vec3 origin;
  uint8_t exponent[3];  // Of the grid's step on each axis, biased as in a float.
  uint8_t inner_mask;   // The slots that hold nodes.
  uint32_t first_child;
  uint32_t first_triangle;
  // A byte a slot: the bits that a hit sets (top three) and where in the hit mask (low five).
  // Bits 0-23 of that mask are triangles, bits 24-31 nodes.
  uint32_t meta[2];
  uint32_t low[3][2];  // A byte a slot, in steps from the origin.
  uint32_t high[3][2];
};
static_assert(sizeof(BvhNode) == 80);

// Nodes 0 and 1 are the roots of the still and the moving layer.
struct BvhView {
  const BvhNode* nodes = nullptr;
  const Triangle* triangles = nullptr;
  bool has_moving_layer = false;
  // The float 32768. Were it a constant, nvcc would spend a move on each use in BiasedByte.
  uint32_t byte_bias = 0x47000000u;
};

inline constexpr int kBvhMaxDepth = 64;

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

// One ray's walk through the tree, a step at a time, so that a GPU can refill idle lanes between
// steps. The caller keeps the stack, since an indexed member would push all the rest out of
// registers.
class Traversal {
 public:
  using Stack = uvec2[kBvhMaxDepth + 1];

  Hit hit;

  REMORA_FN void Begin(const BvhView& bvh, const Ray& ray) {
    hit = {ray.length, kNone, vec2(0)};
    for (int axis = 0; axis < 3; ++axis) {
      inverse_[axis] =
          1 / copysignf(fmaxf(fabsf(ray.direction[axis]), 1e-12f), ray.direction[axis]);
    }
    octant_ = (inverse_.x < 0 ? 0 : 1) | (inverse_.y < 0 ? 0 : 2) | (inverse_.z < 0 ? 0 : 4);
    const uint32_t moving = bvh.has_moving_layer ? 1u << (24 + (1 ^ octant_)) : 0;
    nodes_ = {0, 1u << (24 + octant_) | moving | 3};
    triangles_ = uvec2(0);
    depth_ = 0;
  }

  [[nodiscard]] REMORA_FN bool has_triangles() const { return triangles_.y != 0; }
  [[nodiscard]] REMORA_FN bool done() const {
    return triangles_.y == 0 && nodes_.y < kFirstNodeBit && depth_ == 0;
  }

  // Opens the nearest pending node. Requires !done() and !has_triangles().
  REMORA_FN void VisitNode(const BvhView& bvh, const Ray& ray, Stack& stack) {
    if (nodes_.y < kFirstNodeBit) nodes_ = stack[--depth_];
    const int bit = HighestBit(nodes_.y);
    nodes_.y &= ~(1u << bit);
    if (nodes_.y >= kFirstNodeBit) stack[depth_++] = nodes_;
    const uint32_t slot = (bit - 24) ^ octant_;
    const BvhNode node = bvh.nodes[nodes_.x + CountBits(nodes_.y & ((1u << slot) - 1))];
    const uint32_t hits = IntersectChildren(node, ray, bvh.byte_bias);
    nodes_ = {node.first_child, (hits & 0xff000000u) | node.inner_mask};
    triangles_ = {node.first_triangle, hits & 0x00ffffffu};
  }

  // Tests one pending triangle. Requires has_triangles().
  REMORA_FN void VisitTriangle(const BvhView& bvh, const SurfaceView& surfaces, const Ray& ray) {
    const int bit = HighestBit(triangles_.y);
    triangles_.y &= ~(1u << bit);
    const Triangle triangle = bvh.triangles[triangles_.x + bit];
    Hit found;
    if (!Intersect(ray, triangle, hit.distance, found)) return;
    if ((triangle.has_holes != 0 || surfaces.some_left_still_layer) &&
        !surfaces.Blocks(found.triangle, found.barycentric, ray.direction)) {
      return;
    }
    hit = found;
    if (ray.any_hit) triangles_.y = nodes_.y = depth_ = 0;
  }

 private:
  static constexpr uint32_t kFirstNodeBit = 1u << 24;

  // 32768 plus one byte of a word, without a conversion, which is slow on a GPU.
  REMORA_FN static float BiasedByte(uint32_t word, int byte, uint32_t bias) {
#ifdef __CUDA_ARCH__
    return __uint_as_float(__byte_perm(word, bias, 0x7404 | (byte << 4)));
#else
    return FloatFromBits(bias | ((word >> (8 * byte)) & 255) << 8);
#endif
  }

  // Whether [max(entries, 0), min(exits, limit)] is not empty. Hopper compares three at once.
  REMORA_FN static bool Overlap(vec3 entries, vec3 exits, float limit) {
#if __CUDA_ARCH__ >= 900
    const auto bits = [](float x) { return __float_as_int(x); };
    return __vimax3_s32_relu(bits(entries.x), bits(entries.y), bits(entries.z)) <=
           ::min(__vimin3_s32(bits(exits.x), bits(exits.y), bits(exits.z)), bits(limit));
#else
    return fmaxf(MaxComponent(entries), 0) <= fminf(fminf(exits.x, exits.y), fminf(exits.z, limit));
#endif
  }

  [[nodiscard]] REMORA_FN uint32_t IntersectChildren(const BvhNode& node, const Ray& ray,
                                                     uint32_t bias) const {
    const vec3 step = inverse_ * vec3(FloatFromBits(uint32_t{node.exponent[0]} << 23),
                                      FloatFromBits(uint32_t{node.exponent[1]} << 23),
                                      FloatFromBits(uint32_t{node.exponent[2]} << 23));
    const vec3 start = (node.origin - ray.origin) * inverse_ - 32768.0f * step;
    const vec3 rounding = abs(start) * 4e-7f + abs(step) * 0.02f;
    const vec3 entry_start = start - rounding;
    const vec3 exit_start = start + rounding;
    uint32_t hits = 0;
    for (int half = 0; half < 2; ++half) {
      uvec3 entry;
      uvec3 exit;
      for (int axis = 0; axis < 3; ++axis) {
        entry[axis] = inverse_[axis] < 0 ? node.high[axis][half] : node.low[axis][half];
        exit[axis] = inverse_[axis] < 0 ? node.low[axis][half] : node.high[axis][half];
      }
      const uint32_t meta = node.meta[half];
      const uint32_t is_node = ((meta >> 4) & (meta >> 3)) & 0x01010101u;
      const uint32_t places = meta ^ (is_node * octant_);
      const uint32_t bits = (meta >> 5) & 0x07070707u;
      for (int i = 0; i < 4; ++i) {
        const auto at = [&](uint32_t word) { return BiasedByte(word, i, bias); };
        const vec3 entries(at(entry.x), at(entry.y), at(entry.z));
        const vec3 exits(at(exit.x), at(exit.y), at(exit.z));
        if (Overlap(entries * step + entry_start, exits * step + exit_start, hit.distance)) {
          hits |= ((bits >> (8 * i)) & 255) << ((places >> (8 * i)) & 31);
        }
      }
    }
    return hits;
  }

  vec3 inverse_;
  uint32_t octant_;
  uvec2 nodes_;      // The first child of a node, and its pending children over its inner mask.
  uvec2 triangles_;  // The first triangle of a node, and its pending triangles.
  uint32_t depth_;
};

REMORA_FN Hit TraceBvh(const BvhView& bvh, const SurfaceView& surfaces, const Ray& ray) {
  Traversal::Stack stack;
  Traversal traversal;
  traversal.Begin(bvh, ray);
  while (!traversal.done()) {
    traversal.VisitNode(bvh, ray, stack);
    while (traversal.has_triangles()) traversal.VisitTriangle(bvh, surfaces, ray);
  }
  return traversal.hit;
}

}  // namespace remora
