// Where a server listens, and how it reads the files of its settings.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace remora {

struct ListenAddress {
  std::string host;          // As it was given.
  std::string numeric_host;  // The first address that it stands for; IPv6 in brackets.
  int port = 0;
  bool loopback = false;

  [[nodiscard]] bool wildcard() const {
    return numeric_host == "0.0.0.0" || numeric_host == "[::]";
  }
};

absl::StatusOr<ListenAddress> ResolveListenAddress(const std::string& host_and_port);

// The whole of a file of 16 MiB at most.
absl::StatusOr<std::string> ReadSettingsFile(const std::filesystem::path& path);

}  // namespace remora
