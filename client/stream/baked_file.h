// A baked file as the protocol needs it. The reading itself is left to the caller's function.
#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/codec/brick.h"
#include "proto/codec/probe.h"

namespace remora {

struct BakedFile {
  Lattice lattice;
  // A region's bricks by ascending id, or none if the file lacks the region.
  std::function<absl::StatusOr<std::vector<Brick>>(RegionId)> read;
  // The same for a page of reflection probes. It may be empty.
  std::function<absl::StatusOr<std::vector<ProbePtr>>(Key)> read_probes{};
};

}  // namespace remora
