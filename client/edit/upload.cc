#include "client/edit/upload.h"

#include <algorithm>
#include <map>
#include <utility>

#include "client/edit/assets.h"
#include "proto/codec/compression.h"
#include "proto/digest/digest.h"
#include "proto/transport/edit_limits.h"
#include "remora/v1/service.pb.h"

namespace remora {
namespace {

// Larger chunks keep transforms, which share the socket, waiting on a slow link. Smaller ones count
// as more requests against the server's rate.
constexpr size_t kUploadChunkBytes = 64 << 10;

// Each once, even if several of `assets` are equal.
absl::StatusOr<std::vector<OutgoingAsset*>> FindMissing(CallRunner& caller,
                                                        std::span<OutgoingAsset> assets,
                                                        Connection::Timeout timeout) {
  std::map<std::string, OutgoingAsset*> by_id;
  for (OutgoingAsset& asset : assets) by_id.emplace(asset.id(), &asset);
  std::vector<OutgoingAsset*> missing;
  for (auto next = by_id.begin(); next != by_id.end();) {
    v1::AssetIds asked;
    for (size_t i = 0; i < edit_limits::kAssetsAsked && next != by_id.end(); ++i, ++next) {
      asked.add_ids(next->first);
    }
    v1::AssetIds lacking;
    const absl::Status status = caller.Request("FindMissingAssets", asked, &lacking, timeout);
    if (absl::IsUnimplemented(status)) {
      return absl::UnimplementedError("the server is of a release that takes no content");
    }
    if (!status.ok()) return status;
    for (const std::string& id : lacking.ids()) {
      const auto found = by_id.find(id);
      if (found != by_id.end()) missing.push_back(found->second);
    }
  }
  return missing;
}

// False if the call has ended.
bool WriteChunks(Call& call, OutgoingAsset& asset) {
  const std::string& frame = asset.Frame();
  v1::SceneChunk chunk;
  chunk.set_asset_id(asset.id());
  chunk.set_size(frame.size());
  for (size_t at = 0; at < frame.size(); at += kUploadChunkBytes) {
    chunk.mutable_data()->assign(frame, at, kUploadChunkBytes);
    if (!call.Write(chunk)) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<OutgoingAsset> OutgoingAsset::FromFrame(std::string frame) {
  const absl::StatusOr<std::string> serialised = Decompress(frame, edit_limits::kAssetBytes);
  if (!serialised.ok()) return serialised.status();
  OutgoingAsset upload;
  upload.id_ = AssetIdOf(*serialised);
  upload.frame_ = std::move(frame);
  return upload;
}

absl::Status OutgoingAsset::Name() {
  if (!id_.empty()) return absl::OkStatus();
  absl::Status status = CheckAssetBytes(static_cast<double>(message_.ByteSizeLong()));
  if (!status.ok()) return status;
  serialised_ = std::exchange(message_, {}).SerializeAsString();
  id_ = AssetIdOf(serialised_);
  return absl::OkStatus();
}

const std::string& OutgoingAsset::Frame() {
  if (frame_.empty()) {
    frame_ = Compress(serialised_);
    std::string().swap(serialised_);
  }
  return frame_;
}

absl::StatusOr<std::vector<std::string>> UploadAssets(CallRunner& caller,
                                                      std::span<OutgoingAsset> assets,
                                                      Connection::Timeout timeout) {
  for (OutgoingAsset& asset : assets) {
    if (caller.stopped()) return absl::CancelledError("the upload was cancelled");
    if (absl::Status status = asset.Name(); !status.ok()) return status;
  }
  const absl::StatusOr<std::vector<OutgoingAsset*>> missing = FindMissing(caller, assets, timeout);
  if (!missing.ok()) return missing.status();
  if (missing->empty()) return std::vector<std::string>();

  v1::PutAssetsResult result;
  const absl::Status status =
      caller.Run(caller.connection().Start("PutAssets", timeout), [&](Call& call) {
        const auto write = [&](OutgoingAsset* asset) { return WriteChunks(call, *asset); };
        if (std::ranges::all_of(*missing, write)) call.CloseWrites();
        call.Read(&result);
        return call.Finish();
      });
  if (!status.ok()) return status;
  return std::vector<std::string>(result.warnings().begin(), result.warnings().end());
}

}  // namespace remora
