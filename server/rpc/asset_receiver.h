// The chunks of one PutAssets call, on their way into a world's store. It knows nothing of gRPC.
#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "remora/v1/service.pb.h"
#include "server/host/asset_store.h"

namespace remora {

class AssetReceiver {
 public:
  // All three must outlive it. Warnings go into `result`.
  AssetReceiver(AssetStore& store, const Actor& uploader, v1::PutAssetsResult& result)
      : store_(store), uploader_(uploader), result_(result) {}

  // Stores each asset once it is complete. After an error, end the call.
  absl::Status Add(const v1::SceneChunk& chunk);
  [[nodiscard]] absl::Status Finish() const;

 private:
  absl::Status Store();
  [[nodiscard]] uint64_t max_bytes() const;

  AssetStore& store_;
  const Actor& uploader_;
  v1::PutAssetsResult& result_;
  std::string id_;  // These four are of the asset that is coming.
  uint64_t size_ = 0;
  std::unique_ptr<MemoryClaim> claim_;
  std::string frame_;
};

}  // namespace remora
