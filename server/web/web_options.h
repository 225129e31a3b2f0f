// The flags of the port for browsers.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace remora {

struct WebOptions {
  std::string listen;                // HOST:PORT, or empty for no such port.
  std::string url;                   // The page's public address, or empty.
  std::vector<std::string> origins;  // Whose pages may connect, besides the server's own.
  std::filesystem::path page;        // Empty for share/remora/web beside the program's folder.
};

}  // namespace remora
