#include "client/scene/chunks.h"

#include <utility>

#include "proto/codec/compression.h"

namespace remora {
namespace {

constexpr size_t kMaxItemBytes = (size_t{1} << 31) - 1;  // What Protocol Buffers can parse.

}  // namespace

absl::Status UnreadableScene() { return absl::DataLossError("the scene's meshes can't be read"); }

absl::StatusOr<bool> ChunkJoiner::Add(const v1::SceneChunk& chunk,
                                      google::protobuf::MessageLite& item) {
  frame_ += chunk.data();
  if (chunk.size() > kMaxItemBytes || frame_.size() > chunk.size()) return UnreadableScene();
  if (frame_.size() < chunk.size()) return false;
  const absl::StatusOr<std::string> bytes = Decompress(std::exchange(frame_, {}), kMaxItemBytes);
  if (!bytes.ok()) return bytes.status();
  if (!item.ParseFromString(*bytes)) return UnreadableScene();
  return true;
}

absl::StatusOr<v1::PackedScene> ReadPackedScene(const CacheReader& file) {
  const absl::StatusOr<std::string> bytes = file.ReadAttachment(kPreviewAttachment);
  if (absl::IsNotFound(bytes.status())) {
    return absl::NotFoundError(
        "the baked file has light but no meshes to draw: bake it with --meshes");
  }
  if (!bytes.ok()) return bytes.status();
  v1::PackedScene packed;
  if (!packed.ParseFromString(*bytes)) return UnreadableScene();
  return packed;
}

absl::StatusOr<std::shared_ptr<const v1::SceneState>> ReadSceneState(const CacheReader& file) {
  const absl::StatusOr<v1::PackedScene> packed = ReadPackedScene(file);
  if (!packed.ok()) return packed.status();
  auto state = std::make_shared<v1::SceneState>();
  ChunkJoiner joiner;
  for (const v1::SceneChunk& chunk : packed->chunks()) {
    if (!chunk.asset_id().empty()) continue;
    const absl::StatusOr<bool> complete = joiner.Add(chunk, *state);
    if (!complete.ok()) return complete.status();
    if (*complete) return state;
  }
  return UnreadableScene();
}

}  // namespace remora
