#include <bit>

#include "proto/codec/compression.h"
#include "proto/codec/format1/prediction.h"
#include "proto/codec/formats.h"

namespace remora::format1 {
namespace {

// More than a cell can take with its walls, and with a brick to itself.
constexpr size_t kMaxBytesPerCell = 64;

// Reads a batch's planes. Once anything is wrong it stays `damaged`, and yields harmless values.
class PlaneReader {
 public:
  explicit PlaneReader(std::string_view bytes) {
    std::array<uint64_t, kBrickPlanes> sizes{};
    for (uint64_t& size : sizes) size = Take(bytes, 5);
    for (int i = 0; i < kBrickPlanes && Require(sizes[i] <= bytes.size()); ++i) {
      planes_[i] = bytes.substr(0, sizes[i]);
      bytes.remove_prefix(sizes[i]);
    }
    Require(bytes.empty());
  }

  [[nodiscard]] bool damaged() const { return damaged_; }
  [[nodiscard]] bool exhausted() const {
    return std::all_of(planes_.begin(), planes_.end(), [](auto plane) { return plane.empty(); });
  }

  bool Require(bool condition) {
    damaged_ |= !condition;
    return condition;
  }

  uint32_t Byte(Plane plane) { return TakeByte(planes_[plane]); }
  std::string_view& ids() { return planes_[kIds]; }
  uint32_t Number(Plane plane) { return static_cast<uint32_t>(Take(planes_[plane], 3)); }
  int Signed(Plane plane) { return UnZigZag(Number(plane)); }

  void Pair(Plane plane, int& first, int& second) {
    const uint32_t byte = Byte(plane);
    const auto widen = [&](uint32_t v) { return UnZigZag(v < kEscape ? v : v + Number(kEscapes)); };
    first = widen(byte & 15);
    second = widen(byte >> 4);
  }

 private:
  uint32_t TakeByte(std::string_view& bytes) {
    if (!Require(!bytes.empty())) return 0;
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    return byte;
  }

  uint64_t Take(std::string_view& bytes, int max_bytes) {
    const std::optional<uint64_t> number = TakeNumber(bytes, max_bytes);
    Require(number.has_value());
    return number.value_or(0);
  }

  std::array<std::string_view, kBrickPlanes> planes_;
  bool damaged_ = false;
};

template <typename Visit>
void ForEachBit(uint32_t mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

void ReadSlots(uint32_t parts, PlaneReader& in, std::vector<uint16_t>& slots) {
  slots.clear();
  ForEachBit(parts, [&](int part) {
    ForEachBit(in.Byte(kLayers), [&](int w) {
      ForEachBit(in.Byte(kLayers), [&](int v) {
        ForEachBit(in.Byte(kRows),
                   [&](int u) { slots.push_back(part << 9 | w << 6 | v << 3 | u); });
      });
    });
  });
}

QuantizedLight ReadLight(const Guess& guess, uint32_t flags, bool blind, PlaneReader& in) {
  Guess residuals{};
  if (blind) {
    for (int& residual : residuals) residual = in.Signed(kFirstLight);
  } else {
    residuals[0] = in.Signed(kLuminance);
    in.Pair(kSlope, residuals[1], residuals[2]);
    residuals[3] = in.Signed(kFacingSlope);
    in.Pair(kChroma, residuals[4], residuals[5]);
  }
  QuantizedLight light;
  for (int i = 0; i < 6; ++i) {
    const int shift = StepShift(flags, i);
    light[i] = static_cast<int16_t>((InSteps(guess[i], shift) + residuals[i]) << shift);
  }
  return light;
}

uint32_t ReadWall(int slot, WallHistory& history, PlaneReader& in) {
  const auto byte = static_cast<int>(in.Byte(kWallSources));
  const int source = byte % WallHistory::kSize;
  const int kind = byte / WallHistory::kSize;
  if (!in.Require(source < history.size() && kind <= kTurnedWall)) return 0;
  ivec3 fields = history.GuessAt(source, slot);
  if (kind == kTurnedWall) {
    fields.x += in.Signed(kWallTurns);
    fields.y += in.Signed(kWallTurns);
  }
  if (kind != kExactWall) fields.z += in.Signed(kind == kNudgedWall ? kWallNudges : kWallShifts);
  const uint32_t wall = JoinWall(fields);
  in.Require(wall != 0);
  history.Use(kind <= kNudgedWall ? source : WallHistory::kSize, wall, slot);
  return wall;
}

// Merges the listed slots with the base's cells.
Brick ReadBrick(BrickId id, Mode mode, std::span<const uint16_t> slots,
                std::span<const QuantizedCell> base, PlaneReader& in) {
  thread_local std::vector<QuantizedCell> cells;
  cells.clear();
  LightPredictor predictor;
  WallHistory history(BrickFacing(id));
  auto next = base.begin();
  for (const uint16_t slot : slots) {
    for (; next != base.end() && next->slot < slot; ++next) {
      predictor.AddUnlisted(cells.emplace_back(*next));
    }
    const QuantizedCell* old = next != base.end() && next->slot == slot ? &*next++ : nullptr;
    const uint32_t tag = in.Byte(kTags);
    const auto walls = static_cast<int>(tag >> 4);
    if (!in.Require(walls <= (old != nullptr ? kRemoved : 3))) break;
    if (walls == kRemoved) continue;

    QuantizedCell& cell = cells.emplace_back();
    cell.slot = slot;
    cell.flags = tag & 15;
    cell.light =
        ReadLight(predictor.GuessAt(slot, old, mode), cell.flags, predictor.blind(old), in);
    if (old != nullptr && walls == kWallsOfBase) {
      cell.walls = old->walls;
    } else {
      for (int i = 0; i < walls; ++i) cell.walls[i] = ReadWall(slot, history, in);
    }
    predictor.AddListed(cell, old);
  }
  cells.insert(cells.end(), next, base.end());
  return {id, cells};
}

}  // namespace

absl::Status Decode(std::string_view batch, BatchReader& reader) {
  const absl::StatusOr<std::string> planes =
      Decompress(batch, (reader.max_cells() + 1) * kMaxBytesPerCell);
  if (!planes.ok()) return planes.status();

  PlaneReader in(*planes);
  std::vector<uint16_t> slots;
  while (!in.ids().empty() && !in.damaged()) {
    const absl::StatusOr<BrickId> id = reader.TakeId(in.ids());
    if (!id.ok()) return id.status();
    const uint32_t head = in.Byte(kHeads);
    const auto mode = static_cast<Mode>(head >> 4);
    if (!in.Require(mode <= Mode::kTrend)) break;

    absl::StatusOr<std::span<const QuantizedCell>> base = std::span<const QuantizedCell>();
    if (mode != Mode::kWhole) base = reader.Base(*id);
    if (!base.ok()) return base.status();
    ReadSlots(head & 15, in, slots);
    absl::Status status = reader.Add(ReadBrick(*id, mode, slots, *base, in));
    if (!status.ok()) return status;
  }
  return in.damaged() || !in.exhausted() ? BatchReader::Damaged() : absl::OkStatus();
}

}  // namespace remora::format1
