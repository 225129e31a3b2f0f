#include "server/scene/files.h"

#include <cerrno>
#include <fstream>

#include "absl/strings/str_cat.h"

namespace remora {

absl::StatusOr<FileContent> ReadWholeFile(const std::filesystem::path& path, uint64_t max_bytes) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found) {
    return absl::NotFoundError("does not exist");
  }
  if (!error && !is_regular_file(status)) return absl::InvalidArgumentError("is not a file");
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) return absl::InvalidArgumentError(absl::StrCat("can't be read: ", error.message()));
  if (size > max_bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("has ", size, " bytes; the limit is ", max_bytes));
  }
  std::ifstream stream(path, std::ios::binary);
  if (!stream) {
    return absl::InvalidArgumentError("can't be read: " + std::generic_category().message(errno));
  }
  auto content = std::make_shared<std::string>(size, '\0');
  if (!stream.read(content->data(), static_cast<std::streamsize>(size))) {
    return absl::InvalidArgumentError("could not be read to its end");
  }
  return content;
}

FileSource FolderSource(const std::filesystem::path& folder, bool allow_outside,
                        uint64_t max_bytes) {
  return [=](const std::string& path) -> absl::StatusOr<FileContent> {
    std::error_code error;
    const auto root = std::filesystem::canonical(folder.empty() ? "." : folder, error);
    const auto file = error ? root : std::filesystem::weakly_canonical(root / path, error);
    if (error) return absl::NotFoundError(absl::StrCat("can't be found: ", error.message()));
    const auto relative = file.lexically_relative(root);
    if (!allow_outside && (relative.empty() || *relative.begin() == "..")) {
      return absl::PermissionDeniedError(
          "is outside the scene's folder; --allow-outside-uris permits that");
    }
    return ReadWholeFile(file, max_bytes);
  };
}

}  // namespace remora
