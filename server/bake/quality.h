// How far a bake has come, by its cells' own estimates of their noise.
#pragma once

#include "server/bake/store.h"

namespace remora {

// Of the finest level that has cells. It knows nothing of the detail that their size hides.
struct BakeQuality {
  float cell_size_m = 0;
  // Relative standard errors of the lit surface cells. Others count only if there are none.
  double median_error = 0;
  double p90_error = 0;
};

// Requires a brick. A cell that has met `target_error` counts as having that error.
BakeQuality JudgeQuality(const BakedBricks& bricks, float finest_cell_size_m, float target_error);

}  // namespace remora
