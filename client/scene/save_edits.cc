// Writes a scene's edits into an edits file, with the assets that they name.
#include <google/protobuf/util/json_util.h>

#include <map>

#include "client/camera_message.h"
#include "client/client_impl.h"
#include "client/scene/chunks.h"
#include "client/scene/owned_scene.h"
#include "proto/files/edits_file.h"
#include "proto/files/system_files.h"

namespace remora {
namespace {

// More ids make a request that the server refuses as too large, and fewer cost round trips.
constexpr int kFramesPerRequest = 1024;
// Protocol Buffers handles 2 GiB of JSON, in which three bytes take four.
constexpr uint64_t kMaxSavedAssetBytes = uint64_t{1400} << 20;

// Joins chunks into the zstd frames of some assets, and leaves those as they are.
class FrameCollector {
 public:
  explicit FrameCollector(const v1::SceneState& state) {
    for (const std::string& id : state.edit_assets()) frames_[id];
  }

  absl::Status Add(const v1::SceneChunk& chunk) {
    const auto found = frames_.find(chunk.asset_id());
    if (found == frames_.end()) return absl::OkStatus();
    bytes_ += chunk.data().size();
    if (bytes_ > kMaxSavedAssetBytes) {
      return absl::ResourceExhaustedError("the edits added more than a file can hold: 1,400 MiB");
    }
    found->second.bytes += chunk.data();
    found->second.size = chunk.size();
    return absl::OkStatus();
  }

  absl::Status MoveInto(v1::EditsFile& file) {
    for (auto& [id, frame] : frames_) {
      if (frame.size == 0 || frame.bytes.size() != frame.size) {
        return absl::DataLossError("the source lacks content that the edits added");
      }
      file.add_assets()->set_frame(std::move(frame.bytes));
    }
    return absl::OkStatus();
  }

 private:
  struct Frame {
    std::string bytes;
    uint64_t size = 0;
  };

  std::map<std::string, Frame> frames_;  // By id.
  uint64_t bytes_ = 0;
};

absl::Status DownloadFrames(Connection& connection, const v1::SceneState& state,
                            FrameCollector& frames) {
  for (int next = 0; next < state.edit_assets_size();) {
    v1::SceneRequest request;
    while (next < state.edit_assets_size() && request.asset_ids_size() < kFramesPerRequest) {
      request.add_asset_ids(state.edit_assets(next++));
    }
    const std::unique_ptr<Call> call = connection.Start("GetScene");
    call->Write(request);
    call->CloseWrites();
    for (v1::SceneChunk chunk; call->Read(&chunk);) {
      if (absl::Status status = frames.Add(chunk); !status.ok()) return status;
    }
    if (absl::Status status = call->Finish(); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status ReadFrames(const CacheReader& file, FrameCollector& frames) {
  const absl::StatusOr<v1::PackedScene> packed = ReadPackedScene(file);
  if (!packed.ok()) return packed.status();
  for (const v1::SceneChunk& chunk : packed->chunks()) {
    if (absl::Status status = frames.Add(chunk); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status AddEditAssets(const OwnedScene& scene, v1::EditsFile& file) {
  if (scene.state().edit_assets().empty()) return absl::OkStatus();
  FrameCollector frames(scene.state());
  const SceneSource& source = scene.source();
  const absl::Status status = source.connection
                                  ? DownloadFrames(*source.connection, scene.state(), frames)
                                  : ReadFrames(*source.file, frames);
  return status.ok() ? frames.MoveInto(file) : status;
}

}  // namespace

Status SaveEdits(const RemoraScene& scene, const char* path) {
  const OwnedScene* owned = OwnedScene::Of(scene);
  if (owned == nullptr) return ToPublic(ForeignScene());
  if (path == nullptr) return {kRemoraInvalidArgument, "the edits need a path to be saved at"};
  v1::EditsFile file;
  file.set_version(kEditsFileVersion);
  *file.mutable_edits() = owned->state().edits();
  for (const RemoraSceneCamera& camera : std::span(scene.cameras, scene.camera_count)) {
    if (camera.saved == 0) continue;
    v1::SaveCamera* edit = file.add_edits()->mutable_save_camera();
    edit->set_name(camera.name);
    SetCameraValues(camera, edit);
  }
  if (const absl::Status status = AddEditAssets(*owned, file); !status.ok())
    return ToPublic(status);
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(file, &json, options).ok()) {
    return {kRemoraInternal, "the edits can't be written as JSON"};
  }
  return ToPublic(WriteFileAtomically(PathFromUtf8(path), json));
}

}  // namespace remora
