#include <bit>
#include <limits>

#include "proto/codec/compression.h"
#include "proto/codec/format1/prediction.h"
#include "proto/codec/formats.h"

namespace remora::format1 {
namespace {

using Planes = std::array<std::string, kBrickPlanes>;

void PutByte(std::string& plane, uint32_t byte) { plane.push_back(static_cast<char>(byte)); }

// About the bits that a residual takes.
int Bits(int residual) { return static_cast<int>(std::bit_width(ZigZag(residual))); }

// One slot of a brick and of its base. Either may be empty.
struct SlotPair {
  const QuantizedCell* cell;
  const QuantizedCell* old;
  bool listed;  // They differ.

  [[nodiscard]] int slot() const { return (cell != nullptr ? cell : old)->slot; }
};

std::vector<SlotPair> PairSlots(std::span<const QuantizedCell> cells,
                                std::span<const QuantizedCell> base) {
  std::vector<SlotPair> pairs;
  pairs.reserve(cells.size());
  auto old = base.begin();
  for (const QuantizedCell& cell : cells) {
    for (; old != base.end() && old->slot < cell.slot; ++old)
      pairs.push_back({nullptr, &*old, true});
    const QuantizedCell* match = old != base.end() && old->slot == cell.slot ? &*old++ : nullptr;
    pairs.push_back({&cell, match, match == nullptr || *match != cell});
  }
  for (; old != base.end(); ++old) pairs.push_back({nullptr, &*old, true});
  return pairs;
}

Guess Residuals(const QuantizedCell& cell, Guess guess) {
  for (int i = 0; i < 6; ++i) {
    const int shift = StepShift(cell.flags, i);
    guess[i] = (cell.light[i] >> shift) - InSteps(guess[i], shift);
  }
  return guess;
}

// The way to guess a difference that leaves the least to write.
Mode ChooseMode(std::span<const SlotPair> pairs) {
  constexpr std::array<Mode, 3> kModes = {Mode::kSame, Mode::kTrend, Mode::kSpatial};
  std::array<int, 3> bits{};
  LightPredictor predictor;
  for (const auto& [cell, old, listed] : pairs) {
    if (cell == nullptr) continue;
    if (!listed) {
      predictor.AddUnlisted(*cell);
      continue;
    }
    for (size_t i = 0; i < kModes.size() && old != nullptr; ++i) {
      for (const int residual : Residuals(*cell, predictor.GuessAt(cell->slot, old, kModes[i]))) {
        bits[i] += Bits(residual);
      }
    }
    predictor.AddListed(*cell, old);
  }
  return kModes[std::min_element(bits.begin(), bits.end()) - bits.begin()];
}

// Writes the listed slots as a tree of masks: parts, layers, rows, cells.
void PutSlots(std::span<const SlotPair> pairs, Mode mode, Planes& planes) {
  PutByte(planes[kHeads], static_cast<uint32_t>(mode) << 4);
  const auto set = [&](Plane plane, size_t at, int bit) {
    planes[plane][at] = static_cast<char>(planes[plane][at] | 1 << bit);
  };
  const auto start = [&](Plane plane) {
    PutByte(planes[plane], 0);
    return planes[plane].size() - 1;
  };
  size_t part = 0;
  size_t layer = 0;
  size_t row = 0;
  int last = -1;
  for (const SlotPair& pair : pairs) {
    if (!pair.listed) continue;
    const int slot = pair.slot();
    if (slot >> 9 != last >> 9) part = start(kLayers);
    if (slot >> 6 != last >> 6) layer = start(kLayers);
    if (slot >> 3 != last >> 3) row = start(kRows);
    set(kHeads, 0, slot >> 9);
    set(kLayers, part, slot >> 6 & 7);
    set(kLayers, layer, slot >> 3 & 7);
    set(kRows, row, slot & 7);
    last = slot;
  }
}

// Two small residuals in a byte cost less than two bytes, each of which takes a bit at least.
void PutPair(Planes& planes, Plane plane, int first, int second) {
  PutByte(planes[plane], std::min(ZigZag(first), kEscape) | std::min(ZigZag(second), kEscape) << 4);
  for (const uint32_t value : {ZigZag(first), ZigZag(second)}) {
    if (value >= kEscape) PutNumber(planes[kEscapes], value - kEscape);
  }
}

void PutLight(const Guess& residuals, bool blind, Planes& planes) {
  if (blind) {
    for (const int residual : residuals) PutNumber(planes[kFirstLight], ZigZag(residual));
    return;
  }
  PutNumber(planes[kLuminance], ZigZag(residuals[0]));
  PutPair(planes, kSlope, residuals[1], residuals[2]);
  PutNumber(planes[kFacingSlope], ZigZag(residuals[3]));
  PutPair(planes, kChroma, residuals[4], residuals[5]);
}

void PutWall(uint32_t wall, int slot, WallHistory& history, Planes& planes) {
  const ivec3 fields = WallFields(wall);
  int source = 0;
  int least = std::numeric_limits<int>::max();
  for (int i = 0; i < history.size() && least > 1; ++i) {
    const ivec3 miss = fields - history.GuessAt(i, slot);
    const int bits =
        (miss.x != 0 || miss.y != 0 ? 4 : 0) + Bits(miss.x) + Bits(miss.y) + Bits(miss.z);
    if (bits < least) {
      least = bits;
      source = i;
    }
  }
  const ivec3 miss = fields - history.GuessAt(source, slot);
  WallKind kind = miss.z == 0 ? kExactWall : kNudgedWall;
  if (std::abs(miss.z) > 8) kind = kShiftedWall;
  if (miss.x != 0 || miss.y != 0) kind = kTurnedWall;

  PutByte(planes[kWallSources], source + kind * WallHistory::kSize);
  if (kind == kTurnedWall) {
    PutNumber(planes[kWallTurns], ZigZag(miss.x));
    PutNumber(planes[kWallTurns], ZigZag(miss.y));
  }
  if (kind != kExactWall) {
    PutNumber(planes[kind == kNudgedWall ? kWallNudges : kWallShifts], ZigZag(miss.z));
  }
  history.Use(kind <= kNudgedWall ? source : WallHistory::kSize, wall, slot);
}

}  // namespace

EncodedBrick Encode(const Brick& brick, const Brick* base) {
  thread_local Planes planes;
  for (std::string& plane : planes) plane.clear();

  std::span<const QuantizedCell> base_cells;
  if (base != nullptr) base_cells = base->cells;
  const std::vector<SlotPair> pairs = PairSlots(brick.cells, base_cells);
  const Mode mode = base != nullptr ? ChooseMode(pairs) : Mode::kWhole;
  PutSlots(pairs, mode, planes);

  EncodedBrick encoded;
  encoded.id = brick.id;
  LightPredictor predictor;
  WallHistory history(BrickFacing(brick.id));
  for (const auto& [cell, old, listed] : pairs) {
    if (!listed) {
      predictor.AddUnlisted(*cell);
      continue;
    }
    ++encoded.changed_cells;
    if (cell == nullptr) {
      PutByte(planes[kTags], kRemoved << 4);
      continue;
    }
    int walls = 3 - static_cast<int>(std::count(cell->walls.begin(), cell->walls.end(), 0));
    if (old != nullptr && old->walls == cell->walls) walls = kWallsOfBase;
    PutByte(planes[kTags], cell->flags | walls << 4);
    PutLight(Residuals(*cell, predictor.GuessAt(cell->slot, old, mode)), predictor.blind(old),
             planes);
    for (int i = 0; i < walls && walls != kWallsOfBase; ++i) {
      PutWall(cell->walls[i], cell->slot, history, planes);
    }
    predictor.AddListed(*cell, old);
  }

  uint32_t size = 0;
  for (int i = 0; i < kBrickPlanes; ++i) encoded.plane_ends[i] = size += planes[i].size();
  encoded.bytes.reserve(size);
  for (const std::string& plane : planes) encoded.bytes += plane;
  return encoded;
}

std::string Join(std::span<const EncodedBrick* const> bricks) {
  // The sizes of the planes, then the planes.
  std::array<std::string, 1 + kBrickPlanes> sections;
  const std::span<std::string> planes = std::span(sections).subspan(1);
  BrickId last = 0;
  for (const EncodedBrick* brick : bricks) {
    PutNumber(planes[kIds], brick->id - last);
    last = brick->id;
    uint32_t begin = 0;
    for (int i = 0; i < kBrickPlanes; ++i) {
      planes[i].append(brick->bytes, begin, brick->plane_ends[i] - begin);
      begin = brick->plane_ends[i];
    }
  }
  for (const std::string& plane : planes) PutNumber(sections[0], plane.size());
  return CompressPlanes(sections);
}

}  // namespace remora::format1
