#include "client/cli/gltf_files.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "proto/wording/uri_escapes.h"
#include "proto/wording/wrong_kind.h"

namespace remora::cli {
namespace {

// The JSON of a .gltf or .glb, or a value with no keys.
nlohmann::json DocumentOf(std::string_view json) {
  constexpr size_t kGlbHeaderBytes = 20;
  if (json.starts_with("glTF") && json.size() >= kGlbHeaderBytes) {
    uint32_t length = 0;
    std::memcpy(&length, json.data() + 12, sizeof length);
    json = json.substr(kGlbHeaderBytes, length);
  }
  return nlohmann::json::parse(json, nullptr, false);
}

std::set<std::string> ReferredFiles(const nlohmann::json& document) {
  std::set<std::string> paths;
  for (const char* list : {"buffers", "images"}) {
    if (!document.contains(list)) continue;
    for (const nlohmann::json& item : document[list]) {
      if (!item.contains("uri") || !item["uri"].is_string()) continue;
      const auto& uri = item["uri"].get_ref<const std::string&>();
      if (absl::StartsWithIgnoreCase(uri, "data:")) continue;
      std::string path = UnescapeUri(uri);
      std::replace(path.begin(), path.end(), '\\', '/');
      paths.insert(std::filesystem::path(path).lexically_normal().generic_string());
      // Some exporters don't escape, so "a%20b.bin" may be the file's very name.
      paths.insert(std::filesystem::path(uri).lexically_normal().generic_string());
    }
  }
  return paths;
}

bool IsInside(const std::filesystem::path& folder, const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path way = std::filesystem::relative(file, folder, error);
  return !error && !way.empty() && *way.begin() != "..";
}

}  // namespace

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read " + path.string());
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path.string());
  std::string bytes(size, '\0');
  bytes.resize(file.read(bytes.data(), static_cast<std::streamsize>(size)).gcount());
  return bytes;
}

absl::StatusOr<std::vector<GltfFile>> ReadGltfFiles(
    const std::filesystem::path& root,
    const std::function<void(const std::filesystem::path&)>& before_read) {
  before_read(root);
  absl::StatusOr<std::string> content = ReadWholeFile(root);
  if (!content.ok()) return content.status();
  const nlohmann::json document = DocumentOf(*content);
  // Another kind of file is not worth uploading. All else that is wrong is for the server to say.
  if (!document.contains("asset")) {
    absl::Status status = NameWrongKind(root.string(), *content, FileKind::kScene);
    if (!status.ok()) return status;
  }
  const std::set<std::string> paths = ReferredFiles(document);
  std::vector<GltfFile> files;
  files.push_back({root.filename().string(), *std::move(content)});
  const std::filesystem::path folder = std::filesystem::absolute(root).parent_path();
  for (const std::string& path : paths) {
    if (!IsInside(folder, folder / path)) {
      return absl::InvalidArgumentError(root.string() + " refers to " + path +
                                        ", outside its folder");
    }
    before_read(folder / path);
    content = ReadWholeFile(folder / path);
    if (content.ok()) files.push_back({path, *std::move(content)});
  }
  return files;
}

}  // namespace remora::cli
