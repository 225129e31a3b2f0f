#include "tests/client/mirror/harness.h"

#include <bit>

#include "absl/container/flat_hash_set.h"

namespace remora::test {

void ApplyTo(CellWords& cells, std::span<const KeyedCell> changes) {
  for (const auto& [key, cell] : changes) {
    if ((RemoraFlags(cell) & kRemoraPresent) != 0) {
      cells[key] = std::bit_cast<CellWords::mapped_type>(cell);
    } else {
      cells.erase(key);
    }
  }
}

CellWords ReadTable(const gpu::Gpu& gpu, VkDescriptorBufferInfo table) {
  const std::vector<uint32_t> words = Download<uint32_t>(gpu, table);
  const size_t slots = words[3];
  const uint32_t* rows = &words[64];
  std::vector<uint32_t> hops(slots);
  absl::flat_hash_set<Key> keys;
  CellWords cells;
  for (size_t slot = 0; slot < slots; ++slot) {
    const uint32_t* w = rows + 8 * slot;
    const KeyedCell cell{JoinKey({w[0], w[1]}), {{w[2], w[3], w[4]}, {w[5], w[6], w[7]}}};
    if (cell.key == 0) continue;
    const size_t home = RemoraHash(SplitKey(cell.key)) % slots;
    if (home / 32 != slot / 32) throw std::runtime_error("a key lies outside its bucket");
    if (!keys.insert(cell.key).second) throw std::runtime_error("a key has two slots");
    hops[home] |= 1u << ((slot - home) % 32);
    ApplyTo(cells, {&cell, 1});
  }
  if (!std::equal(hops.begin(), hops.end(), rows + 8 * slots)) {
    throw std::runtime_error("the hops do not match the keys");
  }
  return cells;
}

std::vector<KeyedCell> RandomCells(size_t count, int reach, std::mt19937& random) {
  std::uniform_int_distribution<int> coordinate(-reach, reach - 1);
  std::uniform_real_distribution<float> lux(1, 1000);
  absl::flat_hash_set<Key> keys;
  std::vector<KeyedCell> cells;
  while (cells.size() < count) {
    const ivec3 cell{coordinate(random), coordinate(random), coordinate(random)};
    const Key key = JoinKey(RemoraKey(cell, 0, static_cast<int>(random() % kRemoraAir)));
    const uvec3 light = RemoraPackLight({lux(random), lux(random), lux(random)}, vec3(0));
    if (!keys.insert(key).second) continue;
    cells.push_back({key, RemoraMakeCell(light, uvec3(0), kRemoraPresent | kRemoraSettled)});
  }
  return cells;
}

}  // namespace remora::test
