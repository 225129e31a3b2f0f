#include <bit>

#include "absl/strings/str_cat.h"
#include "proto/codec/brick_codec.h"
#include "proto/codec/brick_prediction.h"
#include "proto/codec/compression.h"

namespace remora {
namespace codec {
namespace {

// More than a cell can take with its walls, and with a brick to itself.
constexpr size_t kMaxBytesPerCell = 64;

// Reads a batch's planes. Once anything is wrong it stays `damaged`, and yields harmless values.
class PlaneReader {
 public:
  explicit PlaneReader(std::string_view bytes) {
    std::array<uint64_t, kBrickPlanes> sizes{};
    for (uint64_t& size : sizes) size = TakeNumber(bytes, 5);
    for (int i = 0; i < kBrickPlanes && Require(sizes[i] <= bytes.size()); ++i) {
      planes_[i] = bytes.substr(0, sizes[i]);
      bytes.remove_prefix(sizes[i]);
    }
    Require(bytes.empty());
  }

  [[nodiscard]] bool damaged() const { return damaged_; }
  [[nodiscard]] bool empty(Plane plane) const { return planes_[plane].empty(); }
  [[nodiscard]] bool exhausted() const {
    return std::all_of(planes_.begin(), planes_.end(), [](auto plane) { return plane.empty(); });
  }

  bool Require(bool condition) {
    damaged_ |= !condition;
    return condition;
  }

  uint32_t Byte(Plane plane) { return TakeByte(planes_[plane]); }
  uint64_t IdStep() { return TakeNumber(planes_[kIds], 8); }
  uint32_t Number(Plane plane) { return static_cast<uint32_t>(TakeNumber(planes_[plane], 3)); }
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

  uint64_t TakeNumber(std::string_view& bytes, int max_bytes) {
    uint64_t number = 0;
    for (int i = 0; i < max_bytes; ++i) {
      const uint64_t byte = TakeByte(bytes);
      number |= (byte & 127) << (7 * i);
      if (byte < 128) return number;
    }
    damaged_ = true;
    return 0;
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
  in.Require(!cells.empty());
  return {id, cells};
}

}  // namespace
}  // namespace codec

absl::StatusOr<std::vector<Brick>> DecodeBatch(std::string_view batch, size_t max_cells,
                                               const FindBase& find_base) {
  using codec::Mode;
  const absl::StatusOr<std::string> planes =
      Decompress(batch, (max_cells + 1) * codec::kMaxBytesPerCell);
  if (!planes.ok()) return planes.status();

  codec::PlaneReader in(*planes);
  std::vector<Brick> bricks;
  std::vector<uint16_t> slots;
  size_t cells = 0;
  BrickId id = 0;
  while (!in.empty(codec::kIds) && !in.damaged()) {
    const uint64_t step = in.IdStep();
    id += step;
    const uint32_t head = in.Byte(codec::kHeads);
    const auto mode = static_cast<Mode>(head >> 4);
    if (!in.Require(IsBrickId(id) && (step > 0 || bricks.empty()) && mode <= Mode::kTrend)) break;

    std::span<const QuantizedCell> base;
    if (mode != Mode::kWhole) {
      const Brick* held = find_base ? find_base(id) : nullptr;
      if (held == nullptr) {
        return absl::DataLossError(absl::StrCat("a change to brick ", id, ", which is not held"));
      }
      base = held->cells;
    }
    codec::ReadSlots(head & 15, in, slots);
    cells += bricks.emplace_back(codec::ReadBrick(id, mode, slots, base, in)).cells.size();
    if (cells > max_cells) {
      return absl::ResourceExhaustedError(
          absl::StrCat("a batch of bricks has more than ", max_cells, " cells"));
    }
  }
  if (in.damaged() || !in.exhausted()) return absl::DataLossError("a damaged batch of bricks");
  return bricks;
}

}  // namespace remora
