// Between positions in metres and the keys of cells.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

// The lattice of cells, seen from its own origin.
struct Grid {
  float cell_size_m = 0;  // On the finest level.

  [[nodiscard]] REMORA_FN float cells_per_m() const { return 1 / cell_size_m; }
  [[nodiscard]] REMORA_FN float SizeOf(int level) const {
    return cell_size_m * static_cast<float>(1 << level);
  }

  [[nodiscard]] REMORA_FN Key KeyAt(vec3 position, int level, int facing) const {
    const ivec3 cell = RemoraLocate(position, ivec3(0), vec3(0), 1 / SizeOf(level)).cell;
    return JoinKey(RemoraKey(cell, level, facing));
  }
};

// The box of a key, in metres.
struct CellBox {
  vec3 center;
  float size;

  REMORA_FN CellBox(const Grid& grid, Key key) : size(grid.SizeOf(RemoraKeyLevel(SplitKey(key)))) {
    center = (vec3(RemoraKeyCell(SplitKey(key))) + 0.5f) * size;
  }

  [[nodiscard]] REMORA_FN vec3 ToMetres(vec3 local) const { return center + local * size; }
  [[nodiscard]] REMORA_FN vec3 ToLocal(vec3 position) const { return (position - center) / size; }

  // How far a point is lifted off its surface, in cells: a share of the cell, and a few roundings
  // of a position this far from the origin. Less, rounding puts it behind; more, it passes through
  // what lies just above.
  [[nodiscard]] REMORA_FN float lift() const {
    constexpr float kLiftCells = 1.0f / 256;
    constexpr float kRoundingsPerMetre = 2.5e-7f;
    constexpr float kMostLiftCells = 1.0f / 16;
    return clamp(kRoundingsPerMetre * MaxComponent(abs(center)) / size, kLiftCells, kMostLiftCells);
  }
};

// From coordinates across a facing and a height along it.
REMORA_FN vec3 OrientToFacing(int facing, vec2 across, float height) {
  if (facing % 2 == 1) height = -height;
  if (facing / 2 == 0) return {height, across};
  return facing / 2 == 1 ? vec3(across.x, height, across.y) : vec3(across, height);
}

REMORA_FN Key NextPart(Key key) {
  return JoinKey(RemoraKeyWithPart(SplitKey(key), RemoraKeyPart(SplitKey(key)) + 1));
}

}  // namespace remora
