// The reflection probes of a bake. They show the baked cells' light, so they come after those.
#pragma once

#include <map>
#include <vector>

#include "server/bake/plan.h"
#include "server/bake/store.h"

namespace remora {

class BakedProbes {
 public:
  void Add(ProbePtr probe) { probes_[probe->key] = std::move(probe); }

  // Traces the probes that the plan's surfaces need in `world`, which must be new. Those that are
  // missing go first, the coarsest of them first. False if `keep_going` ended it.
  absl::StatusOr<bool> Bake(const BakePlan& plan, const BakedBricks& bricks, World& world,
                            double tick_ms, const KeepGoing& keep_going);

  [[nodiscard]] std::vector<ProbePtr> All() const;

 private:
  [[nodiscard]] bool HasProbeNear(const Lattice& lattice, const Spot& spot, int level) const;
  absl::StatusOr<bool> BakeSpots(std::span<const Spot> spots, World& world, double tick_ms,
                                 const KeepGoing& keep_going);

  std::map<Key, ProbePtr> probes_;
};

}  // namespace remora
