// What format 2 expects of a brick before it has seen any of it. These numbers are part of the
// format. Any other value would decode just as exactly, and only take more bytes.
#pragma once

#include <array>
#include <cstdint>

namespace remora::format2 {

// The questions that have a yes or a no for an answer.
enum Question : uint8_t {
  kHasBase,
  kPartHasNew,
  kLayerHasNew,
  kRowHasNew,
  kSlotIsNew,
  kAnnouncedIsThere,
  kCellChanged,
  kCellRemoved,
  kWallsKept,
  kHasAnotherWall,
  kIsThisPlane,
  kTurnsFromAxis,
  kTurns,
  kHasNextPart,
  kHasFiner,
  kIsBlack,
  kIsAsSure,
  kConfidenceAsBeside,
  kConfidenceKept,
  kSlopesKept,
  kColorKept,
  kQuestions,
};

// A question's lean, and what each of its clues adds to that. The code that asks lists the clues.
inline constexpr int kMostClues = 6;
inline constexpr std::array<std::array<int, 1 + kMostClues>, kQuestions> kLeans = {{
    {0},                          // kHasBase
    {64, -68, -112, 56},          // kPartHasNew
    {-16, 16, -12, 20, -8},       // kLayerHasNew
    {-8, 24, -8, 16, 4, -12, 8},  // kRowHasNew
    {-24, 8, 28, 8, 12, 12, -8},  // kSlotIsNew
    {-4, -16},                    // kAnnouncedIsThere
    {-8, 4, 8, -4, 16, -2},       // kCellChanged
    {-64, 40},                    // kCellRemoved
    {48},                         // kWallsKept
    {-20, 16, -8, 32, 16, -8},    // kHasAnotherWall
    {-28, -12, -8, 20, 8, -4},    // kIsThisPlane
    {-8},                         // kTurnsFromAxis
    {24, -16, -16},               // kTurns
    {-96, 8, 88, -32, 92},        // kHasNextPart
    {-48, 16, 40, -4},            // kHasFiner
    {-68, 32, 48},                // kIsBlack
    {20},                         // kIsAsSure
    {0, 8, 16, 8},                // kConfidenceAsBeside
    {-24, 4, -16, 16},            // kConfidenceKept
    {8, 4, -4, -8},               // kSlopesKept
    {-24, 8, 8, 8, 4},            // kColorKept
}};
// How far an answer that had no chance moves its question's lean for the rest of the brick.
inline constexpr int kLeanRate = 6;

// The numbers of a cell, in the order in which they are coded.
enum Number : uint8_t {
  kConfidence,
  kSlopeU,
  kSlopeV,
  kSlopeW,
  kLuminance,
  kRedBlue,
  kGreen,
  kNumbers,
};
using Numbers = std::array<int, kNumbers>;

// The guess and the spread for a cell that has nothing to be guessed from.
inline constexpr Numbers kBlindGuess = {5, 0, 0, 0, 1728, 0, 0};
inline constexpr Numbers kBlindSpread = {32, 48, 48, -16, 256, 160, 80};

// The others have their own priors for cells that have no base cell, and for those that have one.
struct SpreadPriors {
  Numbers first;     // The spread at the start of a brick.
  Numbers by_cell;   // What the surprises of the cell's earlier numbers add, in 64ths.
  Numbers by_step;   // What each doubling of the cell's step adds.
  int by_neighbors;  // What their surprises in the same number add, in 64ths.
  int by_lone;       // Added for each of the two neighbours that is missing.
  int by_walls;      // Added if the cell has walls.
  int first_rate;    // How far a surprise moves the brick's spread at first, in 64ths,
  int last_rate;     // and in the long run.
};
inline constexpr std::array<SpreadPriors, 2> kSpreadPriors = {{
    {{-16, -16, -16, -48, 80, 24, -24},
     {0, 16, 28, 28, 48, 40, 24},
     {0, 4, 4, 4, -16, -16, -12},
     16,
     16,
     24,
     64,
     12},
    {{8, -16, -16, -48, 64, 32, 16},
     {0, 8, 8, 20, 52, 52, 24},
     {0, 8, 8, 8, -8, -12, -16},
     8,
     4,
     4,
     40,
     10},
}};

// Spreads for walls: of the offset of a plane that is known, as it lies along the axes or not; of
// the place in the history; of a turn from an axis and from another wall; and of a new offset.
inline constexpr std::array<int, 2> kNudgeSpread = {-80, -48};
inline constexpr int kSourceSpread = 0;
inline constexpr std::array<int, 2> kTurnSpread = {224, 208};
inline constexpr int kOffsetSpread = 208;
inline constexpr int kOffsetGuess = 544;

}  // namespace remora::format2
