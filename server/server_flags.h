// remora-server's command line and its config file.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/host/log.h"
#include "server/rpc/server.h"

namespace remora {

struct ServerFlags {
  ServerOptions options;
  std::string backend = "auto";
  LogFormat log_format = LogFormat::kPlain;
  Severity log_level = Severity::kInfo;
};

// CANCELLED once it has answered --help or --version.
absl::StatusOr<ServerFlags> ParseServerFlags(int argc, const char* const* argv,
                                             ServerFlags defaults = {});

}  // namespace remora
