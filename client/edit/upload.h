// Names assets by their content, and sends a world those that it lacks.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/stream/call_runner.h"
#include "remora/v1/scene.pb.h"

namespace remora {

// An asset on its way. It does each step when first asked, and keeps only the newest form.
class OutgoingAsset {
 public:
  explicit OutgoingAsset(v1::Asset asset) : message_(std::move(asset)) {}

  // From the frame that an edits file holds.
  static absl::StatusOr<OutgoingAsset> FromFrame(std::string frame);

  // Serialises and hashes it. OUT_OF_RANGE if it is too large.
  absl::Status Name();
  [[nodiscard]] const std::string& id() const { return id_; }

  // Compresses it. It must have been named.
  const std::string& Frame();

 private:
  OutgoingAsset() = default;

  v1::Asset message_;
  std::string serialised_;
  std::string frame_;
  std::string id_;
};

// Names them all, and sends those that the world lacks. Returns the server's warnings. The timeout
// is for each call.
absl::StatusOr<std::vector<std::string>> UploadAssets(CallRunner& caller,
                                                      std::span<OutgoingAsset> assets,
                                                      Connection::Timeout timeout);

}  // namespace remora
