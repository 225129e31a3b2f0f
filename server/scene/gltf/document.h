// A .gltf or .glb file with the bytes that it refers to, fetched and decompressed on demand.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "server/scene/files.h"
#include "server/scene/gltf/json.h"
#include "server/scene/limits.h"

namespace remora::gltf {

// Functions throw Error. The bytes that they return live as long as the document.
class Document {
 public:
  // `file` must outlive the document.
  Document(std::string_view file, FileSource source, const SceneLimits& limits);

  Json operator[](std::string_view key) const { return root()[key]; }
  [[nodiscard]] Json root() const { return Json(tree_); }
  [[nodiscard]] const SceneLimits& limits() const { return limits_; }

  // Refuses a file that requires an extension that we lack, or else warns of each.
  void CheckRequiredExtensions(bool ignore_unknown);

  // The element of a top-level array that `index` refers to.
  [[nodiscard]] Json Follow(const Json& index, std::string_view array) const;

  // What a URI holds or names. The status continues a sentence that starts with the URI's place.
  absl::StatusOr<std::string_view> Fetch(const Json& uri);

  // The content of the buffer view that `index` refers to.
  std::string_view View(const Json& index);

  // Counts bytes against the limit, before they are allocated or worked through.
  void Charge(uint64_t bytes);

  void Warn(std::string warning);
  std::vector<std::string> TakeWarnings();

 private:
  std::string_view Slice(const Json& range);
  absl::StatusOr<FileContent> FetchFile(std::string_view uri);

  FileSource source_;
  SceneLimits limits_;
  JsonTree tree_;
  std::string_view binary_chunk_;
  std::map<size_t, std::string_view> buffers_;
  std::map<std::string_view, FileContent> fetched_;  // By URI.
  std::map<uint64_t, std::string> decompressed_;     // By buffer view.
  uint64_t charged_bytes_ = 0;
  std::vector<std::string> warnings_;
  uint64_t warning_count_ = 0;
};

}  // namespace remora::gltf
