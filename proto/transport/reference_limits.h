// The limits of TraceReference, which the library checks before a server does.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace remora {

inline constexpr uint32_t kMaxReferenceSide = 8192;
// In one answer. At 12 bytes each they stay under the 4 MiB that gRPC clients accept by default.
inline constexpr uint32_t kMaxReferencePixels = 1 << 18;

inline absl::Status CheckReferenceSize(uint32_t width, uint32_t height) {
  if (width - 1 < kMaxReferenceSide && height - 1 < kMaxReferenceSide) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("a reference's sides are from 1 to ",
                                                 kMaxReferenceSide, " pixels, and not ", width, "x",
                                                 height));
}

}  // namespace remora
