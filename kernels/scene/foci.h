// Rare light: the sky through a keyhole, a torch's spot on a wall, a fleck of sun.
//
// Such light reaches all points through one small place, a focus (after Rath, Yazici and Slusallek,
// 2023). Each block of surface lists the few foci that it sees, and a share of the rays that leave
// it is aimed at those. The other rays leave those directions out. So any list, even a wrong one,
// gives the right light on average.
#pragma once

#include "kernels/core/sampling.h"
#include "kernels/scene/receiver.h"

namespace remora {

// A sphere round that place. A radius of 0 marks an unused entry.
struct alignas(16) Focus {
  vec3 center;
  float radius;
};

// A list names a focus in each of its four bytes. Entry 0 is never used, so that 0 names none.
inline constexpr uint32_t kFocusEntries = 256;
inline constexpr int kFociPerList = 4;

// The largest share of the rays that are aimed at foci, where there are any. Smaller leaves their
// light noisy; larger leaves all other light so.
inline constexpr float kFocusedShare = 0.25f;
// Rays find a focus unaided once its radius is this share of its distance. Smaller leaves fireflies
// near it; larger aims at what is not rare.
inline constexpr float kWidestFocus = 0.3f;

// The directions from a point towards a focus, as a disc at a distance of 1.
class FocusCone {
 public:
  REMORA_FN FocusCone(const Focus& focus, const Receiver& from) {
    const float distance = fmaxf(length(focus.center - from.position), 1e-6f);
    axis_ = (focus.center - from.position) / distance;
    radius_ = focus.radius / distance;
    if (radius_ > kWidestFocus || dot(axis_, from.normal) < -radius_) radius_ = 0;
  }

  // False if the focus is unused, too near or below the horizon.
  REMORA_FN explicit operator bool() const { return radius_ > 0; }

  [[nodiscard]] REMORA_FN vec3 axis() const { return axis_; }
  [[nodiscard]] REMORA_FN float solid_angle() const { return kPi * Square(radius_); }

  [[nodiscard]] REMORA_FN vec3 Sample(vec2 u) const {
    return normalize(Basis(axis_).ToWorld(vec3(SampleDisk(u) * radius_, 1)));
  }

  // Of Sample, for each steradian. Zero outside the cone.
  [[nodiscard]] REMORA_FN float Density(vec3 direction) const {
    const float cosine = dot(direction, axis_);
    const bool is_inside = length(cross(direction, axis_)) < radius_ * cosine;
    return is_inside ? 1 / (solid_angle() * cosine * cosine * cosine) : 0;
  }

 private:
  vec3 axis_;
  float radius_;
};

struct FociView {
  const Focus* foci = nullptr;  // Null while there are none.
  Array<uint32_t> lists;        // A power of two of them. Blocks that hash alike share one.
  float blocks_per_m = 0;

  [[nodiscard]] REMORA_FN uint32_t& ListAt(const Receiver& at) const {
    const ivec3 block = RemoraLocate(at.position, ivec3(0), vec3(0), blocks_per_m).cell;
    const int facing = at.in_air() ? kRemoraAir : RemoraFacing(at.normal);
    return lists[RemoraHash(RemoraKey(block, 0, facing)) & (lists.size - 1)];
  }
};

// A ray's direction, and what its light must be multiplied by.
struct Aim {
  vec3 direction;
  float weight;
  bool is_focused;
};

// Keeps a direction that was drawn without regard to the foci of a list, or replaces it. The share
// falls along a path, so that the weight of its other rays grows only in step with its `depth`.
REMORA_RARE_FN Aim Redirect(const Focus* foci, uint32_t list, Receiver at, vec3 direction,
                            uint32_t depth, Random random) {
  const float share = fminf(kFocusedShare, 1 / static_cast<float>(depth + 1));
  const bool is_focused = random.Next() < share;
  const vec2 u = random.Next2();
  float cones = 0;
  for (uint32_t left = list; left != 0; left >>= 8) {
    const FocusCone cone(foci[left & 255], at);
    if (cone && random.Next() * ++cones < 1 && is_focused) direction = cone.Sample(u);
  }
  if (cones == 0) return {direction, 1, false};
  float density = 0;
  for (uint32_t left = list; left != 0; left >>= 8) {
    density += FocusCone(foci[left & 255], at).Density(direction) / cones;
  }
  if (!is_focused) return {direction, density > 0 ? 0 : 1 / (1 - share), false};
  const float weight = density > 0 ? at.Cosine(direction) / (kPi * share * density) : 0;
  return {direction, weight, true};
}

}  // namespace remora
