// Finds the pixels of a simulated player's picture that lack their cells, and asks for them.
#pragma once

#include <vector>

#include "client/cli/swarm_scenery.h"
#include "client/stream/miss_rays.h"

namespace remora::cli {

// It does on the CPU what Mirror::GatherMisses does on a GPU, with the same pixels and test.
class MissFinder {
 public:
  // `scenery` must outlive it.
  explicit MissFinder(const Scenery& scenery) : scenery_(&scenery) {}

  // The rays to submit for one frame. None until the session knows its lattice.
  std::vector<RayRequest> Search(const Session& session, const ViewRequest& view);

 private:
  const Scenery* scenery_;
  uint32_t searches_ = 0;
  MissRays rays_;
};

}  // namespace remora::cli
