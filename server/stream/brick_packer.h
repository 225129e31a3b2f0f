// Packs the bricks of one client's messages.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "remora/v1/stream.pb.h"
#include "server/stream/inventory.h"

namespace remora {

struct PackOptions {
  size_t allowance = 0;      // About how many bytes the bricks may take.
  bool in_parallel = false;  // There are cores to spare for encoding.
  // Light from ticks after these counts towards `tick_time_us`: in bricks that the client held, and
  // in those that are new to it.
  uint64_t changed_after_us = 0;
  uint64_t created_after_us = 0;
};

struct PackedBricks {
  size_t taken = 0;  // From the front of those that were due.
  uint64_t bricks = 0;
  uint64_t cells = 0;
  uint64_t bricks_encoded = 0;
};

class BrickPacker {
 public:
  // Puts the first of `due` into the message, and records them in the inventory as sent.
  PackedBricks Pack(std::span<const StaleBrick> due, const BrickStore& store, Inventory& inventory,
                    const PackOptions& options, v1::ServerMessage& message);

 private:
  // The size of the last large batch over that of its bricks' encodings. Only format 1 compresses.
  double compression_ = 1;
};

}  // namespace remora
