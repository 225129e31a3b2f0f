// What the checks of one comparison have found out about each cell.
//
// A cell has only a few checks, so it pools them with its neighbours. The pools are its parents:
// the parts of coarser cells that reach it, which no wall runs through.
#pragma once

#include "kernels/cache/cache.h"

namespace remora {

// A coarser pool's mean counts as this many checks of a finer one's. Smaller makes the estimate
// noisy; larger spreads a local change over the whole of the coarsest pool.
inline constexpr float kChecksFromAbove = 32;

// Air pools no wider than about a room. Wider cells hold more rooms than their walls can part, and
// would pass a change on to all of them; narrower leaves more cells to pay for checks alone.
inline constexpr float kWidestAirPoolM = 4;

struct CheckPools {
  CellCheck* checks = nullptr;

  // Finds a cell's pools.
  REMORA_FN void Link(const CellTable& cells, const CellPoint* points, uint32_t record) const {
    CellCheck& check = checks[record];
    check.is_linked = true;
    const uvec2 key = SplitKey(cells.state[record].key);
    const int facing = RemoraKeyFacing(key);
    const CellPoint point = points[record * kPointsPerCell];
    const vec3 position = CellBox(cells.grid, JoinKey(key)).ToMetres(point.position());
    const vec3 normal = facing == kRemoraAir ? vec3(0) : point.normal();
    int found = 0;
    for (int up = 1; up <= kPoolLevels && RemoraKeyLevel(key) + up < kRemoraLevels; ++up) {
      const int level = RemoraKeyLevel(key) + up;
      if (facing == kRemoraAir && cells.grid.SizeOf(level) > kWidestAirPoolM) break;
      const Key above = JoinKey(RemoraKey(RemoraKeyCell(key) >> up, level, facing));
      const uint32_t pool = cells.FindPart(above, position, normal).record;
      if (pool != kNone && cells.state[pool].points > 0) check.pools[found++] = pool + 1;
    }
  }

  // The coarsest pool, which may be the cell itself.
  [[nodiscard]] REMORA_FN CellCheck& Top(uint32_t record) const {
    uint32_t top = record;
    for (const uint32_t pool : checks[record].pools) top = pool != 0 ? pool - 1 : top;
    return checks[top];
  }

  REMORA_FN void Add(uint32_t record, const CheckSums& sums) const {
    const auto add = [&](CheckSums& to) {
      if (sums.drift_turnover != vec4(0)) AtomicAdd(to.drift_turnover, sums.drift_turnover);
      AtomicAdd(to.light_count_balance, sums.light_count_balance);
    };
    add(checks[record].sums);
    for (const uint32_t pool : checks[record].pools) {
      if (pool != 0) add(checks[pool - 1].sums);
    }
  }

  // The mean of a check at the cell, with a count of 1, or all zero if its pools have none. Each
  // pool corrects the mean of the one above as far as its own checks go.
  [[nodiscard]] REMORA_FN CheckSums Mean(uint32_t record) const {
    CheckSums mean{};
    for (int i = kPoolLevels - 1; i >= -1; --i) {
      const uint32_t pool = i < 0 ? record + 1 : checks[record].pools[i];
      if (pool == 0) continue;
      const CheckSums& own = checks[pool - 1].sums;
      const float count = fmaxf(own.count() + kChecksFromAbove * mean.count(), 1);
      mean = {(own.drift_turnover + kChecksFromAbove * mean.drift_turnover) / count,
              (own.light_count_balance + kChecksFromAbove * mean.light_count_balance) / count};
    }
    return mean;
  }

  // The turnover in lux that comes by the first `bounces` of the spread, if that is more than the
  // cell's checks found.
  [[nodiscard]] REMORA_FN float Turnover(uint32_t record, const CheckSums& mean,
                                         uint32_t bounces) const {
    const CellCheck& top = Top(record);
    if (bounces == 0 || top.seers == 0) return mean.drift_turnover.w;
    return fmaxf(mean.drift_turnover.w, top.bounced[bounces - 1] / static_cast<float>(top.seers));
  }
};

}  // namespace remora
