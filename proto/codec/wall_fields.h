// How both brick formats carry a wall from one cell to another. The arithmetic is exact, so all
// machines guess alike.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "shaders/maths.h"

namespace remora {

// A wall's three fields of ten bits: two of the normal, and the offset.
inline ivec3 WallFields(uint32_t wall) {
  return ivec3(uvec3(wall, wall >> 10, wall >> 20) & 1023u);
}

inline uint32_t JoinWall(ivec3 fields) {
  const uvec3 bits = uvec3(fields) & 1023u;
  return bits.x | bits.y << 10 | bits.z << 20;
}

// Of length 65,536.
inline ivec3 FixedNormal(ivec3 fields) {
  ivec3 n(fields.x - 512, fields.y - 512, 0);
  n.z = 511 - std::abs(n.x) - std::abs(n.y);
  const int fold = std::max(-n.z, 0);
  n.x += n.x < 0 ? fold : -fold;
  n.y += n.y < 0 ? fold : -fold;
  return ivec3(dvec3(n * 65536) / std::sqrt(n.x * n.x + n.y * n.y + n.z * n.z));
}

// How much the offset of a plane with that fixed normal grows over a step of whole cells.
inline int OffsetAlong(ivec3 normal, ivec3 step) {
  return (normal.x * step.x + normal.y * step.y + normal.z * step.z + 128) >> 8;
}

// The x, y and z of a slot within its brick.
inline ivec3 SlotCell(int facing, int slot) {
  const int u = slot & 7;
  const int v = slot >> 3 & 7;
  const int w = slot >> 6 & 7;
  const int axis = facing / 2 % 3;
  if (axis == 0) return {w, u, v};
  return axis == 1 ? ivec3(v, w, u) : ivec3(u, v, w);
}

}  // namespace remora
