// Makes text from a file, a client or a server safe to print. Programs call it where a line leaves
// the process, so the code that composes a message need not.
#pragma once

#include <string>
#include <string_view>

namespace remora {

// The text as one line of UTF-8 that can't steer a terminal or reorder what it shows. Controls,
// line breaks and changes of writing direction become escapes like \n and \u001b, and a byte that
// is not UTF-8 becomes one like \xff. All else stays. So a line of JSON keeps its value.
std::string Printable(std::string_view text);

}  // namespace remora
