#include "proto/codec/format2/distributions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace remora::format2 {
namespace {

// Student's t with three degrees of freedom, whose density is the square of 1 / (1 + x^2 / width).
// Sums are of whole numbers or exact, so no compiler's choice of instructions changes the result.
Distribution MakeDistribution(int spread_index, int quarters) {
  const double width = std::ldexp(3, spread_index + 2 * kLeastSpread / kSpreadPerDoubling);
  std::array<double, kSymbols> nearness{};
  std::array<int64_t, kSymbols> weights{};
  for (int symbol = 0; symbol < kSymbols; ++symbol) {
    const int size_class = (symbol + 1) / 2;
    const int sizes = 1 << LowBits(size_class);
    const double middle = LeastSize(size_class) + (sizes - 1) / 2.0;
    const double x = (symbol % 2 == 1 ? middle : -middle) - quarters / 4.0;
    nearness[symbol] = width / (width + x * x);
    weights[symbol] = static_cast<int64_t>(nearness[symbol] * nearness[symbol] * sizes * (1 << 24));
  }

  constexpr int kTotal = 1 << kFrequencyBits;
  const int64_t sum = std::accumulate(weights.begin(), weights.end(), int64_t{0});
  Distribution result{};
  result.starts[kSymbols] = kTotal;
  int surprise_sum = 0;
  for (int symbol = kSymbols - 1; symbol > 0; --symbol) {
    const auto frequency = static_cast<int>(1 + weights[symbol] * (kTotal - kSymbols) / sum);
    result.starts[symbol] = result.starts[symbol + 1] - frequency;
    // The slope of the density's logarithm against that of its width.
    const int surprise = 48 - static_cast<int>(64 * nearness[symbol]);
    result.surprises[symbol] = static_cast<int8_t>(surprise);
    surprise_sum += frequency * surprise;
  }
  // Symbol 0 takes the frequency that is left, and the surprise that balances the others.
  result.surprises[0] = static_cast<int8_t>(std::clamp(-surprise_sum / result.starts[1], -16, 0));

  int symbol = 0;
  for (size_t i = 0; i < result.index.size(); ++i) {
    while (result.starts[symbol + 1] <= i << Distribution::kIndexShift) ++symbol;
    result.index[i] = symbol;
  }
  return result;
}

Distributions MakeDistributions() {
  Distributions all{};
  for (int lean = -kMostLean; lean <= kMostLean; ++lean) {
    all.chances[lean + kMostLean] = std::lround((1 << kChanceBits) / (1 + std::exp2(-lean / 8.0)));
  }
  for (int i = 0; i < kSpreads; ++i) {
    for (int quarters = 0; quarters < kFractions; ++quarters) {
      all.residuals[i][quarters] = MakeDistribution(i, quarters);
    }
  }
  return all;
}

}  // namespace

const Distributions& Distributions::Get() {
  static const Distributions kAll = MakeDistributions();
  return kAll;
}

}  // namespace remora::format2
