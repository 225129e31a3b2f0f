// A baked file that lives in memory.
#pragma once

#include <span>
#include <vector>

#include "client/stream/baked_file.h"
#include "tests/support/sample_cells.h"

namespace remora::test {

inline BakedFile Bake(std::span<const KeyedCell> cells) {
  return {Lattice(), [bricks = ToBricks(cells)](RegionId region) {
            std::vector<Brick> page;
            for (const Brick& brick : bricks) {
              if (RegionOf(brick.id) == region) page.push_back(brick);
            }
            return page;
          }};
}

}  // namespace remora::test
