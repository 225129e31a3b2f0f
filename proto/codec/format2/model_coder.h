// Codes answers and numbers with a range coder, by the priors and by what the brick has shown.
#pragma once

#include <algorithm>
#include <array>

#include "proto/codec/format2/priors.h"
#include "proto/codec/format2/range_coder.h"

namespace remora::format2 {

struct CodedNumber {
  int value;
  int surprise;
};

// As with its RangeEncoder or RangeDecoder, a decoder ignores the values that it is given.
template <typename RangeCoder>
class ModelCoder : public RangeCoder {
 public:
  using RangeCoder::RangeCoder;

  // A clue is a truth or a small count.
  template <typename... Clues>
  bool Answer(Question question, bool yes, Clues... clues) {
    static_assert(sizeof...(clues) <= kMostClues);
    int lean = kLeans[question][0] + (learnt_[question] >> kChanceBits);
    [[maybe_unused]] int i = 0;
    ((lean += kLeans[question][++i] * static_cast<int>(clues)), ...);
    const int chance = tables_.chances[std::clamp(lean, -kMostLean, kMostLean) + kMostLean];
    yes = this->Bit(chance, yes);
    learnt_[question] += kLeanRate * ((yes ? 1 << kChanceBits : 0) - chance);
    return yes;
  }

  // `guess` is in quarters. The value must lie within 65,535 of it.
  CodedNumber Number(int value, int guess, int spread) {
    // The guess is rounded, and the residual counts towards the side on which the guess lay.
    const int whole = (guess + 1) >> 2;
    const int sign = guess < 4 * whole ? -1 : 1;
    const int index = std::clamp(spread, kLeastSpread, kMostSpread) - kLeastSpread;
    const Distribution& distribution =
        tables_.residuals[index / kSpreadPerDistribution][sign * (guess - 4 * whole)];

    const int residual = sign * (value - whole);
    const int symbol =
        this->Symbol(distribution, 2 * SizeClass(std::abs(residual)) - (residual > 0 ? 1 : 0));
    const int size_class = (symbol + 1) / 2;
    int size = size_class;
    if (const int bits = LowBits(size_class); bits > 0) {
      size = LeastSize(size_class);
      size += static_cast<int>(this->Uniform(1 << bits, std::abs(residual) - size));
    }
    return {whole + sign * (symbol % 2 == 1 ? size : -size), distribution.surprises[symbol]};
  }

 private:
  const Distributions& tables_ = Distributions::Get();
  std::array<int, kQuestions> learnt_{};  // Leans, in units of 2^-kChanceBits.
};

}  // namespace remora::format2
