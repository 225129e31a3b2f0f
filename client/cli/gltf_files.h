// Reads a glTF file and the files that it refers to, to upload them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace remora::cli {

struct GltfFile {
  std::string path;  // Relative to the folder of the .gltf or .glb.
  std::string content;
};

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path);

// The .gltf or .glb first, then those of its buffers and images that exist: whether it can do
// without the others is for the server to say. `before_read` is told each path that is tried.
absl::StatusOr<std::vector<GltfFile>> ReadGltfFiles(
    const std::filesystem::path& root,
    const std::function<void(const std::filesystem::path&)>& before_read = [](const auto&) {});

}  // namespace remora::cli
