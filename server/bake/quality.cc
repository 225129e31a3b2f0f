#include "server/bake/quality.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace remora {
namespace {

using Histogram = std::array<double, kRemoraSettled + 1>;  // Cells by their confidence.

// Confidence c stands for errors from 2^-c down to half of that, and the last before settling down
// to the target. They are taken to be spread evenly over that range, on a logarithmic scale.
double ErrorAt(const Histogram& cells, double quantile, float target_error) {
  double worse = (1 - quantile) * std::reduce(cells.begin(), cells.end());
  uint32_t confidence = 0;
  for (; confidence < kRemoraSettled && worse >= cells[confidence]; ++confidence) {
    worse -= cells[confidence];
  }
  if (confidence == kRemoraSettled) return std::min(target_error, WorldOptions().settled_error);
  if (confidence == SettledConfidence(target_error)) return target_error;
  const double high = std::ldexp(1, -static_cast<int>(confidence));
  const double low = confidence + 1 == kRemoraSettled
                         ? std::min(target_error, WorldOptions().settled_error)
                         : high / 2;
  return high * std::pow(low / high, worse / cells[confidence]);
}

}  // namespace

BakeQuality JudgeQuality(const BakedBricks& bricks, float finest_cell_size_m, float target_error) {
  const int level = BrickLevel(bricks.begin()->first);
  std::array<Histogram, 3> kinds{};  // Lit surfaces, lit air, and what is black.
  for (const auto& [id, brick] : bricks) {
    if (BrickLevel(id) != level) break;
    if (IsTintBrick(id)) continue;
    const int lit_kind = BrickFacing(id) == kRemoraAir ? 1 : 0;
    for (const QuantizedCell& cell : brick.cells) {
      ++kinds[cell.light[0] != 0 ? lit_kind : 2][cell.flags & kRemoraConfidenceMask];
    }
  }
  const Histogram& cells = *std::find_if(kinds.begin(), kinds.end() - 1,
                                         [](const Histogram& kind) { return kind != Histogram{}; });
  return {std::ldexp(finest_cell_size_m, level), ErrorAt(cells, 0.5, target_error),
          ErrorAt(cells, 0.9, target_error)};
}

}  // namespace remora
