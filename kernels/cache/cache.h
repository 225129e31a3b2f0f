// The server's cells, as stages see them. The table maps a key to a slot, and a slot owns a record:
// an index into the arrays below. Records are handed out in order, so memory is touched only as far
// as it is used.
#pragma once

#include "kernels/cache/grid.h"
#include "kernels/cache/records.h"
#include "kernels/cache/table.h"
#include "kernels/cache/tint.h"

namespace remora {

// The part of a cell that reaches a point.
struct Part {
  Key key;          // Zero if there is none.
  uint32_t record;  // kNone if that key has yet to be inserted.
};

// Which cells there are, and what a look-up or a scan needs of each.
struct CellTable {
  Grid grid;
  TableView table;
  uint32_t* record_of_slot = nullptr;
  uint32_t* records = nullptr;  // How many are in use.
  CellState* state = nullptr;
  CellBounce* bounce = nullptr;

  [[nodiscard]] REMORA_FN uint32_t Find(Key key) const {
    const uint32_t slot = table.Find(key);
    return slot == kNone ? kNone : record_of_slot[slot];
  }

  // Follows the parts of `key` to the first that reaches the point, or whose walls aren't known
  // yet. `pass` sees the records before it.
  template <typename Pass>
  [[nodiscard]] REMORA_FN Part FindPart(Key key, vec3 position, vec3 normal, Pass pass) const {
    while (key != 0) {
      const uint32_t record = Find(key);
      if (record == kNone) return {key, kNone};
      const CellBounce& cell = bounce[record];
      if (!cell.has_walls ||
          RemoraReach(cell.walls, CellBox(grid, key).ToLocal(position), normal) > 0) {
        return {key, record};
      }
      pass(record);
      key = cell.has_next_part ? NextPart(key) : 0;
    }
    return {0, kNone};
  }

  [[nodiscard]] REMORA_FN Part FindPart(Key key, vec3 position, vec3 normal) const {
    return FindPart(key, position, normal, [](uint32_t) {});
  }
};

// Where the surveys found each cell's surface.
struct CellSurfaces {
  CellPoint* points = nullptr;  // kPointsPerCell a record.
  CellPoint* middle = nullptr;  // Their mean.

  REMORA_FN void FindMiddle(uint32_t record, uint32_t count) const {
    vec3 position(0);
    vec3 normal(0, 0, 1e-6f);
    for (uint32_t i = 0; i < count; ++i) {
      position += points[record * kPointsPerCell + i].position() / static_cast<float>(count);
      normal += points[record * kPointsPerCell + i].normal();
    }
    middle[record] = {position, normalize(normal)};
  }

  // Not a unit vector where the surface curves. Zero in the air.
  [[nodiscard]] REMORA_FN vec3 MeanNormal(uint32_t record, const CellState& state) const {
    vec3 sum(0);
    if (RemoraKeyFacing(SplitKey(state.key)) == kRemoraAir) return sum;
    for (uint32_t i = 0; i < state.points; ++i) sum += points[record * kPointsPerCell + i].normal();
    return sum / fmaxf(state.points, 1);
  }
};

// Each cell's light, from raw sums to what clients hold.
struct CellLight {
  float* at_points = nullptr;  // Sums of luminance over the history. In the air, TintSums.
  Tally* fresh = nullptr;      // This tick's paths.
  Tally* history = nullptr;    // The paths since its light last changed.
  Estimate* row = nullptr;     // Those, shared with the neighbours along one axis.
  Estimate* shown = nullptr;   // The best that is known.
  Estimate* prior = nullptr;   // What was shown before that change.
  PathCounts* counts = nullptr;
  RemoraCell* published = nullptr;
  CellTint* tints = nullptr;            // Only air cells have one.
  uint32_t* foci_tried = nullptr;       // The number of the newest focus that it has tried.
  SubmittedTally* submitted = nullptr;  // Null until a client submits a sample.
  CellPast* past = nullptr;             // These two are null until the first edit.
  CellCheck* checks = nullptr;
};

// A key that is not in the table yet.
struct Request {
  Key key;
  uint32_t rank;
  uint32_t next;  // In the list of a full bucket.
};

}  // namespace remora
