// Places only what a batch of edits touched.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "server/scene/indexed_scene.h"

namespace remora {

// Places the nodes with all that they carry, and the lights. Both are given by serial number, and
// may repeat or have been removed. The error is for what now reaches too far, and is the one that
// PlaceWithinLimits() would give.
absl::Status PlaceEdits(std::vector<uint64_t> nodes, std::vector<uint64_t> lights,
                        IndexedScene& edited);

}  // namespace remora
