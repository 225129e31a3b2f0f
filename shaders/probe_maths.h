// The probe maths of the shaders, for C++ and CUDA.
#pragma once

#include "shaders/maths.h"

namespace remora {

#include "shaders/remora_probe.glsl"

inline constexpr int kProbeTexels = kRemoraProbeSize * kRemoraProbeSize;

// The solid angle of a texel at a unit direction, in an octahedral map of that size.
REMORA_FN float ProbeTexelSteradians(vec3 direction, int size) {
  const float stretch = abs(direction.x) + abs(direction.y) + abs(direction.z);
  return 4 * stretch * stretch * stretch / static_cast<float>(size * size);
}

// The side of a level's cells, which is how far apart its probes are.
inline double ProbeSpacingM(const Lattice& lattice, int level) {
  return double{lattice.cell_size_m} * (1 << level);
}

// Zero beyond the lattice.
inline Key ProbeKey(ivec3 cell, int level) { return JoinKey(RemoraKey(cell, level, kRemoraAir)); }

inline bool IsProbeKey(Key key) {
  return key != 0 && key == ProbeKey(RemoraKeyCell(SplitKey(key)), RemoraKeyLevel(SplitKey(key)));
}

// Where a probe stands. `place` is as RemoraProbePlace takes it.
inline dvec3 ProbePosition(const Lattice& lattice, Key key, uint32_t place) {
  const double spacing_m = ProbeSpacingM(lattice, RemoraKeyLevel(SplitKey(key)));
  return lattice.Center(key) + dvec3(RemoraProbePlace(place) - 0.5f) * spacing_m;
}

// 0 or 1 on each axis, for the eight corners of a cube.
inline ivec3 CubeCorner(int corner) { return ivec3(corner, corner >> 1, corner >> 2) & 1; }

// Calls `visit(key, weight)` for the probes of a level that a look-up at a point may blend.
template <typename Visit>
void VisitProbesAround(const Lattice& lattice, dvec3 point_m, int level, Visit visit) {
  const RemoraPlace place = RemoraCoarsen(lattice.Locate(point_m), level);
  const vec3 back = floor(place.fraction - 0.5f);
  for (int corner = 0; corner < 8; ++corner) {
    const vec3 tent = 1.0f - abs(place.fraction - 0.5f - back - vec3(CubeCorner(corner)));
    const Key key = ProbeKey(place.cell + ivec3(back) + CubeCorner(corner), level);
    if (key != 0) visit(key, tent.x * tent.y * tent.z);
  }
}

}  // namespace remora
