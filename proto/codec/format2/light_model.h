// Format 2's confidence and light. Each number is guessed from the cell's neighbours and its base
// cell, and coded with a spread that follows how good such guesses have been.
#pragma once

#include <algorithm>
#include <array>

#include "proto/codec/brick.h"
#include "proto/codec/format2/model_coder.h"

namespace remora::format2 {

// What a cell tells the cells after it.
struct LightTrace {
  Numbers values;
  Numbers changes;    // From its base cell, or zero.
  Numbers surprises;  // Zero for a number that was not coded.
};

// Lit cells at lower slots. There is no `second` without a `first`.
struct LightNeighbors {
  const LightTrace* first = nullptr;
  const LightTrace* second = nullptr;
  const LightTrace* corner = nullptr;  // Only if it makes a square with those two and the cell.
  const LightTrace* last = nullptr;    // Stands in where there is no `first`.
};

// Follows the lit cells of a brick, by ascending slot.
class LightModel {
 public:
  explicit LightModel(int facing) : outwards_(facing >= kRemoraAir ? 0 : 1 - facing % 2 * 2) {}

  // The luminance is that along the facing, which unlike q0 does not jump with the slope.
  [[nodiscard]] Numbers NumbersOf(const QuantizedCell& cell) const {
    const QuantizedLight& q = cell.light;
    return {static_cast<int>(cell.flags & kRemoraConfidenceMask),
            q[1],
            q[2],
            q[3],
            q[0] + Lift(q[3]),
            q[4],
            q[5]};
  }

  // Sets the light and the confidence of `cell`, whose walls are known. `old` is its base cell, if
  // that is lit.
  template <typename Coder>
  void Code(Coder& coder, const QuantizedCell& given, const QuantizedCell* old,
            const LightNeighbors& neighbors, QuantizedCell& cell, LightTrace& trace) {
    const LightTrace alone{old != nullptr ? NumbersOf(*old) : kBlindGuess, {}, {}};
    const LightTrace* a = neighbors.first != nullptr ? neighbors.first : neighbors.last;
    const bool is_blind = a == nullptr && old == nullptr;
    if (a == nullptr) a = &alone;
    const int kind = old != nullptr ? 1 : 0;
    const SpreadPriors& priors = kSpreadPriors[kind];
    const int lone = (neighbors.first == nullptr ? 1 : 0) + (neighbors.second == nullptr ? 1 : 0);
    Cell state{.given = Coder::kEncodes ? NumbersOf(given) : Numbers(),
               .like = old != nullptr ? alone.values : a->values,
               .a = *a,
               .b = neighbors.second != nullptr ? *neighbors.second : *a,
               .corner = neighbors.corner,
               .kind = kind,
               .is_blind = is_blind,
               .rate = priors.last_rate + 2 * priors.first_rate / (2 + learnt_[kind].cells),
               .widening = priors.by_lone * lone + (cell.walls[0] != 0 ? priors.by_walls : 0),
               .trace = trace};

    const Numbers& values = trace.values;
    CodeGroup<kConfidence>(coder, state, old != nullptr ? kConfidenceKept : kConfidenceAsBeside,
                           !is_blind, state.like[kConfidence] == kRemoraSettled,
                           state.like[kConfidence] == state.b.values[kConfidence]);
    state.step = StepShift(values[kConfidence], 0);
    const bool same_slopes = CodeGroup<kSlopeU, kSlopeV, kSlopeW>(
        coder, state, kSlopesKept, old != nullptr, cell.walls[0] != 0, state.step);
    CodeNumber<kLuminance>(coder, state);
    CodeGroup<kRedBlue, kGreen>(coder, state, kColorKept, old != nullptr, same_slopes,
                                trace.surprises[kLuminance] < 0, state.step);
    learnt_[kind].cells += is_blind ? 0 : 1;

    cell.flags = values[kConfidence];
    const auto narrow = [&](int i) { return static_cast<int16_t>(values[i]); };
    cell.light = {static_cast<int16_t>(values[kLuminance] - Lift(values[kSlopeW])),
                  narrow(kSlopeU),
                  narrow(kSlopeV),
                  narrow(kSlopeW),
                  narrow(kRedBlue),
                  narrow(kGreen)};
    for (int i = 0; i < kNumbers; ++i) trace.changes[i] = kind * (values[i] - state.like[i]);
  }

 private:
  // A guess counts as wrong by this many quarters at most, so that one edge does not decide between
  // the guesses. It is part of the format.
  static constexpr int kMostError = 256;

  // The cell that is being coded.
  struct Cell {
    Numbers given;
    const Numbers& like;  // The base cell's numbers, or else those of `a`.
    const LightTrace& a;
    const LightTrace& b;
    const LightTrace* corner;
    int kind;  // 1 if it has a base cell.
    bool is_blind;
    int rate;
    int widening;
    LightTrace& trace;
    int step = 0;  // As StepShift gives it.
    int surprises = 0;
  };

  // For a cell that has a base cell: that plus half of the neighbours' change, plus none of it and
  // plus all of it, and the neighbours alone.
  using Guesses = std::array<int, 4>;

  struct Learnt {
    Numbers spreads{};  // In 64ths.
    int cells = 0;
  };

  // If it `asks`, codes whether these numbers are all as in `like`. Otherwise, or if not, codes
  // each.
  template <Number... kGroup, typename Coder, typename... Clues>
  bool CodeGroup(Coder& coder, Cell& cell, Question question, bool asks, Clues... clues) {
    const auto same = [&](int i) {
      const int shift = i >= kLuminance ? cell.step : 0;
      return static_cast<int16_t>((cell.like[i] + (1 << shift >> 1)) & -(1 << shift));
    };
    const bool is_same =
        asks && coder.Answer(question, ((cell.given[kGroup] == same(kGroup)) && ...),
                             was_same_[question], clues...);
    if (asks) was_same_[question] = is_same;
    if (is_same) {
      ((cell.trace.values[kGroup] = same(kGroup), cell.trace.surprises[kGroup] = 0), ...);
    } else {
      (CodeNumber<kGroup>(coder, cell), ...);
    }
    return is_same;
  }

  template <Number kNumber, typename Coder>
  void CodeNumber(Coder& coder, Cell& cell) {
    // Guesses are in quarters.
    const int pair = cell.a.values[kNumber] + cell.b.values[kNumber];
    int around = 2 * pair;
    if (kNumber == kLuminance && cell.corner != nullptr) {
      // Half of the way to the plane through the three: all of it would amplify the noise.
      around += pair - 2 * cell.corner->values[kNumber];
    }
    const int before = 4 * cell.like[kNumber];
    const int trend = cell.a.changes[kNumber] + cell.b.changes[kNumber];
    const Guesses guesses = {before + trend, before, before + 2 * trend, around};
    const int guess = cell.kind == 1 ? Best(guesses, errors_[kNumber]) : around;

    const int shift = kNumber >= kLuminance ? cell.step : 0;
    const int lift = kNumber == kLuminance ? Lift(cell.trace.values[kSlopeW]) : 0;
    const int bounded = std::clamp(guess - 4 * lift, 4 * INT16_MIN, 4 * INT16_MAX);
    const CodedNumber coded = coder.Number(
        (cell.given[kNumber] - lift) >> shift, (bounded + (1 << shift >> 1)) >> shift,
        cell.is_blind ? kBlindSpread[kNumber] - kSpreadPerDoubling * shift : Spread(kNumber, cell));
    const int value = kNumber == kConfidence
                          ? coded.value & static_cast<int>(kRemoraConfidenceMask)
                          : static_cast<int16_t>(coded.value * (1 << shift)) + lift;

    const int surprise = cell.is_blind ? 0 : coded.surprise;
    cell.trace.values[kNumber] = value;
    cell.trace.surprises[kNumber] = surprise;
    cell.surprises += surprise;
    learnt_[cell.kind].spreads[kNumber] += cell.rate * surprise;
    if (cell.kind == 0) return;
    for (size_t k = 0; k < guesses.size(); ++k) {
      errors_[kNumber][k] += std::min(std::abs(4 * value - guesses[k]), kMostError);
    }
  }

  [[nodiscard]] int Spread(Number i, const Cell& cell) const {
    const SpreadPriors& priors = kSpreadPriors[cell.kind];
    const int learnt = learnt_[cell.kind].spreads[i] + priors.by_cell[i] * cell.surprises +
                       priors.by_neighbors * (cell.a.surprises[i] + cell.b.surprises[i]);
    return priors.first[i] + cell.widening + priors.by_step[i] * cell.step + (learnt >> 6);
  }

  // The first of those that have been the least wrong.
  static int Best(const Guesses& guesses, const Guesses& errors) {
    int least = errors[0] * 4;
    for (int k = 1; k < 4; ++k) least = std::min(least, errors[k] * 4 + k);
    return guesses[least & 3];
  }

  // 64 log2(1 + slope / 8), rounded, for the slope that leads out of the surface.
  [[nodiscard]] int Lift(int slope_w) const {
    static constexpr std::array<int, 17> kLifts = {-64, -43, -27, -12, 0,  11, 21, 29, 37,
                                                   45,  52,  58,  64,  70, 75, 80, 85};
    return kLifts[std::clamp(outwards_ * slope_w, -4, 12) + 4];
  }

  int outwards_;
  std::array<Learnt, 2> learnt_{};
  std::array<Guesses, kNumbers> errors_{};
  std::array<bool, kQuestions> was_same_{};  // The last answer.
};

}  // namespace remora::format2
