// What each brick format provides to brick_codec.cc, and the checks that they share.
#pragma once

#include "proto/codec/brick_codec.h"

namespace remora {

// Gathers the bricks of a batch as they are decoded, and enforces what every batch must keep to.
class BatchReader {
 public:
  BatchReader(BrickFormat format, size_t max_cells, const FindBase& find_base)
      : format_(format), max_cells_(max_cells), find_base_(find_base) {}

  static absl::Status Damaged() { return absl::DataLossError("a damaged batch of bricks"); }

  // The next brick's id, from the number at the front of `bytes`.
  absl::StatusOr<BrickId> TakeId(std::string_view& bytes) const;
  [[nodiscard]] absl::StatusOr<std::span<const QuantizedCell>> Base(BrickId id) const;
  absl::Status Add(Brick brick);

  [[nodiscard]] size_t max_cells() const { return max_cells_; }
  std::vector<Brick> TakeBricks() && { return std::move(bricks_); }

 private:
  BrickFormat format_;
  size_t max_cells_;
  const FindBase& find_base_;
  std::vector<Brick> bricks_;
  size_t cells_ = 0;
};

namespace format1 {
// Neither brick may have kRemoraFiner.
EncodedBrick Encode(const Brick& brick, const Brick* base);
std::string Join(std::span<const EncodedBrick* const> bricks);
absl::Status Decode(std::string_view batch, BatchReader& reader);
}  // namespace format1

namespace format2 {
EncodedBrick Encode(const Brick& brick, const Brick* base);
std::string Join(std::span<const EncodedBrick* const> bricks);
absl::Status Decode(std::string_view batch, BatchReader& reader);
}  // namespace format2

}  // namespace remora
