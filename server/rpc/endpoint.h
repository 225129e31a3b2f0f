// Where a server listens, and the TLS files that it does so with.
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
};

absl::StatusOr<ListenAddress> ResolveListenAddress(const std::string& host_and_port);

struct TlsIdentity {
  std::string certificates_pem;
  std::string key_pem;
};

// Also checks that the two belong together.
absl::StatusOr<TlsIdentity> ReadTlsIdentity(const std::filesystem::path& certificates,
                                            const std::filesystem::path& key);

// The whole of a file of 16 MiB at most.
absl::StatusOr<std::string> ReadSettingsFile(const std::filesystem::path& path);

}  // namespace remora
