#include "proto/codec/brick_codec.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "proto/codec/formats.h"
#include "proto/codec/numbers.h"

namespace remora {

absl::StatusOr<BrickId> BatchReader::TakeId(std::string_view& bytes) const {
  const std::optional<uint64_t> step = TakeNumber(bytes, 8);
  if (!step || (*step == 0 && !bricks_.empty())) return Damaged();
  const BrickId id = *step + (bricks_.empty() ? 0 : bricks_.back().id);
  if (!IsBrickId(id) || !Carries(format_, id)) return Damaged();
  return id;
}

absl::StatusOr<std::span<const QuantizedCell>> BatchReader::Base(BrickId id) const {
  if (const Brick* held = find_base_ ? find_base_(id) : nullptr) return std::span(held->cells);
  return absl::DataLossError(absl::StrCat("a change to brick ", id, ", which is not held"));
}

absl::Status BatchReader::Add(Brick brick) {
  if (brick.cells.empty()) return Damaged();
  cells_ += bricks_.emplace_back(std::move(brick)).cells.size();
  if (cells_ <= max_cells_) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("a batch of bricks has more than ", max_cells_, " cells"));
}

EncodedBrick EncodeBrick(BrickFormat format, const Brick& brick, const Brick* base) {
  if (format != BrickFormat::kPlanes) return format2::Encode(brick, base);
  const Brick plain_base = base != nullptr ? base->WithoutFiner() : Brick();
  return format1::Encode(brick.WithoutFiner(), base != nullptr ? &plain_base : nullptr);
}

std::string EncodeBatch(BrickFormat format, std::span<const EncodedBrick* const> bricks) {
  return format != BrickFormat::kPlanes ? format2::Join(bricks) : format1::Join(bricks);
}

absl::StatusOr<std::vector<Brick>> DecodeBatch(BrickFormat format, std::string_view batch,
                                               size_t max_cells, const FindBase& find_base) {
  BatchReader reader(format, max_cells, find_base);
  const absl::Status status = format != BrickFormat::kPlanes ? format2::Decode(batch, reader)
                                                             : format1::Decode(batch, reader);
  if (!status.ok()) return status;
  return std::move(reader).TakeBricks();
}

}  // namespace remora
