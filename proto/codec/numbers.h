// Numbers as both brick formats write them: zigzag encoding, and Protocol Buffers' varints.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace remora {

inline uint32_t ZigZag(int value) {
  return static_cast<uint32_t>(value) << 1 ^ static_cast<uint32_t>(value >> 31);
}
inline int UnZigZag(uint32_t value) { return static_cast<int>(value >> 1 ^ (0 - (value & 1))); }

inline void PutNumber(std::string& bytes, uint64_t number) {
  for (; number >= 128; number >>= 7) bytes.push_back(static_cast<char>((number & 127) | 128));
  bytes.push_back(static_cast<char>(number));
}

// Takes a number off the front of `bytes`. Nothing if it is cut short, or longer than `max_bytes`.
inline std::optional<uint64_t> TakeNumber(std::string_view& bytes, int max_bytes) {
  uint64_t number = 0;
  for (int i = 0; i < max_bytes && !bytes.empty(); ++i) {
    const uint64_t byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= (byte & 127) << (7 * i);
    if (byte < 128) return number;
  }
  return std::nullopt;
}

}  // namespace remora
