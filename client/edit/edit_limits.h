// What a server takes. The library checks these first, so that a call past one fails at once.
#pragma once

#include <cstddef>
#include <cstdint>

namespace remora::edit_limits {

inline constexpr size_t kBatchEdits = 10'000;
inline constexpr size_t kBatchBytes = (4 << 20) - 64;  // The rest is for the batch's own fields.
inline constexpr size_t kAssetBytes = size_t{256} << 20;
inline constexpr size_t kTriangles = 4'000'000;
inline constexpr size_t kInfluences = 32;
inline constexpr size_t kJoints = 65'536;
inline constexpr uint32_t kImageSide = 16'384;
inline constexpr uint32_t kPanoramaWidth = 8192;
inline constexpr uint32_t kPanoramaHeight = 4096;

}  // namespace remora::edit_limits
