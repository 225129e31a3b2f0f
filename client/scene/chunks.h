// Reads the chunks in which a scene's state and assets travel, from a server or in a baked file.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "proto/files/cache_file.h"
#include "remora/v1/scene.pb.h"

namespace remora {

// The error for any chunk or item that is damaged, missing or out of place.
absl::Status UnreadableScene();

// Joins the chunks of one item after another.
class ChunkJoiner {
 public:
  // True if the chunk completes its item, which has then been parsed into `item`.
  absl::StatusOr<bool> Add(const v1::SceneChunk& chunk, google::protobuf::MessageLite& item);

 private:
  std::string frame_;  // The chunks so far.
};

// Both are NOT_FOUND for a file that was baked without its meshes.
absl::StatusOr<v1::PackedScene> ReadPackedScene(const CacheReader& file);
absl::StatusOr<std::shared_ptr<const v1::SceneState>> ReadSceneState(const CacheReader& file);

}  // namespace remora
