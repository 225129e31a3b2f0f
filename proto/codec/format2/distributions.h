// The probabilities that format 2 codes with. All come from two curves: a logistic one for a
// yes or no, and Student's t for the amount by which a guess is off.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>

namespace remora::format2 {

inline constexpr int kChanceBits = 12;
inline constexpr int kFrequencyBits = 15;

// A lean is the logarithm of the odds of a yes, in eighths of a doubling.
inline constexpr int kMostLean = 80;

// A spread is the logarithm of a residual's usual size, in 32nds of a doubling. Each half of a
// doubling has a distribution, from a 16th of a step upwards.
inline constexpr int kSpreadPerDoubling = 32;
inline constexpr int kLeastSpread = -4 * kSpreadPerDoubling;
inline constexpr int kMostSpread = 9 * kSpreadPerDoubling;
inline constexpr int kSpreadPerDistribution = kSpreadPerDoubling / 2;
inline constexpr int kSpreads = (kMostSpread - kLeastSpread) / kSpreadPerDistribution + 1;

// A guess lies 0, 1 or 2 quarters of a step above the whole number that it is rounded to.
inline constexpr int kFractions = 3;

// Residuals fall into classes by their size: 0 to 3 have one each, and then each doubling has two.
// The symbols are class 0, and then each other class as positive and as negative.
inline constexpr int kSymbols = 63;

inline int SizeClass(uint32_t size) {
  const int low_bits = static_cast<int>(std::bit_width(size | 2)) - 2;
  return 2 * low_bits + static_cast<int>(size >> low_bits);
}
// The bits that tell the sizes of a class apart, and the least of those sizes.
inline int LowBits(int size_class) { return size_class < 4 ? 0 : size_class / 2 - 1; }
inline int LeastSize(int size_class) {
  return (size_class - 2 * LowBits(size_class)) << LowBits(size_class);
}

struct Distribution {
  static constexpr int kIndexShift = kFrequencyBits - 8;

  [[nodiscard]] int SymbolAt(uint32_t value) const {
    int symbol = index[value >> kIndexShift];
    while (starts[symbol + 1] <= value) ++symbol;
    return symbol;
  }

  std::array<uint16_t, kSymbols + 1> starts;  // The sums of the frequencies before each symbol.
  // Positive for a symbol that calls for a wider spread, and zero on average. In 16ths.
  std::array<int8_t, kSymbols> surprises;
  std::array<uint8_t, 256> index;  // Where SymbolAt starts to search.
};

struct Distributions {
  static const Distributions& Get();

  std::array<uint16_t, 2 * kMostLean + 1> chances;  // From -kMostLean.
  std::array<std::array<Distribution, kFractions>, kSpreads> residuals;
};

}  // namespace remora::format2
