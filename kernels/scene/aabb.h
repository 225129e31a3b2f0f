// An axis-aligned box, empty until it includes a point.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

struct Aabb {
  vec3 low{kFar};
  vec3 high{-kFar};

  REMORA_FN void Include(vec3 point) {
    low = min(low, point);
    high = max(high, point);
  }
  REMORA_FN void Include(const Aabb& box) {
    low = min(low, box.low);
    high = max(high, box.high);
  }

  [[nodiscard]] REMORA_FN vec3 center() const { return (low + high) / 2.0f; }
};

}  // namespace remora
