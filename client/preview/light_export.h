// A scene's lights, as edited, in a glTF file of their own: KHR_lights_punctual, with a root node
// for each light. What that extension lacks goes into the light's `extras`.
#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "remora/scene_types.h"

namespace remora::preview {

// Writes a .gltf or a .glb, whole or not at all. An earlier export at that path is ALREADY_EXISTS
// unless `replace`. Any other file, such as the scene's own, is never replaced.
absl::Status ExportLights(const RemoraScene& scene, const std::filesystem::path& path,
                          bool replace);

}  // namespace remora::preview
