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

// What a view needs in another form than its message has.
struct AssetArrays {
  std::vector<uint32_t> indices;
  RemoraRig rig;
  std::vector<uint16_t> joints;
  std::vector<float> weights;
  std::vector<const float*> morph_targets;
};

// Checks all that content_types.h promises, and is DATA_LOSS otherwise. The result points into
// `message`, and into `arrays`, which this fills.
absl::StatusOr<RemoraAsset> ViewAsset(const v1::Asset& message, AssetArrays& arrays);

}  // namespace remora
