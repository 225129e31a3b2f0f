// The shaders' filter, for cells that live in host memory.
#pragma once

#include <bit>
#include <utility>

#include "shaders/tint.h"

namespace remora {

// `Find` maps a Key to its RemoraCell, or to RemoraNoCell().
template <typename Find>
class Filter {
 public:
  Filter(const Lattice& lattice, Find find) : lattice_(lattice), find_(std::move(find)) {}

#include "shaders/remora_filter.glsl"

  // What remora.glsl would read. A zero `geometric_normal` reads air cells alone.
  RemoraLight Sample(dvec3 world_m, vec3 geometric_normal, vec3 shading_normal, float footprint_m) {
    const float cells_per_m = lattice_.cells_per_m();
    return RemoraFilter(lattice_.Locate(world_m), geometric_normal, shading_normal,
                        RemoraLod(footprint_m, cells_per_m), cells_per_m);
  }

 private:
  // NOLINTNEXTLINE(readability-identifier-naming): GLSL's own name.
  static int findLSB(uint bits) { return std::countr_zero(bits); }
  RemoraCell RemoraFind(uvec2 key) { return find_(JoinKey(key)); }

  Lattice lattice_;
  Find find_;
};

}  // namespace remora
