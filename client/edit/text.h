#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace remora {

// A message with any other text can't be parsed, and the server could not say which text it was.
inline bool IsUtf8(std::string_view text) {
  constexpr uint32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t at = 0; at < text.size();) {
    const auto first = static_cast<uint8_t>(text[at++]);
    const int length = std::countl_one(first);
    if (length == 0) continue;
    if (length == 1 || length > 4 || text.size() - at < static_cast<size_t>(length - 1)) {
      return false;
    }
    uint32_t code = first & (0x7fu >> length);
    for (int i = 1; i < length; ++i) {
      const auto next = static_cast<uint8_t>(text[at++]);
      if (next >> 6 != 2) return false;
      code = code << 6 | (next & 0x3fu);
    }
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    if (code < kLeastOfLength[length] || code > 0x10ffff || surrogate) return false;
  }
  return true;
}

}  // namespace remora
