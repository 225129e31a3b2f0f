// Finds the pixels of a simulated player's picture that lack their cells, and asks for them.
#pragma once

#include <chrono>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "client/cli/swarm_scenery.h"
#include "client/stream/session.h"

namespace remora::cli {

// It does on the CPU what Mirror::GatherMisses does on a GPU, with the same grid of pixels, the
// same test for a miss, and the same rays. client/mirror/miss_gatherer.cc has the reasons.
class MissFinder {
 public:
  // `scenery` must outlive it.
  explicit MissFinder(const Scenery& scenery) : scenery_(&scenery) {}

  // The rays to submit for one frame. None until the session knows its lattice.
  std::vector<RayRequest> Search(const Session& session, const ViewRequest& view);

 private:
  const Scenery* scenery_;
  uint32_t searches_ = 0;
  absl::flat_hash_set<Key> asked_;  // Cells whose rays are under way.
  std::chrono::steady_clock::time_point asked_since_;
};

}  // namespace remora::cli
