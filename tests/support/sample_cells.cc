#include "tests/support/sample_cells.h"

#include <cmath>

namespace remora::test {

KeyedCell MakeCell(ivec3 cell, int level, int facing, vec3 rgb_lux, uint32_t flags) {
  return {JoinKey(RemoraKey(cell, level, facing)),
          RemoraMakeCell(RemoraPackLight(rgb_lux, vec3(0)), uvec3(0), flags | kRemoraPresent)};
}

KeyedCell RandomCell(std::mt19937_64& random, int extent) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const auto unit = [&] { return vec3{below(1001), below(1001), below(1001)} / 1000.0f; };
  const ivec3 cell =
      ivec3{below(2 * extent), below(4), below(2 * extent)} - ivec3(extent, 2, extent);
  const int level = below(3);
  const int facing = below(2) == 0 ? 2 : below(7);
  const int part = below(4) == 0 ? below(kRemoraParts) : 0;
  const float lux = below(10) == 0 ? 0 : std::exp2(static_cast<float>(below(32) - 8));
  uvec3 walls(0);
  for (int i = 0; i < 3 && below(2) == 0; ++i) {
    walls[i] = below(2) == 0 ? below(kRemoraWallMask) + 1 : RemoraPackWall({1, 0, 0}, unit());
  }
  const vec3 rgb_lux = unit() * lux;
  const uvec3 light = RemoraPackLight(rgb_lux, (unit() - 0.5f) * lux);
  return {JoinKey(RemoraKeyWithPart(RemoraKey(cell, level, facing), part)),
          RemoraMakeCell(light, walls, below(64) | kRemoraPresent)};
}

std::vector<KeyedCell> Floor(int half_width, float lux, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<KeyedCell> cells;
  for (int z = -half_width; z < half_width; ++z) {
    for (int x = -half_width; x < half_width; ++x) {
      const float noise = 0.95f + static_cast<float>(random() % 1000) / 10000;
      cells.push_back(MakeCell({x, 0, z}, 0, 2, vec3(lux * noise)));
    }
  }
  return cells;
}

std::vector<Brick> ToBricks(std::span<const KeyedCell> cells) {
  std::map<BrickId, Brick> by_id;
  for (const KeyedCell& cell : cells) by_id[BrickOf(cell.key)].Apply(cell);
  std::vector<Brick> bricks;
  for (auto& [id, brick] : by_id) {
    if (!brick.cells.empty()) bricks.push_back({id, std::move(brick.cells)});
  }
  return bricks;
}

void ApplyChanges(std::span<const KeyedCell> changes, CellBits& cells) {
  for (const auto& [key, cell] : changes) {
    if ((RemoraFlags(cell) & kRemoraPresent) == 0) {
      cells.erase(key);
    } else {
      cells[key] = {cell.light.x, cell.light.y, cell.light.z,
                    cell.walls.x, cell.walls.y, cell.walls.z};
    }
  }
}

CellBits AsStreamed(std::span<const KeyedCell> changes) {
  CellBits cells;
  for (KeyedCell change : changes) {
    if ((RemoraFlags(change.cell) & kRemoraPresent) != 0) {
      change = Dequantize(BrickOf(change.key), Quantize(change));
    }
    ApplyChanges({&change, 1}, cells);
  }
  return cells;
}

Brick PatternBrick(BrickId id, int variant) {
  Brick brick{id, {}};
  for (const int slot : {0, 1, 2, 3, 8, 9, 10, 11, 18, 19, 64, 66, 83, 511, 512, 513, 2047}) {
    if (slot == 10 + variant) continue;
    const int change = slot % 3 == 0 ? 0 : variant;
    QuantizedCell& cell = brick.cells.emplace_back();
    cell.slot = slot;
    cell.flags = slot < 16 ? 7 : slot % 16;
    const std::array<int, 6> light = {1600 + slot % 64 * 3 + change * 20,
                                      slot % 5 - 2,
                                      -(slot % 23),
                                      slot / 512,
                                      30 - slot % 7 + change,
                                      slot % 2 * -20};
    for (int i = 0; i < 6; ++i) {
      cell.light[i] = static_cast<int16_t>(light[i] & -(1 << StepShift(cell.flags, i)));
    }
    if (slot % 8 == 3) cell.walls[0] = 1023 | 512 << 10 | (400 + slot / 10 + slot / 80 * 50) << 20;
    if (slot % 8 == 2) cell.walls[0] = (700 + slot) | 300 << 10 | (500 + change) << 20;
    if (slot == 511) cell.walls = {1, kRemoraWallMask, 0x12345678};
    if (slot == 513) cell.walls[0] = 74 | 147 << 10 | 96 << 20;
  }
  return brick;
}

}  // namespace remora::test
