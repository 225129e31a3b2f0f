// The percent escapes of a URI.
#pragma once

#include <string>
#include <string_view>

namespace remora {

// "a%20b" becomes "a b". A '%' that starts no escape stands for itself.
std::string UnescapeUri(std::string_view uri);

}  // namespace remora
