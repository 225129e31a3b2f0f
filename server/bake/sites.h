// The places that a bake asks for light at: about one for each cell.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "server/scene/scene.h"
#include "shaders/maths.h"

namespace remora {

// Asked now and then during long work, which ends early once it says no.
using KeepGoing = std::function<bool()>;

// A bake of more is refused. It takes about 150 bytes of memory for each.
inline constexpr double kMaxBakedCells = 1 << 28;
// So is one of more triangles, each instance counted. Planning visits them all, so with a higher
// limit it would take minutes to find that the cells don't fit.
inline constexpr uint64_t kMaxBakedTriangles = 2'000'000'000;

struct Site {
  vec3 position_m;  // From the lattice's origin.
  vec3 normal;      // Zero in the air.
};

inline float CellSizeM(const Lattice& lattice, int level) {
  return lattice.cell_size_m * static_cast<float>(1 << level);
}

inline ivec3 CellAt(const Lattice& lattice, vec3 position_m, int level) {
  return floor(position_m / CellSizeM(lattice, level));
}

// The key of the air cell at a position, which also serves to name that box. Zero off the lattice.
inline Key AirKeyAt(const Lattice& lattice, vec3 position_m, int level) {
  return JoinKey(RemoraKey(CellAt(lattice, position_m, level), level, kRemoraAir));
}

inline int FinestAirLevel(const Lattice& lattice) {
  return static_cast<int>(RemoraAirLod(0, lattice.cells_per_m()));
}

// About how many cells a bake has, or the error of a limit above.
absl::StatusOr<double> CountBakedCells(const Scene& scene, const Lattice& lattice);

// A site on the front of each layer of surface in each finest cell.
absl::StatusOr<std::vector<Site>> SurfaceSites(const Scene& scene, const Lattice& lattice,
                                               const KeepGoing& keep_going);

// Keeps one site for each layer of surface, or each eighth of the air, in a cell of `level`.
std::vector<Site> ThinSites(const std::vector<Site>& sites, const Lattice& lattice, int level);

// The air cells of `level` that lie within six cells of a surface, and within a person's height of
// the box around all surfaces. Further out, look-ups fall back on coarser cells.
absl::flat_hash_set<Key> AirCells(const std::vector<Site>& surface, const Lattice& lattice,
                                  int level);

// Sites for those cells: one in the middle, or eight where a surface may divide the cell.
std::vector<Site> AirSites(const std::vector<Site>& surface, const Lattice& lattice, int level);

}  // namespace remora
