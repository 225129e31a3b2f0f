// A scene as scene.proto gives it to a preview.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/scene/editor.h"

namespace remora {

class AssetIndex;
class DaylightCache;

namespace v1 {
class PackedScene;
class SceneChunk;
class SceneState;
}  // namespace v1

// Serves a scene under any edits. Cheap to copy and safe from any thread.
// Packing is work for the caller's thread, so keep it off the tick's.
class SceneExporter {
 public:
  // Hashes the large assets now, so that the first state need not.
  explicit SceneExporter(const SceneEditor& editor);

  [[nodiscard]] v1::SceneState State(const SceneEditor& editor, uint64_t revision) const;

  // The chunks of the same.
  [[nodiscard]] std::vector<v1::SceneChunk> PackState(const SceneEditor& editor,
                                                      uint64_t revision) const;

  // The chunks of one Asset that a state has listed, or NOT_FOUND once no scene has it.
  [[nodiscard]] absl::StatusOr<std::vector<v1::SceneChunk>> PackAsset(std::string_view id) const;

  // The state and every asset, for a baked file.
  [[nodiscard]] absl::StatusOr<v1::PackedScene> PackAll(const SceneEditor& editor,
                                                        uint64_t revision) const;

 private:
  std::shared_ptr<AssetIndex> index_;
  std::shared_ptr<DaylightCache> daylight_;
  // A state or an asset is large until it is packed, and a scene's footprint has room for one.
  std::shared_ptr<std::mutex> packing_ = std::make_shared<std::mutex>();
};

// Cuts a zstd frame into chunks.
std::vector<v1::SceneChunk> ToChunks(std::string_view id, std::string_view frame);

}  // namespace remora
