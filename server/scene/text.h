// Users' names in messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace remora {

// In quotes, on one line, and shortened if it is long.
std::string Quoted(std::string_view text);

// For a name that is not among `names`: "did you mean ...?" with the nearest few, or else what
// there is to choose from.
std::string SuggestNames(std::string_view wanted, std::vector<std::string_view> names);

}  // namespace remora
