#include "server/bake/sites.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_format.h"
#include "server/scene/hierarchy.h"

namespace remora {
namespace {

// How far air is baked from a surface, in air cells, and beyond the scene's bounds. Less leaves
// moving things to coarser air; more fills the file with air where nothing goes.
constexpr int kAirMarginCells = 6;
constexpr float kHeadroomM = 2;
// The spacing of a triangle's samples, in cells. Wider misses cells that it only clips; closer
// makes planning slower.
constexpr double kSampleSpacingCells = 0.6;
// The width of the cube of sites in an air cell that holds a surface, in cells. Narrower misses the
// air on one side of a wall; wider asks for the neighbours' air.
constexpr float kSplitAirCells = 0.7f;
// How many triangles of a scene that is too large are visited, to say how large. With more the
// refusal takes seconds, and with fewer it more often gives only a lower bound.
constexpr uint64_t kTrianglesToSizeUp = 1 << 24;

using Corners = std::array<dvec3, 3>;

// Lets the first site of each layer through. Surfaces that face the same way in one cell, such as
// the floors of two storeys in a coarse one, may have different light and each need asking for.
class Sieve {
 public:
  Sieve(const Lattice& lattice, int level) : level_(level), size_m_(CellSizeM(lattice, level)) {}

  void Add(const Site& site) {
    const vec3 cells = site.position_m / size_m_;
    const vec3 within = fract(cells) - 0.5f;
    const bool in_air = site.normal == vec3(0);
    const std::pair<Key, int> layer(
        JoinKey(RemoraKey(floor(cells), level_, in_air ? kRemoraAir : RemoraFacing(site.normal))),
        in_air ? (within.x > 0) + 2 * (within.y > 0) + 4 * (within.z > 0)
               : static_cast<int>(4 * dot(within, site.normal) + 4));
    if (layer.first == 0 || layer == std::exchange(last_, layer)) return;
    if (seen_.insert(layer.first * 0x9e3779b97f4a7c15 + layer.second).second)
      sites_.push_back(site);
  }

  std::vector<Site> Take() { return std::move(sites_); }

 private:
  int level_;
  float size_m_;
  std::pair<Key, int> last_;
  absl::flat_hash_set<uint64_t> seen_;  // Hashed to half their size.
  std::vector<Site> sites_;
};

// Visits every triangle, from the lattice's origin and wound towards its front, until told not to.
template <typename Visit>
void ForEachTriangle(const Scene& scene, const Lattice& lattice, const Visit& visit) {
  for (const Instance& instance : scene.instances) {
    const bool mirrored = glm::determinant(instance.to_world) < 0;
    for (const Primitive& primitive : scene.meshes[instance.mesh]->primitives) {
      for (size_t i = 0; i < primitive.indices.size(); i += 3) {
        Corners corners;
        for (int k = 0; k < 3; ++k) {
          const glm::dvec4 local(primitive.positions[primitive.indices[i + k]], 1);
          corners[mirrored ? 2 - k : k] = dvec3(instance.to_world * local) - lattice.origin_m;
        }
        if (!visit(corners)) return;
      }
    }
  }
}

// Columns along the longest edge, so that a sliver costs its length and no more.
template <typename Visit>
bool SampleTriangle(Corners p, double spacing_m, const Visit& visit) {
  const auto edge = [&](int i) { return glm::distance(p[i], p[(i + 1) % 3]); };
  const int longest = edge(0) >= std::max(edge(1), edge(2)) ? 0 : (edge(1) >= edge(2) ? 1 : 2);
  std::rotate(p.begin(), p.begin() + longest, p.end());
  const dvec3 base = p[1] - p[0];
  const dvec3 across = cross(base, p[2] - p[0]);
  if (!(length(across) > 0)) return true;
  const vec3 normal = normalize(across);
  const double apex = dot(p[2] - p[0], base) / dot(base, base);
  const dvec3 rise = p[2] - (p[0] + apex * base);

  const double columns = std::ceil(length(base) / spacing_m);
  for (double column = 0.5; column < columns; ++column) {
    const double along = column / columns;
    const dvec3 height = rise * (along < apex ? along / apex : (1 - along) / (1 - apex));
    const double rows = std::ceil(length(height) / spacing_m);
    for (double row = 0.5; row < rows; ++row) {
      if (!visit(Site{p[0] + along * base + height * (row / rows), normal})) return false;
    }
  }
  return true;
}

absl::flat_hash_set<Key> OccupiedCells(const std::vector<Site>& surface, const Lattice& lattice,
                                       int level) {
  absl::flat_hash_set<Key> cells;
  for (const Site& site : surface) cells.insert(AirKeyAt(lattice, site.position_m, level));
  cells.erase(0);
  return cells;
}

}  // namespace

absl::StatusOr<double> CountBakedCells(const Scene& scene, const Lattice& lattice) {
  if (CountTriangles(scene) > kMaxBakedTriangles) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("the scene comes to %d triangles with all instances, and a bake holds %d",
                        CountTriangles(scene), kMaxBakedTriangles));
  }
  const double size_m = lattice.cell_size_m;
  double cells = 0;
  uint64_t visited = 0;
  ForEachTriangle(scene, lattice, [&](const Corners& p) {
    const double area = 0.5 * length(cross(p[1] - p[0], p[2] - p[0]));
    const double span = std::max(glm::distance(p[0], p[1]), glm::distance(p[0], p[2]));
    cells += std::max(2 * area / (size_m * size_m), span / size_m - 1);
    return ++visited < kTrianglesToSizeUp || cells <= kMaxBakedCells;
  });
  if (cells <= kMaxBakedCells) return cells;
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the scene has %s %.3g cells of %g m, and a bake holds %.3g; raise --cell-size, or check "
      "--unit-scale",
      visited < kTrianglesToSizeUp ? "about" : "over", cells, size_m, kMaxBakedCells));
}

absl::StatusOr<std::vector<Site>> SurfaceSites(const Scene& scene, const Lattice& lattice,
                                               const KeepGoing& keep_going) {
  if (const auto cells = CountBakedCells(scene, lattice); !cells.ok()) return cells.status();
  Sieve sieve(lattice, 0);
  uint32_t samples = 0;
  ForEachTriangle(scene, lattice, [&](const Corners& corners) {
    return SampleTriangle(corners, kSampleSpacingCells * lattice.cell_size_m,
                          [&](const Site& site) {
                            sieve.Add(site);
                            return ++samples % (1 << 18) != 0 || keep_going();
                          });
  });
  return sieve.Take();
}

std::vector<Site> ThinSites(const std::vector<Site>& sites, const Lattice& lattice, int level) {
  Sieve sieve(lattice, level);
  for (const Site& site : sites) sieve.Add(site);
  return sieve.Take();
}

absl::flat_hash_set<Key> AirCells(const std::vector<Site>& surface, const Lattice& lattice,
                                  int level) {
  if (surface.empty()) return {};
  vec3 low_m = surface[0].position_m;
  vec3 high_m = low_m;
  for (const Site& site : surface) {
    low_m = min(low_m, site.position_m);
    high_m = max(high_m, site.position_m);
  }
  const ivec3 low = CellAt(lattice, low_m - kHeadroomM, level);
  const ivec3 high = CellAt(lattice, high_m + kHeadroomM, level);

  absl::flat_hash_set<Key> cells = OccupiedCells(surface, lattice, level);
  for (int axis = 0; axis < 3; ++axis) {
    for (const Key key : std::vector<Key>(cells.begin(), cells.end())) {
      ivec3 cell = RemoraKeyCell(SplitKey(key));
      const int last = std::min(cell[axis] + kAirMarginCells, high[axis]);
      for (cell[axis] = std::max(cell[axis] - kAirMarginCells, low[axis]); cell[axis] <= last;
           ++cell[axis]) {
        cells.insert(JoinKey(RemoraKey(cell, level, kRemoraAir)));
      }
    }
    cells.erase(0);
  }
  return cells;
}

std::vector<Site> AirSites(const std::vector<Site>& surface, const Lattice& lattice, int level) {
  const absl::flat_hash_set<Key> occupied = OccupiedCells(surface, lattice, level);
  std::vector<Site> sites;
  for (const Key key : AirCells(surface, lattice, level)) {
    const vec3 center_m = lattice.Center(key) - lattice.origin_m;
    if (!occupied.contains(key)) sites.push_back({center_m, vec3(0)});
    for (int i = 0; i < 8 && occupied.contains(key); ++i) {
      const vec3 corner = vec3(ivec3(i, i >> 1, i >> 2) & 1) - 0.5f;
      sites.push_back({center_m + kSplitAirCells * CellSizeM(lattice, level) * corner, vec3(0)});
    }
  }
  return sites;
}

}  // namespace remora
