#include "proto/wording/printable.h"

#include <utf8cpp/utf8.h>

#include <cstdint>

#include "absl/strings/str_format.h"

namespace remora {
namespace {

// Unicode's categories Cc, Zl and Zp, and its property Bidi_Control.
bool SteersDisplay(uint32_t c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void AppendPrintable(std::string_view valid_utf8, std::string& line) {
  for (auto at = valid_utf8.begin(); at != valid_utf8.end();) {
    const auto start = at;
    const uint32_t c = utf8::unchecked::next(at);
    if (c == '\n') {
      line += "\\n";
    } else if (SteersDisplay(c)) {
      absl::StrAppendFormat(&line, "\\u%04x", c);
    } else {
      line.append(start, at);
    }
  }
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string line;
  while (true) {
    const size_t valid = utf8::find_invalid(text.begin(), text.end()) - text.begin();
    AppendPrintable(text.substr(0, valid), line);
    if (valid == text.size()) return line;
    absl::StrAppendFormat(&line, "\\x%02x", static_cast<uint8_t>(text[valid]));
    text.remove_prefix(valid + 1);
  }
}

}  // namespace remora
