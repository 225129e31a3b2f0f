// What can be reached from a point, by any number of straight lines through the air.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "server/bake/sites.h"
#include "server/world/world.h"

namespace remora {

struct Reach {
  std::vector<Site> surface;  // Each on the side that can be reached.
  std::vector<Site> air;      // One in each of the finest air cells.
};

// `fronts` is what SurfaceSites gave. A gap much narrower than an air cell may count as shut.
absl::StatusOr<Reach> FindReach(World& world, const std::vector<Site>& fronts, dvec3 from_m,
                                const KeepGoing& keep_going);

}  // namespace remora
