#include "server/rpc/asset_receiver.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"
#include "server/host/log.h"
#include "server/scene/assets/model.h"

namespace remora {
namespace {

// More would bury the result; fewer would hide what a model lost.
constexpr int kMaxAssetWarnings = 100;

}  // namespace

uint64_t AssetReceiver::max_bytes() const {
  if (uploader_.player.empty()) return kMaxDecodedAssetBytes;
  return std::min(uploader_.quota.mib << 20, kMaxDecodedAssetBytes);
}

absl::Status AssetReceiver::Add(const v1::SceneChunk& chunk) {
  if (frame_.empty()) {
    id_ = chunk.asset_id();
    size_ = chunk.size();
  }
  if (const uint64_t most = std::min(max_bytes(), edit_limits::kAssetBytes); size_ > most) {
    return absl::OutOfRangeError(
        absl::StrCat("the asset is larger than the limit of ", most >> 20, " MiB"));
  }
  if (chunk.asset_id() != id_ || chunk.size() != size_ || chunk.data().empty() ||
      chunk.data().size() > size_ - frame_.size()) {
    return absl::InvalidArgumentError("a chunk does not continue its asset");
  }
  if (frame_.empty()) {
    absl::StatusOr<std::unique_ptr<MemoryClaim>> claim = store_.Expect(size_);
    if (!claim.ok()) return claim.status();
    claim_ = *std::move(claim);
    frame_.reserve(size_);
  }
  frame_ += chunk.data();
  return frame_.size() < size_ ? absl::OkStatus() : Store();
}

absl::Status AssetReceiver::Store() {
  const absl::StatusOr<AssetRef> asset = store_.Decode(std::exchange(frame_, {}), max_bytes());
  claim_ = nullptr;
  if (!asset.ok()) return asset.status();
  if ((*asset)->id != id_) return absl::InvalidArgumentError("the asset's id is not its hash");
  if (const auto model = (*asset)->As<Model>()) {
    for (const std::string& warning : model->warnings) {
      if (result_.warnings_size() < kMaxAssetWarnings) result_.add_warnings(ValidUtf8(warning));
    }
  }
  return store_.Add(*asset, uploader_);
}

absl::Status AssetReceiver::Finish() const {
  if (frame_.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("the upload ended in the middle of an asset");
}

}  // namespace remora
