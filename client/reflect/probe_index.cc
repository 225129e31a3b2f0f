#include "client/reflect/probe_index.h"

#include <array>
#include <bit>

#include "absl/container/btree_map.h"
#include "client/reflect/buffer_maths.h"

namespace remora {
namespace {

// At most two thirds of them are used, so that a search ends soon.
size_t EntriesFor(size_t cubes) { return std::bit_ceil(cubes + cubes / 2 + 1); }

}  // namespace

size_t MostIndexWords(size_t slots) {
  return kRemoraProbeIndexWords + slots + kRemoraCubeWords * EntriesFor(8 * slots);
}

size_t WordsBeforeMaps(size_t slots, size_t slot) {
  return MostIndexWords(slots) + slot * kRemoraProbeWords;
}

std::vector<uint32_t> MakeProbeIndex(std::span<const IndexedProbe> slots) {
  std::vector<uint32_t> words(kRemoraProbeIndexWords);
  absl::btree_map<Key, std::array<uint32_t, 4>> cubes;
  uint32_t levels = 0;
  for (uint32_t slot = 0; slot < slots.size(); ++slot) {
    const IndexedProbe& probe = slots[slot];
    words.push_back(probe.place | uint32_t{probe.weight} << 24);
    if (probe.key == 0) continue;
    const int level = RemoraKeyLevel(SplitKey(probe.key));
    levels |= 1u << level;
    for (int corner = 0; corner < 8; ++corner) {
      const Key cube = ProbeKey(RemoraKeyCell(SplitKey(probe.key)) - CubeCorner(corner), level);
      if (cube != 0) cubes[cube][corner / 2] |= (slot + 1) << (16 * (corner % 2));
    }
  }
  const size_t entries = EntriesFor(cubes.size());
  const size_t table = words.size();
  words[0] = entries - 1;
  words[1] = levels;
  words[2] = table;
  words[3] = MostIndexWords(slots.size());
  words.resize(table + entries * kRemoraCubeWords);
  for (const auto& [cube, numbers] : cubes) {
    const uvec2 key = SplitKey(cube);
    uint32_t* entry = nullptr;
    for (size_t i = RemoraHash(key); entry == nullptr || entry[1] != 0; ++i) {
      entry = &words[table + i % entries * kRemoraCubeWords];
    }
    entry[0] = key.x;
    entry[1] = key.y;
    std::ranges::copy(numbers, entry + 2);
  }
  return words;
}

}  // namespace remora
