// zstd frames, as the stream and the cache file use them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace remora {

// One frame that states its size. `dictionary` is raw content that the frame may repeat cheaply.
std::string Compress(std::string_view bytes, std::string_view dictionary = {});

// The planes in a row, in one frame. Each large one gets an entropy code of its own.
std::string CompressPlanes(std::span<const std::string> planes);

// Safe on any bytes. DATA_LOSS unless they are exactly one whole frame, and RESOURCE_EXHAUSTED if
// it holds more than `max_bytes`.
absl::StatusOr<std::string> Decompress(std::string_view frame, size_t max_bytes,
                                       std::string_view dictionary = {});

}  // namespace remora
