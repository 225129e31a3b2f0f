// What a world asks of its device's memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>

#include "server/world/world.h"

namespace remora {

class Device;

inline uint32_t RoundCells(uint32_t cells) { return std::bit_ceil(std::max(cells, 1024u)); }

// The bytes of a table of `cells` and of all that is sized by it. With `is_served`, also of what
// the first edit and the first submitted sample add.
uint64_t TableBytes(uint32_t cells, bool is_served);

// World::Create, on a device that holds `reserve_bytes` back for the ticks.
absl::StatusOr<std::unique_ptr<World>> CreateWorldOn(std::unique_ptr<Device> device,
                                                     size_t reserve_bytes, const Scene& scene,
                                                     const WorldOptions& options);

}  // namespace remora
