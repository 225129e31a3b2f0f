// Format 2's walls. The same plane tends to cross many cells, and the walls of a curved surface are
// turned a little from each other.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <utility>

#include "proto/codec/format2/model_coder.h"
#include "proto/codec/numbers.h"
#include "proto/codec/wall_fields.h"

namespace remora::format2 {

// Follows the walls of a brick's cells, by ascending slot.
class WallModel {
 public:
  explicit WallModel(int facing) : facing_(facing) {}

  template <typename Coder>
  uint32_t Code(Coder& coder, uint32_t wall, int slot) {
    const ivec3 cell = SlotCell(facing_, slot);
    const ivec3 fields = WallFields(wall);
    const int known = Coder::kEncodes ? FindPlane(wall, cell) : kNowhere;
    const uint32_t near = Around(cell);
    const uint32_t candidates = (near | flat_) & ~(slot == last_slot_ ? in_last_slot_ : 0);
    bool is_first = true;
    for (uint32_t ages = std::rotr(candidates, newest_); ages != 0; ages &= ages - 1) {
      const int place = PlaceOf(std::countr_zero(ages));
      const int offset = OffsetIn(place, cell);
      if (offset < kLeastOffset || offset > kMostOffset) continue;
      const ivec3 step = abs(cell - planes_[place].cell);
      if (coder.Answer(kIsThisPlane, place == known, step.x + step.y + step.z != 1,
                       (near >> place & 1) == 0, flat_ >> place & 1, offset < kNearOffset,
                       !std::exchange(is_first, false))) {
        const int spread = kNudgeSpread[IsAxis(normals_[place]) ? 0 : 1];
        return normals_[place] | JoinWall({0, 0, coder.Number(fields.z, 4 * offset, spread).value});
      }
    }
    return CodeTurned(coder, fields);
  }

  // Moves the wall's plane to this cell if the history has it, and adds it otherwise.
  void Add(uint32_t wall, int slot) {
    const ivec3 cell = SlotCell(facing_, slot);
    int place = FindPlane(wall, cell);
    const bool is_known = place != kNowhere;
    if (!is_known) place = newest_ = PlaceOf(kHistory - 1);
    const uint32_t bit = 1u << place;
    Plane& plane = planes_[place];
    for (int axis = 0; axis < 3; ++axis) {
      if (is_known || size_ == kHistory) at_[axis][plane.cell[axis] + 1] &= ~bit;
      at_[axis][cell[axis] + 1] |= bit;
    }
    if (!is_known) {
      size_ = std::min(size_ + 1, kHistory);
      normals_[place] = wall & kNormalMask;
      plane.normal = FixedNormal(WallFields(wall));
    }
    plane.cell = cell;
    plane.offset = WallFields(wall).z;
    flat_ = is_known || IsAxis(wall & kNormalMask) ? flat_ | bit : flat_ & ~bit;
    in_last_slot_ = (std::exchange(last_slot_, slot) == slot ? in_last_slot_ : 0) | bit;
  }

 private:
  // These are part of the format. The most planes in the history; the offsets between which a plane
  // is asked about, and below which it passes through the cell; and how far an offset may be from
  // its guess in what counts as the same plane.
  static constexpr int kHistory = 32;
  static constexpr int kLeastOffset = 320;
  static constexpr int kMostOffset = 1023;
  static constexpr int kNearOffset = 704;
  static constexpr int kMostNudge = 8;
  // The encoder turns a wall from one of this many planes. More take longer and save few bits.
  static constexpr int kSearchedSources = 16;

  static constexpr uint32_t kNormalMask = (1 << 20) - 1;
  static constexpr std::array<uint32_t, 6> kAxes = {1023 | 512 << 10, 1 | 512 << 10,
                                                    512 | 1023 << 10, 512 | 1 << 10,
                                                    512 | 512 << 10,  1023 | 1023 << 10};

  static constexpr int kNowhere = -1;

  struct Plane {
    ivec3 normal;
    ivec3 cell;  // The last that it was in,
    int offset;  // and its offset there.
  };

  static bool IsAxis(uint32_t normal) {
    int matches = 0;
    for (const uint32_t axis : kAxes) matches += axis == normal ? 1 : 0;
    return matches != 0;
  }

  // The history is a ring, in which the newest plane has the age 0.
  [[nodiscard]] int PlaceOf(int age) const { return (newest_ + age) & (kHistory - 1); }

  [[nodiscard]] int OffsetIn(int place, ivec3 cell) const {
    const Plane& plane = planes_[place];
    return plane.offset + OffsetAlong(plane.normal, cell - plane.cell);
  }

  // The planes that were last in this cell or in one of the 26 around it.
  [[nodiscard]] uint32_t Around(ivec3 cell) const {
    const auto along = [&](int axis) {
      return at_[axis][cell[axis]] | at_[axis][cell[axis] + 1] | at_[axis][cell[axis] + 2];
    };
    return along(0) & along(1) & along(2);
  }

  [[nodiscard]] int FindPlane(uint32_t wall, ivec3 cell) const {
    for (int age = 0; age < size_; ++age) {
      const int place = PlaceOf(age);
      if (normals_[place] == (wall & kNormalMask) &&
          std::abs(OffsetIn(place, cell) - WallFields(wall).z) <= kMostNudge) {
        return place;
      }
    }
    return kNowhere;
  }

  // A source is an age in the history, or from -6 up an axis.
  [[nodiscard]] ivec3 SourceFields(int source) const {
    return WallFields(source < 0 ? kAxes[source + kAxes.size()] : normals_[PlaceOf(source)]);
  }

  // The encoder's choice, by about the half bits that each would take.
  [[nodiscard]] int NearestSource(ivec3 fields) const {
    const auto bits = [](int value) { return static_cast<int>(std::bit_width(ZigZag(value))); };
    const auto turn_cost = [&](int turn) { return turn == 0 ? 0 : 2 * bits(std::abs(turn) | 32); };
    int best = 0;
    int least = INT_MAX;
    for (int source = -static_cast<int>(kAxes.size()); source < std::min(size_, kSearchedSources);
         ++source) {
      const ivec3 turn = fields - SourceFields(source);
      const int cost =
          2 * (turn_cost(turn.x) + turn_cost(turn.y)) + (source < 0 ? 10 : 3 * bits(source));
      best = cost < least ? source : best;
      least = std::min(least, cost);
    }
    return best;
  }

  template <typename Coder>
  uint32_t CodeTurned(Coder& coder, ivec3 fields) {
    int source = Coder::kEncodes ? NearestSource(fields) : 0;
    const bool from_axis = size_ == 0 || coder.Answer(kTurnsFromAxis, source < 0);
    if (from_axis) {
      constexpr int kCount = kAxes.size();
      source = static_cast<int>(coder.Uniform(kCount, source + kCount)) - kCount;
    } else {
      source = static_cast<int>(ZigZag(coder.Number(UnZigZag(source), 0, kSourceSpread).value));
      coder.Require(source < size_);
      source = std::min(source, size_ - 1);
    }

    const ivec3 from = SourceFields(source);
    bool was_straight = false;
    for (int i = 0; i < 2; ++i) {
      const bool turns = coder.Answer(kTurns, fields[i] != from[i], from_axis, was_straight);
      fields[i] = turns ? coder.Number(fields[i], 4 * from[i], kTurnSpread[from_axis ? 0 : 1]).value
                        : from[i];
      was_straight = !turns;
    }
    fields.z = coder.Number(fields.z, 4 * kOffsetGuess, kOffsetSpread).value;
    return JoinWall(fields);
  }

  int facing_;
  int size_ = 0;
  int newest_ = 0;
  std::array<uint32_t, kHistory> normals_;  // Set where there is a plane.
  std::array<Plane, kHistory> planes_;

  // Sets of planes, with a bit for each place.
  std::array<std::array<uint32_t, kBrickWidth + 2>, 3> at_{};  // By axis, and coordinate plus 1.
  uint32_t flat_ = 0;                                          // Seen twice, or along the axes.
  uint32_t in_last_slot_ = 0;
  int last_slot_ = -1;
};

}  // namespace remora::format2
