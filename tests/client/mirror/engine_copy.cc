#include "tests/client/mirror/engine_copy.h"

#include <bit>
#include <cstring>

namespace remora::test {
namespace {

void RequireOfCopy(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

}  // namespace

size_t EngineCopy::Take(const RemoraHostBuffer& buffer) {
  if (source_ == nullptr) {
    source_ = buffer.bytes;
    words_.resize(buffer.size / 16 * 4);
  }
  RequireOfCopy(buffer.bytes == source_ && buffer.size == 4 * words_.size(),
                "the buffer has moved, or its size is wrong");
  size_t end = 0;
  size_t bytes = 0;
  for (const auto [offset, size] : std::span(buffer.changed, buffer.changed_count)) {
    RequireOfCopy(offset % 16 == 0 && size % 16 == 0 && size > 0, "a range is not whole rows");
    RequireOfCopy(offset >= end, "ranges overlap or descend");
    end = size_t{offset} + size;
    RequireOfCopy(end <= buffer.size, "a range ends past the buffer");
    std::memcpy(&words_[offset / 4], static_cast<const char*>(buffer.bytes) + offset, size);
    bytes += size;
  }
  RequireOfCopy(std::memcmp(words_.data(), buffer.bytes, buffer.size) == 0,
                "a change is in no range");
  return bytes;
}

CellWords EngineCopy::Cells() const {
  const size_t slots = words_.at(3);
  const std::span rows = std::span(words_).subspan(64);
  CellWords cells;
  for (size_t home = 0; home < slots; ++home) {
    for (uint32_t hops = rows[8 * slots + home]; hops != 0; hops &= hops - 1) {
      const uint32_t* w = &rows[8 * (home / 32 * 32 + (home + std::countr_zero(hops)) % 32)];
      const KeyedCell cell{JoinKey({w[0], w[1]}), {{w[2], w[3], w[4]}, {w[5], w[6], w[7]}}};
      RequireOfCopy(RemoraHash(SplitKey(cell.key)) % slots == home, "a hop leads astray");
      RequireOfCopy(!Withdraws(cell), "a hop leads to a withdrawn cell");
      RequireOfCopy(!cells.contains(cell.key), "a key has two slots");
      ApplyTo(cells, {&cell, 1});
    }
  }
  return cells;
}

gpu::Buffer EngineCopy::Upload(const gpu::Gpu& gpu) const {
  return Must(gpu.Upload(std::as_bytes(std::span(words_)), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT));
}

std::vector<KeyedCell> CellsOfThreeLevels(size_t count, std::mt19937& random) {
  std::vector<KeyedCell> cells = RandomCells(count, 6, random);
  for (KeyedCell& cell : cells) {
    const uvec2 key = SplitKey(cell.key);
    cell.key = JoinKey(
        RemoraKey(RemoraKeyCell(key), static_cast<int>(random() % 3), RemoraKeyFacing(key)));
  }
  return cells;
}

dvec3 RandomEye(const Lattice& lattice, std::mt19937& random) {
  return lattice.Center(RandomCells(1, 8, random)[0].key);
}

}  // namespace remora::test
