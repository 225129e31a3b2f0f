#include "client/preview/scene_loader.h"

#include <algorithm>

#include "client/preview/graphics.h"
#include "proto/codec/compression.h"
#include "remora/v1/scene.pb.h"

namespace remora::preview {
namespace {

constexpr size_t kMaxItemBytes = (size_t{1} << 31) - 1;  // What Protocol Buffers can parse.
constexpr int kAssetsPerRequest = 1024;

absl::Status Unreadable() { return absl::DataLossError("the scene's meshes can't be read"); }

}  // namespace

absl::StatusOr<SceneLoader::State> SceneLoader::Poll() {
  if (session_.connection()) return session_.scene();
  if (!file_state_) REMORA_PREVIEW_TRY(ReadFile());
  return file_state_;
}

absl::StatusOr<SceneLoader::State> SceneLoader::Await(std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (true) {
    absl::StatusOr<State> state = Poll();
    if (!state.ok() || *state) return state;
    const absl::Status error = session_.state().error;
    if (!error.ok() && !absl::IsUnavailable(error)) return error;
    if (std::chrono::steady_clock::now() >= deadline) {
      return error.ok() ? absl::DeadlineExceededError("the server sent no scene in time") : error;
    }
    session_.Wait(std::chrono::milliseconds(50));
  }
}

absl::StatusOr<std::shared_ptr<const RenderScene>> SceneLoader::Load(State state) {
  if (session_.connection()) {
    const absl::Status downloaded = Download(*state);
    progress_ = 1;
    REMORA_PREVIEW_TRY(downloaded);
  }
  Assets used;
  for (const v1::SceneAsset& asset : state->assets()) used.insert(assets_.extract(asset.id()));
  assets_ = std::move(used);
  RenderScene scene;
  REMORA_GET(scene, BuildRenderScene(std::move(state), assets_));
  return std::make_shared<const RenderScene>(std::move(scene));
}

void SceneLoader::Cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  if (call_ != nullptr) call_->Cancel();
}

absl::Status SceneLoader::ReadFile() {
  const absl::StatusOr<std::string> bytes = session_.file()->ReadAttachment(kPreviewAttachment);
  if (absl::IsNotFound(bytes.status())) {
    return absl::NotFoundError(
        "the baked file has light but no meshes to draw: bake it with --meshes");
  }
  REMORA_PREVIEW_TRY(bytes.status());
  v1::PackedScene packed;
  if (!packed.ParseFromString(*bytes)) return Unreadable();
  for (const v1::SceneChunk& chunk : packed.chunks()) REMORA_PREVIEW_TRY(AddChunk(chunk));
  return file_state_ ? absl::OkStatus() : Unreadable();
}

absl::Status SceneLoader::Download(const v1::SceneState& state) {
  std::map<std::string, float> shares;
  float total = 0;
  for (const v1::SceneAsset& asset : state.assets()) {
    if (assets_.contains(asset.id())) continue;
    total += shares[asset.id()] = static_cast<float>(asset.weight()) + 1;
  }
  for (auto& [id, share] : shares) share /= total;
  if (!shares.empty()) progress_ = 0;

  for (auto next = shares.begin(); next != shares.end();) {
    v1::SceneRequest request;
    for (; next != shares.end() && request.asset_ids_size() < kAssetsPerRequest; ++next) {
      request.add_asset_ids(next->first);
    }
    const std::unique_ptr<Call> call = session_.connection()->Start("GetScene");
    {
      const std::scoped_lock lock(mutex_);
      if (cancelled_) return absl::CancelledError();
      call_ = call.get();
    }
    call->Write(request);
    call->CloseWrites();
    const absl::Status received = Receive(*call, shares);
    const std::scoped_lock lock(mutex_);
    call_ = nullptr;
    REMORA_PREVIEW_TRY(received);
  }
  return absl::OkStatus();
}

absl::Status SceneLoader::Receive(Call& call, const std::map<std::string, float>& shares) {
  frame_.clear();
  for (v1::SceneChunk chunk; call.Read(&chunk);) {
    const auto share = shares.find(chunk.asset_id());
    if (share == shares.end()) return Unreadable();
    REMORA_PREVIEW_TRY(AddChunk(chunk));
    const float part = static_cast<float>(chunk.data().size()) / static_cast<float>(chunk.size());
    progress_ = std::min(progress_ + share->second * part, 0.999f);
  }
  return call.Finish();
}

absl::Status SceneLoader::AddChunk(const v1::SceneChunk& chunk) {
  frame_ += chunk.data();
  if (chunk.size() > kMaxItemBytes || frame_.size() > chunk.size()) return Unreadable();
  if (frame_.size() < chunk.size()) return absl::OkStatus();
  std::string bytes;
  REMORA_GET(bytes, Decompress(std::exchange(frame_, {}), kMaxItemBytes));
  if (chunk.asset_id().empty()) {
    auto state = std::make_shared<v1::SceneState>();
    if (!state->ParseFromString(bytes)) return Unreadable();
    file_state_ = std::move(state);
    return absl::OkStatus();
  }
  v1::Asset asset;
  if (!asset.ParseFromString(bytes)) return Unreadable();
  REMORA_GET(assets_[chunk.asset_id()], DecodeAsset(asset));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const RenderScene>> LoadRenderScene(
    Session& session, std::chrono::milliseconds timeout) {
  SceneLoader loader(session);
  SceneLoader::State state;
  REMORA_GET(state, loader.Await(timeout));
  return loader.Load(std::move(state));
}

}  // namespace remora::preview
