// The shaders' tints, for C++ and CUDA.
#pragma once

#include "shaders/maths.h"

namespace remora {

#include "shaders/remora_tint.glsl"

REMORA_FN bool IsTintKey(Key key) { return RemoraKeyFacing(SplitKey(key)) == kRemoraTint; }

// From an air cell's key to its tint's, and back. Their facings differ in the lowest bit.
REMORA_FN Key TintKeyOf(Key air_key) { return air_key | Key{1} << (32 + 26); }
REMORA_FN Key AirKeyOf(Key tint_key) { return tint_key & ~(Key{1} << (32 + 26)); }

// The slopes are in steps. A tint always counts as settled: its air cell has the confidence.
REMORA_FN RemoraCell MakeTintCell(ivec3 co, ivec3 cg) {
  return RemoraMakeCell({RemoraPackTintSlope(co), RemoraPackTintSlope(cg), 0}, uvec3(0),
                        kRemoraPresent | kRemoraSettled);
}

}  // namespace remora
