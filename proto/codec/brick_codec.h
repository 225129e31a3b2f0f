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

// The values are those of `brick_format` in stream.proto.
enum class BrickFormat : uint8_t {
  kPlanes = 1,  // Of cache files and released clients. It leaves out kRemoraFiner.
  kRangeCoded = 2,
  kTinted = 3,  // The same, and there may be bricks of tints.
};
inline constexpr BrickFormat kNewestBrickFormat = BrickFormat::kTinted;

inline bool Carries(BrickFormat format, BrickId id) {
  return format >= BrickFormat::kTinted || !IsTintBrick(id);
}

inline constexpr int kBrickPlanes = 15;

// The most cells that the bricks of one batch have once decoded: on the stream, and in a file.
inline constexpr size_t kMaxMessageCells = 1 << 17;
inline constexpr size_t kMaxPageCells = 1 << 20;

// A brick's bytes. They fit into any batch of their format, so they are made only once.
struct EncodedBrick {
  BrickId id = 0;
  uint32_t changed_cells = 0;
  std::string bytes;
  // In format 1 the bytes are not yet compressed. They are the brick's share of each plane.
  std::array<uint32_t, kBrickPlanes> plane_ends{};
};

// Encodes a brick whole, or as its difference from `base`. It must have cells, all from Quantize or
// DecodeBatch, and the format must carry it.
EncodedBrick EncodeBrick(BrickFormat format, const Brick& brick, const Brick* base = nullptr);

// Joins bricks of ascending ids into a batch.
std::string EncodeBatch(BrickFormat format, std::span<const EncodedBrick* const> bricks);

// The brick that the decoder holds under an id, or null.
using FindBase = std::function<const Brick*(BrickId)>;

// Safe on any bytes, in time and memory that `max_cells` bounds. DATA_LOSS if the batch is damaged
// or needs a base that is missing, and RESOURCE_EXHAUSTED if it is too large.
absl::StatusOr<std::vector<Brick>> DecodeBatch(BrickFormat format, std::string_view batch,
                                               size_t max_cells,
                                               const FindBase& find_base = nullptr);

}  // namespace remora
