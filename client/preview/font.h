// The typeface of legends and panels, which the build embeds so that hosts need no fonts.
#pragma once

#include <cstdint>
#include <span>

namespace remora::preview {

// A TrueType file.
std::span<const uint8_t> FontFile();

}  // namespace remora::preview
