// The protocol's limits. The library checks them before a server does, so that a call past one
// fails at once.
#pragma once

#include <cstddef>
#include <cstdint>

namespace remora::edit_limits {

// More would hold up a tick; fewer would refuse honest callers.
inline constexpr size_t kBatchEdits = 10'000;
inline constexpr size_t kBatchBytes = (4 << 20) - 64;  // The rest is for the batch's own fields.
inline constexpr uint64_t kAssetBytes = uint64_t{256} << 20;  // Serialised.
inline constexpr size_t kTriangles = 4'000'000;               // Of one asset.
inline constexpr uint32_t kInfluences = 32;                   // Joints that move one vertex.
inline constexpr uint32_t kJoints = 65'536;  // Of a skin or a pose, and as many morph weights.
inline constexpr uint32_t kImageSide = 16'384;
inline constexpr uint32_t kPanoramaWidth = 8192;
inline constexpr uint32_t kPanoramaHeight = 4096;
inline constexpr size_t kAssetsAsked = 65'536;   // In one call of FindMissingAssets.
inline constexpr size_t kDirectPoints = 65'536;  // In one measurement.

}  // namespace remora::edit_limits
