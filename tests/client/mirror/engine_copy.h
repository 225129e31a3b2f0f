// What an engine keeps of a mirror in host memory.
#pragma once

#include <vector>

#include "remora/host_types.h"
#include "tests/client/mirror/harness.h"

namespace remora::test {

// It starts as zeros, and gets nothing but the ranges.
class EngineCopy {
 public:
  // Returns the bytes copied. Throws if the ranges break a rule of host_types.h, or if the copy
  // then differs from the buffer.
  size_t Take(const RemoraHostBuffer& buffer);

  // For a table: the cells that its hops lead to. Throws if one leads to a key of another home, to
  // a withdrawn cell or to a key that has been met before.
  [[nodiscard]] CellWords Cells() const;

  [[nodiscard]] gpu::Buffer Upload(const gpu::Gpu& gpu) const;

 private:
  const void* source_ = nullptr;
  std::vector<uint32_t> words_;
};

// Cells of the three finest levels around the origin. Seen from the middle of a cell of level 0,
// two of them are either exactly as useful or clearly not, however a GPU rounds.
std::vector<KeyedCell> CellsOfThreeLevels(size_t count, std::mt19937& random);
// Such a place, within 50 cm of them.
dvec3 RandomEye(const Lattice& lattice, std::mt19937& random);

}  // namespace remora::test
