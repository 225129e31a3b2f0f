// The geometries, images, placements and panoramas that a preview may ask for.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "server/scene/scene.h"

namespace remora {

namespace v1 {
class Asset;
}  // namespace v1

// Names content by its hash, which it computes once, and finds it again for as long as some scene
// keeps it alive. Thread-safe.
class AssetIndex {
 public:
  struct Listing {
    std::string id;
    uint64_t weight = 0;  // See SceneAsset.
  };

  // `T` is Primitive, Image, Placements or Panorama.
  template <typename T>
  Listing List(const std::shared_ptr<const T>& content);

  // NOT_FOUND for an id that was never listed, or whose content is gone.
  absl::Status Fill(std::string_view id, v1::Asset* asset);

 private:
  using Content = std::variant<const Primitive*, const Image*, const Placements*, const Panorama*>;

  struct Entry {
    std::weak_ptr<const void> owner;
    Content content;
    Listing listing;
  };

  void DropDeadEntries();

  std::mutex mutex_;
  absl::flat_hash_map<const void*, Entry> entries_;
  absl::flat_hash_map<std::string, std::vector<const void*>> by_id_;
  size_t size_after_drop_ = 0;
};

}  // namespace remora
