// Bricks to bytes and back, without loss. docs/formats.md specifies the bytes.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/codec/brick.h"

namespace remora {

inline constexpr uint32_t kBrickFormat = 1;
inline constexpr int kBrickPlanes = 15;

// The most cells that the bricks of one batch have once decoded: on the stream, and in a file.
inline constexpr size_t kMaxMessageCells = 1 << 17;
inline constexpr size_t kMaxPageCells = 1 << 20;

// A brick's residuals, not yet compressed. They fit into any batch, so they are made only once.
struct EncodedBrick {
  BrickId id = 0;
  uint32_t changed_cells = 0;
  std::string bytes;  // Its share of each plane, in a row.
  std::array<uint32_t, kBrickPlanes> plane_ends{};
};

// Encodes a brick whole, or as its difference from `base`. It must have cells, all from Quantize or
// DecodeBatch.
EncodedBrick EncodeBrick(const Brick& brick, const Brick* base = nullptr);

// Compresses bricks of ascending ids into a batch.
std::string EncodeBatch(std::span<const EncodedBrick* const> bricks);

// The brick that the decoder holds under an id, or null.
using FindBase = std::function<const Brick*(BrickId)>;

// Safe on any bytes, in time and memory that `max_cells` bounds. DATA_LOSS if the batch is damaged
// or needs a base that is missing, and RESOURCE_EXHAUSTED if it is too large.
absl::StatusOr<std::vector<Brick>> DecodeBatch(std::string_view batch, size_t max_cells,
                                               const FindBase& find_base = nullptr);

}  // namespace remora
