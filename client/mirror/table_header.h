// The start of a client's table, in either kind of mirror.
#pragma once

#include <array>
#include <span>

#include "remora/types.h"
#include "shaders/maths.h"

namespace remora {

// The shaders' RemoraHeader.
struct TableHeader {
  ivec3 origin_cell{0};
  uint32_t slots = 0;
  vec3 offset_m{0};
  float cells_per_m = 1;
  uint32_t view_count = 0;
  std::array<uint32_t, 23> reserved{};
  std::array<vec4, REMORA_MAX_VIEWS> views{};

  bool operator==(const TableHeader&) const = default;
};
static_assert(sizeof(TableHeader) == 256);

// What a table needs to know of a view.
struct MirrorEye {
  dvec3 position_m{0};
  float resolution_scale = 1;
};

inline TableHeader MakeTableHeader(uint32_t slots, const Lattice& lattice, dvec3 origin_m,
                                   std::span<const MirrorEye> eyes) {
  const RemoraPlace origin = lattice.Locate(origin_m);
  TableHeader header{.origin_cell = origin.cell,
                     .slots = slots,
                     .offset_m = origin.fraction * lattice.cell_size_m,
                     .cells_per_m = lattice.cells_per_m()};
  for (const MirrorEye& eye : eyes) {
    header.views[header.view_count++] = vec4(vec3(eye.position_m - origin_m), eye.resolution_scale);
  }
  return header;
}

inline bool Withdraws(const KeyedCell& change) {
  return (RemoraFlags(change.cell) & kRemoraPresent) == 0;
}

}  // namespace remora
