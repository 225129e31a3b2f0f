#include "proto/wording/uri_escapes.h"

#include <charconv>
#include <cstdint>

#include "absl/strings/ascii.h"

namespace remora {

std::string UnescapeUri(std::string_view uri) {
  std::string text;
  for (size_t i = 0; i < uri.size(); ++i) {
    if (uri[i] == '%' && i + 2 < uri.size() && absl::ascii_isxdigit(uri[i + 1]) &&
        absl::ascii_isxdigit(uri[i + 2])) {
      uint8_t byte = 0;
      std::from_chars(&uri[i + 1], &uri[i + 1] + 2, byte, 16);
      text += static_cast<char>(byte);
      i += 2;
    } else {
      text += uri[i];
    }
  }
  return text;
}

}  // namespace remora
