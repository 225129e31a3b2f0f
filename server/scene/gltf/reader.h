// Flattens a glTF 2 file into a Scene.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "server/scene/files.h"
#include "server/scene/load.h"

namespace remora::gltf {

// Reads the default scene of a .gltf or .glb, in the file's own units, without calling Place().
// The id of a node, and of the light on it, is the node's index plus one.
absl::StatusOr<LoadedScene> ReadScene(std::string_view file, FileSource source,
                                      const SceneLimits& limits, bool ignore_required_extensions);

}  // namespace remora::gltf
