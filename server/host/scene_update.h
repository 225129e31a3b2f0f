// A change to a world's scene, on its way to the tick thread.
#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "server/host/scene_snapshot.h"

namespace remora {

// An edit or an upload. Both functions run on a thread of the world's, and must not block.
struct SceneUpdate {
  // Changes the scene, or fails and leaves it as it was. It may run more than once.
  std::function<absl::Status(SceneSnapshot&)> apply;
  // Runs once: with the first revision that has the change, or with why there is none.
  std::function<void(const absl::StatusOr<uint64_t>& revision)> done;
  // It is first tried off the tick, and the world prepares the meshes that it brings there.
  bool brings_content = false;
};

}  // namespace remora
