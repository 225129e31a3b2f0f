// In place of own_server.cc in the small program, which can't load the server's library.
#include "client/cli/own_server.h"

namespace remora::cli {

absl::StatusOr<OwnServer> StartOwnServer(const std::vector<std::string>& /*arguments*/) {
  return absl::UnimplementedError(
      "this small build can't light a scene itself; give a server's HOST:PORT or a baked file");
}

}  // namespace remora::cli
