// What a bake asks for, divided into parts that each fit the table.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/codec/brick.h"
#include "server/bake/sites.h"
#include "server/world/world.h"

namespace remora {

// The bricks from `first` to `last`, both included.
struct BrickRange {
  BrickId first = 0;
  BrickId last = 0;

  [[nodiscard]] bool Contains(BrickId id) const { return id >= first && id <= last; }
};

// The coarsest levels come first, so a bake that ends early has some light everywhere. Within a
// level, a part is a run of bricks in Morton order, and so a compact piece of the scene.
class BakePlan {
 public:
  struct Part {
    size_t begin = 0;  // Into the list of sites.
    size_t end = 0;
    BrickRange bricks;
    double share = 0;  // Of the time. The shares add up to 1.
  };

  // CANCELLED if `keep_going` says no.
  static absl::StatusOr<BakePlan> Make(const Scene& scene, World& world,
                                       std::optional<dvec3> from_m, const KeepGoing& keep_going);

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] Interest InterestOf(const Part& part) const;
  // The sites on surfaces for the cells of a level, with neighbours together.
  [[nodiscard]] std::vector<Spot> SurfaceSpots(int level) const;

  struct Work {
    double sites = 0;
    size_t parts = 0;
  };
  struct WorkLeft {
    int level = 0;
    Work in_level;
    Work in_finer;
  };
  // What this part and those after it hold on its level, and on the next finer one.
  [[nodiscard]] WorkLeft WorkFrom(size_t part) const;

 private:
  struct Entry {
    BrickId block;  // The first of the bricks at its place and level.
    Site site;
  };

  void Add(const std::vector<Site>& sites, int level, bool backs_too);
  void Divide(size_t sites_per_part);

  Lattice lattice_;
  std::vector<Entry> entries_;  // By descending block.
  std::vector<Part> parts_;
};

}  // namespace remora
