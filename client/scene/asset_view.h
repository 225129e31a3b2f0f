// The protocol's Asset, as the public API's RemoraAsset.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "remora/content_types.h"

namespace remora {

namespace v1 {
class Asset;
}

// Checks all that content_types.h promises, and is DATA_LOSS otherwise. The result points into
// `message`, and into `indices`, which this fills.
absl::StatusOr<RemoraAsset> ViewAsset(const v1::Asset& message, std::vector<uint32_t>& indices);

}  // namespace remora
