// A point at which light is read and judged.
#pragma once

#include "shaders/maths.h"

namespace remora::test {

// What a pixel shader passes to RemoraSample. Both normals are unit vectors on the side that is
// seen: the geometric normal picks the cells, and the shading normal evaluates them.
struct ShadedPoint {
  dvec3 position_m{0};
  vec3 geometric_normal{0};
  vec3 shading_normal{0};
};

}  // namespace remora::test
