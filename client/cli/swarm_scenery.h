// What simulated players see: the scene's surfaces as they stood when the swarm began.
#pragma once

#include "absl/status/statusor.h"
#include "client/cli/swarm_bvh.h"
#include "remora/client.h"

namespace remora::cli {

struct Scenery {
  dvec3 origin_m{0};
  // From `origin_m`. Glass and cut-outs are left out, since what lies behind them is seen too.
  TriangleBvh surfaces;
  double vertical_fov_rad = 0;  // Of the scene's first camera.
};

// Waits up to `timeout_s` for the client's scene, and then downloads its meshes.
absl::StatusOr<Scenery> FetchScenery(const Client& client, double timeout_s);

}  // namespace remora::cli
