#include "server/bake/darkness.h"

#include "absl/container/flat_hash_set.h"

namespace remora {
namespace {

// The filter tries the two levels above a footprint's before it turns to other facings and the air.
constexpr int kKeptLevel = 2;

bool IsDarkerThan(const RemoraCell& cell, float lux) {
  const vec3 color = RemoraLightColor(cell.light);
  const float luminance = RemoraLuminance(color);
  const float swing = luminance > 0 ? length(RemoraLightSlope(cell.light)) / luminance : 0;
  return max(color.r, max(color.g, color.b)) * (1 + swing) < lux;
}

// A wall behind the cell's only surface keeps none of it out.
bool HasNoWallAcross(const QuantizedCell& cell, int facing) {
  const bool is_behind = cell.walls[1] == 0 && (cell.flags & kRemoraNextPart) == 0 &&
                         RemoraFacing(RemoraWallNormal(cell.walls[0])) == facing;
  return cell.walls[0] == 0 || is_behind;
}

Key KeptAncestor(Key key) {
  const uvec2 split = SplitKey(key);
  const ivec3 cell = RemoraKeyCell(split) >> (kKeptLevel - RemoraKeyLevel(split));
  return JoinKey(RemoraKey(cell, kKeptLevel, RemoraKeyFacing(split)));
}

// Whether a look-up in a cell of the kept level can read nothing lit. It reads the cells around,
// and on a slope those of the other axes too, but never those that face the opposite way.
bool IsFarFromLight(Key key, const absl::flat_hash_set<Key>& lit) {
  const int own = RemoraKeyFacing(SplitKey(key));
  for (int i = 0; i < 27; ++i) {
    const ivec3 cell = RemoraKeyCell(SplitKey(key)) + ivec3(i % 3, i / 3 % 3, i / 9) - 1;
    for (int facing = 0; facing < kRemoraAir; ++facing) {
      if (facing != (own ^ 1) && lit.contains(JoinKey(RemoraKey(cell, kKeptLevel, facing)))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

BakedBricks WithoutDarkCells(BakedBricks bricks, float lux) {
  absl::flat_hash_set<Key> lit;  // Cells of the kept level with light in or under them.
  absl::flat_hash_set<Key>
      stand_ins;  // Black ones that no wall keeps from answering for all of it.
  for (auto& [id, brick] : bricks) {
    if (IsTintBrick(id)) continue;
    for (QuantizedCell& cell : brick.cells) {
      const KeyedCell plain = Dequantize(id, cell);
      const bool dark = IsDarkerThan(plain.cell, lux);
      if (dark) cell.light = {};
      if (BrickLevel(id) > kKeptLevel || BrickFacing(id) == kRemoraAir) continue;
      if (!dark) lit.insert(KeptAncestor(plain.key));
      if (dark && BrickLevel(id) == kKeptLevel && HasNoWallAcross(cell, BrickFacing(id)))
        stand_ins.insert(plain.key);
    }
  }
  absl::erase_if(stand_ins, [&](Key key) { return !IsFarFromLight(key, lit); });

  for (auto& entry : bricks) {
    Brick& brick = entry.second;
    if (BrickLevel(brick.id) >= kKeptLevel) break;
    std::erase_if(brick.cells, [&](const QuantizedCell& cell) {
      return stand_ins.contains(KeptAncestor(KeyOf(brick.id, cell.slot)));
    });
  }
  std::erase_if(bricks, [](const auto& entry) { return entry.second.cells.empty(); });
  return bricks;
}

}  // namespace remora
