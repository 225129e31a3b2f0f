// The node of a compressed eight-wide BVH, after Ylitie, Karras and Laine (HPG 2017), and how a ray
// meets its boxes.
#pragma once

#include "kernels/scene/aabb.h"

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

inline constexpr int kBvhWidth = 8;
inline constexpr uint32_t kFirstNodeBit = 1u << 24;  // Of a hit mask.
// Set in `first_child` where a node's children are instances.
inline constexpr uint32_t kInstanceBit = 1u << 31;

// A node without children, whose grid spans a box.
REMORA_FN BvhNode NodeOver(const Aabb& box) {
  BvhNode node{};
  node.origin = box.low;
  for (int axis = 0; axis < 3; ++axis) {
    const float step = max((box.high[axis] - box.low[axis]) / 254, 1e-9f);
    node.exponent[axis] = (BitsOfFloat(step) >> 23) + 1;
  }
  return node;
}

// Rounds outwards. The box must lie within the node's.
REMORA_FN void SetChildBox(BvhNode& node, int slot, const Aabb& box) {
  for (int axis = 0; axis < 3; ++axis) {
    const double steps_per_m = FloatFromBits((254u - node.exponent[axis]) << 23);
    const double low = (double{box.low[axis]} - node.origin[axis]) * steps_per_m;
    const double high = (double{box.high[axis]} - node.origin[axis]) * steps_per_m;
    const auto below_high = static_cast<uint32_t>(high);
    node.low[axis][slot / 4] |= static_cast<uint32_t>(low) << slot % 4 * 8;
    node.high[axis][slot / 4] |= (below_high + (below_high < high ? 1 : 0)) << slot % 4 * 8;
  }
}

// Says that a slot holds a node or an instance, and no triangles.
inline void SetInnerChild(BvhNode& node, int slot) {
  node.inner_mask |= 1 << slot;
  node.meta[slot / 4] |= (1u << 5 | (24 + slot)) << slot % 4 * 8;
}

// Takes the nearest out of a node's pending children, and returns its index. `pending` is the
// node's first child, and the node bits of its hit mask over its inner mask.
REMORA_FN uint32_t TakeNearest(uvec2& pending, uint32_t octant) {
  const int bit = HighestBit(pending.y);
  pending.y &= ~(1u << bit);
  const uint32_t slot = (bit - 24) ^ octant;
  return pending.x + CountBits(pending.y & ((1u << slot) - 1));
}

// A ray's direction, in the form that tests boxes.
class BoxTest {
 public:
  REMORA_FN void Aim(vec3 direction) {
    for (int axis = 0; axis < 3; ++axis) {
      inverse_[axis] = 1 / copysignf(fmaxf(fabsf(direction[axis]), 1e-12f), direction[axis]);
    }
    octant_ = (inverse_.x < 0 ? 0 : 1) | (inverse_.y < 0 ? 0 : 2) | (inverse_.z < 0 ? 0 : 4);
  }

  [[nodiscard]] REMORA_FN uint32_t octant() const { return octant_; }

  // The hit mask of the children that the ray meets before `limit`. `bias` is BvhView::byte_bias.
  [[nodiscard]] REMORA_FN uint32_t HitMask(const BvhNode& node, vec3 origin, float limit,
                                           uint32_t bias) const {
    const vec3 step = inverse_ * vec3(FloatFromBits(uint32_t{node.exponent[0]} << 23),
                                      FloatFromBits(uint32_t{node.exponent[1]} << 23),
                                      FloatFromBits(uint32_t{node.exponent[2]} << 23));
    const vec3 start = (node.origin - origin) * inverse_ - 32768.0f * step;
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
        if (Overlap(entries * step + entry_start, exits * step + exit_start, limit)) {
          hits |= ((bits >> (8 * i)) & 255) << ((places >> (8 * i)) & 31);
        }
      }
    }
    return hits;
  }

 private:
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

  vec3 inverse_;
  uint32_t octant_;
};

}  // namespace remora
