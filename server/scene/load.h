// Loads a scene from glTF files, or makes the built-in one, as the scene flags ask.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/scene/limits.h"
#include "server/scene/scene.h"

namespace remora {

// The light and emissive scales apply to what the file holds, not to the sky or to edits.
struct SceneOptions {
  std::optional<glm::vec3> sky_nits;        // --sky: uniform, or the factor on the panorama.
  std::filesystem::path sky_panorama;       // --sky-panorama: a .hdr or .exr file.
  bool extract_sun = false;                 // --extract-sun
  double unit_scale = 1;                    // --unit-scale: metres for each unit of the file.
  float light_scale = 1;                    // --light-scale
  float emissive_scale = 1;                 // --emissive-scale
  std::vector<std::string> baked_lights;    // --baked-light: names, or "*" for all.
  std::filesystem::path edits;              // --edits: read by OpenScene, not by LoadScene.
  bool allow_outside_uris = false;          // --allow-outside-uris
  bool ignore_required_extensions = false;  // --ignore-required-extensions
  bool empty = false;                       // --empty: nothing, in place of the built-in scene.
  SceneLimits limits;
};

struct LoadedScene {
  Scene scene;
  std::vector<std::string> warnings;  // One line each, for the log or for whoever uploaded it.
};

// Narrows limits so that loading takes about `bytes` at most for each of the JSON, the nodes and
// the decoded data.
SceneLimits WithinBytes(SceneLimits limits, uint64_t bytes);

// Loads a .gltf or .glb. An empty path gives the built-in scene. An error is one line that names
// the file and the place in it. Safe on any bytes, and from any thread. It keeps within the room
// that the limits' memory budget has.
absl::StatusOr<LoadedScene> LoadScene(const std::filesystem::path& path,
                                      const SceneOptions& options = {});

// The content of files, by their paths as SceneFile spells them in scene.proto.
using UploadedFiles = std::map<std::string, std::shared_ptr<const std::string>, std::less<>>;

// The same from memory: the scene's URIs reach only `files`, never the disk.
absl::StatusOr<LoadedScene> LoadUploadedScene(std::string_view root, const UploadedFiles& files,
                                              const SceneOptions& options = {});

}  // namespace remora
