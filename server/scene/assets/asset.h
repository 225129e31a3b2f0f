// Content that was uploaded for edits to name: checked, decoded, and kept as it came.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "server/scene/limits.h"
#include "server/scene/scene.h"

namespace remora {

namespace v1 {
class Asset;
}  // namespace v1

struct Model;

struct StoredAsset {
  std::string id;      // See AssetIds in scene.proto.
  std::string frame;   // As in SavedAsset.
  uint64_t bytes = 0;  // Of the frame and the decoded content. A model's leave out its parts.
  std::variant<std::shared_ptr<const Primitive>, std::shared_ptr<const Image>,
               std::shared_ptr<const Placements>, std::shared_ptr<const Panorama>,
               std::shared_ptr<const Model>>
      content;

  // Null if it is of another kind.
  template <typename T>
  [[nodiscard]] std::shared_ptr<const T> As() const {
    const auto* held = std::get_if<std::shared_ptr<const T>>(&content);
    return held != nullptr ? *held : nullptr;
  }
};

using AssetRef = std::shared_ptr<const StoredAsset>;

// Null for an id that is not held.
using AssetFinder = std::function<AssetRef(std::string_view id)>;
AssetFinder FinderOf(const std::vector<AssetRef>& assets);

// Safe on any bytes, and from any thread. INVALID_ARGUMENT names what is wrong with the content.
// OUT_OF_RANGE names a limit: one of limits.h, or `max_bytes` on the decoded content.
absl::StatusOr<AssetRef> DecodeAsset(std::string frame, uint64_t max_bytes = kMaxDecodedAssetBytes);
absl::StatusOr<AssetRef> EncodeAsset(const v1::Asset& message);

}  // namespace remora
