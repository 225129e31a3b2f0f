// Bakes a world for `remora pull`, beside the worlds that are being served.
#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "server/host/hosted_world.h"

namespace remora {

// The bytes of a baked file of the world's present scene, on the world's lattice. The bake has a
// table of its own, within the world's memory budget, and takes turns on the device like one more
// world. `go_on` gets the progress, from 0 to 1, and may block or give the bake up.
absl::StatusOr<std::string> BakeForDownload(const HostedWorld& world, SharedDevice& device,
                                            double seconds, bool meshes,
                                            const std::function<bool(double)>& go_on);

}  // namespace remora
