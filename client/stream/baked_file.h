// A baked file as the protocol needs it. The reading itself is left to the caller's function.
#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/codec/brick.h"

namespace remora {

struct BakedFile {
  Lattice lattice;
  // A region's bricks by ascending id, or none if the file lacks the region.
  std::function<absl::StatusOr<std::vector<Brick>>(RegionId)> read;
};

}  // namespace remora
