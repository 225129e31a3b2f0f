// Bricks: blocks of 8x8x8 quantised cells of one level and facing. They are the unit of the stream
// and of the cache file. docs/formats.md specifies everything here.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shaders/tint.h"

namespace remora {

// Bits 0-2 are the facing, 3-47 the Morton code of the brick's coordinates, and 48-51 the level.
using BrickId = uint64_t;

// The bricks of all facings in a block of 32x32x32 cells of one level: a BrickId's high bits.
using RegionId = uint64_t;

inline constexpr int kBrickWidth = 8;
inline constexpr int kRegionWidth = 32;
inline constexpr int kBrickSlots = kBrickWidth * kBrickWidth * kBrickWidth * kRemoraParts;

// `cell` is any cell of the brick, within the lattice.
BrickId MakeBrickId(ivec3 cell, int level, int facing);
ivec3 BrickLowCell(BrickId id);
inline int BrickLevel(BrickId id) { return static_cast<int>(id >> 48); }
inline int BrickFacing(BrickId id) { return static_cast<int>(id & 7); }
inline bool IsBrickId(BrickId id) { return (id >> 52) == 0; }
// The id of an air brick's tints is the next one after its own.
inline bool IsTintBrick(BrickId id) { return BrickFacing(id) == kRemoraTint; }
// In BrickHashes, tints come just before their air brick and have its id. An earlier server would
// refuse their own, and goes by the last entry of an id.
inline BrickId ListedId(BrickId id) { return IsTintBrick(id) ? id - 1 : id; }
inline RegionId RegionOf(BrickId id) { return id >> 9; }
inline BrickId FirstBrickOf(RegionId region) { return region << 9; }

// A brick lies in one octant of its parent, the brick of the same facing on the next coarser level.
// An octant's bits are its x, y and z. There is no brick beyond the lattice or its levels.
std::optional<BrickId> ParentBrick(BrickId id);
std::optional<BrickId> ChildBrick(BrickId id, int octant);

// A key is a brick and a slot in it: 512 part + 64 w + 8 v + u. The coordinate w runs along the
// facing's axis (x for air), and u and v along the next two, so a flat surface fills whole rows.
BrickId BrickOf(Key key);
uint16_t SlotOf(Key key);
Key KeyOf(BrickId id, uint16_t slot);

// Log luminance, or 0 for black; its slope along u, v and w; two log ratios of the colour channels.
// Of a tint: the slope of Co along x, y and z, and then that of Cg.
using QuantizedLight = std::array<int16_t, 6>;

// Number `i` of the light of a cell with these flags is a multiple of 2 to this power.
inline int StepShift(uint32_t flags, int i) {
  constexpr std::array<int, 8> kShifts = {4, 4, 4, 3, 2, 1, 1, 0};
  return i >= 1 && i <= 3 ? 0 : kShifts[flags & kRemoraConfidenceMask];
}

// A cell as both ends of a stream hold it. Its bytes are what a brick's hash covers.
struct QuantizedCell {
  uint16_t slot = 0;
  uint16_t flags = 0;  // The confidence, kRemoraNextPart and kRemoraFiner.
  QuantizedLight light{};
  std::array<uint32_t, 3> walls{};

  bool operator==(const QuantizedCell&) const = default;
};

// Rounds light to steps that follow the cell's confidence. Walls and flags are kept exactly.
QuantizedCell Quantize(const KeyedCell& cell);
KeyedCell Dequantize(BrickId id, const QuantizedCell& cell);

struct Brick {
  BrickId id = 0;
  std::vector<QuantizedCell> cells;  // By ascending slot.

  bool operator==(const Brick&) const = default;

  // Null if the slot is empty.
  [[nodiscard]] const QuantizedCell* Find(uint16_t slot) const;

  // Adds or replaces a cell of this brick, or removes a withdrawn one.
  void Apply(const KeyedCell& change);
  void Put(const QuantizedCell& cell);

  // A bit for each octant in which a cell has kRemoraFiner.
  [[nodiscard]] uint8_t FinerOctants() const;
  // As format 1 carries it.
  [[nodiscard]] Brick WithoutFiner() const;

  // The same for the same id and cells, on any machine and in any release.
  [[nodiscard]] uint64_t Hash() const;
};

}  // namespace remora
