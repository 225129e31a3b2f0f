// What format 1's encoder and decoder share: the planes, and how a cell is guessed from those
// before it. Every guess is exact arithmetic, so all machines guess alike.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "proto/codec/brick.h"
#include "proto/codec/numbers.h"
#include "proto/codec/wall_fields.h"

namespace remora::format1 {

// Bytes of one kind lie together, since each kind has its own statistics.
enum Plane : uint8_t {
  kIds,
  kHeads,
  kLayers,
  kRows,
  kTags,
  kFirstLight,  // Of a brick's first cell, which has nothing to be guessed from.
  kLuminance,
  kSlope,
  kFacingSlope,
  kChroma,
  kEscapes,
  kWallSources,
  kWallNudges,
  kWallTurns,
  kWallShifts,
};

// The high half of a brick's head. The low half says which parts it lists.
enum class Mode : uint8_t {
  kWhole,    // No base. Light is guessed from the neighbours.
  kSpatial,  // A difference, guessed in the same way.
  kSame,     // A difference. Light is guessed to be the base's,
  kTrend,    // or the base's plus the change of the neighbours.
};

// The high half of a cell's tag, if it is not the number of its walls. The low half is its flags.
inline constexpr int kWallsOfBase = 4;
inline constexpr int kRemoved = 5;

// In a pair of residuals that share a byte: the rest of this one is among the escapes.
inline constexpr uint32_t kEscape = 15;

using Guess = std::array<int, 6>;

// The nearest whole number of steps.
inline int InSteps(int value, int shift) { return (value + (1 << shift >> 1)) >> shift; }

// Guesses six numbers from those at lower slots.
class Neighbors {
 public:
  [[nodiscard]] bool empty() const { return last_ < 0; }

  // Slots must ascend.
  void Add(int slot, const QuantizedLight& value) {
    known_[slot >> 6] |= uint64_t{1} << (slot & 63);
    values_[slot] = value;
    last_ = slot;
  }

  [[nodiscard]] Guess GuessAt(int slot) const {
    const bool left = (slot & 7) != 0 && Has(slot - 1);
    const bool below = (slot & 56) != 0 && Has(slot - 8);
    Guess guess{};
    if (left && below) {
      const QuantizedLight& a = values_[slot - 1];
      const QuantizedLight& b = values_[slot - 8];
      for (int i = 0; i < 6; ++i) guess[i] = (a[i] + b[i] + 1) >> 1;
      // Half of the way to the plane through three neighbours: all of it would amplify the noise.
      if (Has(slot - 9)) guess[0] = (3 * (a[0] + b[0]) - 2 * values_[slot - 9][0] + 2) >> 2;
      return guess;
    }
    int source = last_;
    if (below) source = slot - 8;
    if (!left && !below && (slot & 448) != 0 && Has(slot - 64)) source = slot - 64;
    if (source >= 0) std::copy_n(values_[source].begin(), 6, guess.begin());
    return guess;
  }

 private:
  [[nodiscard]] bool Has(int slot) const { return (known_[slot >> 6] >> (slot & 63) & 1) != 0; }

  std::array<uint64_t, kBrickSlots / 64> known_{};
  std::array<QuantizedLight, kBrickSlots> values_;  // Set where known.
  int last_ = -1;
};

// Follows a brick's cells by ascending slot, and guesses the light of the next.
class LightPredictor {
 public:
  // Whether the next cell has nothing to be guessed from.
  [[nodiscard]] bool blind(const QuantizedCell* old) const {
    return old == nullptr && light_.empty();
  }

  // `old` is the base's cell in that slot, if it has one.
  [[nodiscard]] Guess GuessAt(int slot, const QuantizedCell* old, Mode mode) const {
    if (old == nullptr || mode <= Mode::kSpatial) return light_.GuessAt(slot);
    Guess guess = mode == Mode::kTrend ? change_.GuessAt(slot) : Guess{};
    for (int i = 0; i < 6; ++i) guess[i] += old->light[i];
    return guess;
  }

  void AddUnlisted(const QuantizedCell& cell) { light_.Add(cell.slot, cell.light); }

  void AddListed(const QuantizedCell& cell, const QuantizedCell* old) {
    light_.Add(cell.slot, cell.light);
    if (old == nullptr) return;
    QuantizedLight change;
    for (int i = 0; i < 6; ++i) change[i] = static_cast<int16_t>(cell.light[i] - old->light[i]);
    change_.Add(cell.slot, change);
  }

 private:
  Neighbors light_;
  Neighbors change_;
};

// The walls that a brick's cells have had so far, latest first. The same plane tends to cross many
// cells, and its offset in one follows from that in another.
class WallHistory {
 public:
  static constexpr int kSize = 32;

  // It starts with a wall through the centre of slot 0 for each of +x, -x, +y, -y, +z and -z.
  explicit WallHistory(int facing) : facing_(facing) {
    for (const ivec2 normal : {ivec2(1023, 1023), ivec2(512, 512), ivec2(512, 1), ivec2(512, 1023),
                               ivec2(1, 512), ivec2(1023, 512)}) {
      Use(kSize, JoinWall({normal, 512}), 0);
    }
  }

  [[nodiscard]] int size() const { return size_; }

  // The fields that an entry's plane would have in the cell at `slot`.
  [[nodiscard]] ivec3 GuessAt(int index, int slot) const {
    const Entry& entry = entries_[index];
    const int along = OffsetAlong(entry.normal, SlotCell(facing_, slot) - entry.cell);
    return {entry.fields.x, entry.fields.y, std::clamp(entry.fields.z + along, 0, 1023)};
  }

  // Puts a wall first, in place of entry `replaced` if that is below kSize.
  void Use(int replaced, uint32_t wall, int slot) {
    if (replaced >= kSize) {
      size_ = std::min(size_ + 1, kSize);
      replaced = size_ - 1;
    }
    std::copy_backward(entries_.begin(), entries_.begin() + replaced,
                       entries_.begin() + replaced + 1);
    const ivec3 fields = WallFields(wall);
    entries_[0] = {fields, FixedNormal(fields), SlotCell(facing_, slot)};
  }

 private:
  struct Entry {
    ivec3 fields;
    ivec3 normal;  // Of length 65,536.
    ivec3 cell;
  };

  int facing_;
  int size_ = 0;
  std::array<Entry, kSize> entries_;
};

// A wall's source byte is an index into the history plus kSize times one of these.
enum WallKind : uint8_t {
  kExactWall,    // The guess is right.
  kNudgedWall,   // The same plane, with its offset rounded otherwise.
  kShiftedWall,  // A parallel plane.
  kTurnedWall,   // Another plane.
};

}  // namespace remora::format1
