#include "remora/asset_loader.h"

#include <algorithm>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "client/client_impl.h"
#include "client/scene/asset_view.h"
#include "client/scene/chunks.h"
#include "client/scene/owned_scene.h"

namespace remora {
namespace {

// More ids make a request that the server refuses as too large, and fewer cost round trips.
constexpr int kAssetsPerRequest = 1024;
// Progress stops here until the fetch has ended, since 1 says that there is none.
constexpr float kMaxProgress = 0.999f;

absl::Status FetchCancelled() { return absl::CancelledError("the asset loader was cancelled"); }

// One fetch, without its I/O: chunks go in, and the assets that they complete go to the receiver.
class PendingAssets {
 public:
  // `assets` are indices into the state's.
  PendingAssets(const v1::SceneState& state, std::span<const uint32_t> assets,
                const AssetLoader::Receiver& receive)
      : receive_(receive) {
    for (const uint32_t index : assets) {
      const v1::SceneAsset& asset = state.assets(static_cast<int>(index));
      const double weight = static_cast<double>(asset.weight()) + 1;
      if (pending_.emplace(asset.id(), Pending{index, weight}).second) total_weight_ += weight;
    }
  }

  [[nodiscard]] bool empty() const { return pending_.empty(); }
  [[nodiscard]] bool Contains(const std::string& id) const { return pending_.contains(id); }
  [[nodiscard]] float progress() const {
    return std::min(static_cast<float>(arrived_weight_ / total_weight_), kMaxProgress);
  }

  [[nodiscard]] std::vector<v1::SceneRequest> Requests() const {
    std::vector<v1::SceneRequest> requests;
    for (const auto& [id, pending] : pending_) {
      if (requests.empty() || requests.back().asset_ids_size() == kAssetsPerRequest) {
        requests.emplace_back();
      }
      requests.back().add_asset_ids(id);
    }
    return requests;
  }

  absl::Status Add(const v1::SceneChunk& chunk) {
    const auto found = pending_.find(chunk.asset_id());
    if (found == pending_.end() || chunk.size() == 0) return UnreadableScene();
    const Pending pending = found->second;
    v1::Asset message;
    const absl::StatusOr<bool> complete = joiner_.Add(chunk, message);
    if (!complete.ok()) return complete.status();
    arrived_weight_ += pending.weight * static_cast<double>(chunk.data().size()) /
                       static_cast<double>(chunk.size());
    if (!*complete) return absl::OkStatus();

    pending_.erase(found);
    AssetArrays arrays;
    absl::StatusOr<RemoraAsset> asset = ViewAsset(message, arrays);
    if (!asset.ok()) return asset.status();
    asset->index = pending.index;
    return ToAbsl(receive_(*asset));
  }

 private:
  struct Pending {
    uint32_t index = 0;
    double weight = 0;
  };

  const AssetLoader::Receiver& receive_;
  std::map<std::string, Pending> pending_;  // By id.
  ChunkJoiner joiner_;
  double total_weight_ = 0;
  double arrived_weight_ = 0;
};

}  // namespace

class AssetLoader::Impl {
 public:
  explicit Impl(std::shared_ptr<Client::Impl> client) : client_(std::move(client)) {}

  absl::Status Fetch(PendingAssets& pending) {
    if (cancelled_) return FetchCancelled();
    if (pending.empty()) return absl::OkStatus();
    progress_ = 0;
    const absl::Cleanup finish = [this] { progress_ = 1; };
    const std::shared_ptr<Connection> connection = client_->session().connection();
    absl::Status status = connection ? Download(*connection, pending) : ReadFile(pending);
    if (status.ok() && !pending.empty()) return UnreadableScene();
    return status;
  }

  [[nodiscard]] float progress() const { return progress_; }

  void Cancel() {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    if (call_ != nullptr) call_->Cancel();
  }

 private:
  absl::Status ReadFile(PendingAssets& pending) {
    const absl::StatusOr<v1::PackedScene> packed = ReadPackedScene(*client_->session().file());
    if (!packed.ok()) return packed.status();
    for (const v1::SceneChunk& chunk : packed->chunks()) {
      if (!pending.Contains(chunk.asset_id())) continue;
      if (absl::Status status = Take(chunk, pending); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  absl::Status Download(Connection& connection, PendingAssets& pending) {
    for (const v1::SceneRequest& request : pending.Requests()) {
      const std::unique_ptr<Call> call = connection.Start("GetScene");
      SetCall(call.get());
      const absl::Cleanup forget = [this] { SetCall(nullptr); };
      if (cancelled_) return FetchCancelled();
      call->Write(request);
      call->CloseWrites();
      for (v1::SceneChunk chunk; call->Read(&chunk);) {
        if (absl::Status status = Take(chunk, pending); !status.ok()) return status;
      }
      if (absl::Status status = call->Finish(); !status.ok()) {
        return cancelled_ ? FetchCancelled() : status;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Take(const v1::SceneChunk& chunk, PendingAssets& pending) {
    if (cancelled_) return FetchCancelled();
    absl::Status status = pending.Add(chunk);
    progress_ = pending.progress();
    return status;
  }

  void SetCall(Call* call) {
    const std::lock_guard lock(mutex_);
    call_ = call;
  }

  const std::shared_ptr<Client::Impl> client_;
  std::atomic<float> progress_ = 1;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  Call* call_ = nullptr;  // The download under way.
};

AssetLoader::AssetLoader(const Client& client) : impl_(std::make_unique<Impl>(client.impl())) {}
AssetLoader::AssetLoader(AssetLoader&&) noexcept = default;
AssetLoader& AssetLoader::operator=(AssetLoader&&) noexcept = default;
AssetLoader::~AssetLoader() = default;

Status AssetLoader::Fetch(const RemoraScene& scene, std::span<const uint32_t> assets,
                          const Receiver& receive) {
  const OwnedScene* owned = OwnedScene::Of(scene);
  if (owned == nullptr) return ToPublic(ForeignScene());
  for (const uint32_t index : assets) {
    if (index >= scene.content->asset_count) {
      return {kRemoraInvalidArgument, absl::StrCat("the scene has no asset ", index)};
    }
  }
  PendingAssets pending(owned->state(), assets, receive);
  return ToPublic(impl_->Fetch(pending));
}

float AssetLoader::progress() const { return impl_->progress(); }

void AssetLoader::Cancel() { impl_->Cancel(); }

}  // namespace remora
