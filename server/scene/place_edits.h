// Places only what a batch of edits touched.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/scene/indexed_scene.h"

namespace remora {

// Places the nodes with all that they carry, and the lights. Both are given by serial number, and
// may repeat or have been removed. The error is for what now reaches too far, and is the one that
// PlaceWithinLimits() would give. But what belongs to another player than `player` is only left out
// of the world for as long as it does, so that it can't hold in place what it hangs on.
absl::Status PlaceEdits(std::vector<uint64_t> nodes, std::vector<uint64_t> lights,
                        const std::string& player, IndexedScene& edited);

}  // namespace remora
