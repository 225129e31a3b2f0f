// Where a scene's bytes come from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace remora {

using FileContent = std::shared_ptr<const std::string>;

// Gives a file by its path from the scene's folder. NOT_FOUND if it is missing, and
// PERMISSION_DENIED if it lies outside. A message continues a sentence that names the file.
using FileSource = std::function<absl::StatusOr<FileContent>(const std::string& path)>;

// Reads a regular file of at most `max_bytes`. Messages are as a FileSource's.
absl::StatusOr<FileContent> ReadWholeFile(const std::filesystem::path& path, uint64_t max_bytes);

// The files under a folder. A symbolic link that leads out of it counts as outside.
FileSource FolderSource(const std::filesystem::path& folder, bool allow_outside,
                        uint64_t max_bytes);

}  // namespace remora
