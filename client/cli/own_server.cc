#include "client/cli/own_server.h"

#include <dlfcn.h>

#include "absl/strings/str_cat.h"
#include "client/cli/output.h"
#include "remora/remora_server.h"

#define REMORA_FIND(function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

namespace remora::cli {

absl::StatusOr<OwnServer> StartOwnServer(const std::vector<std::string>& arguments) {
  // It stays open, as gRPC's threads outlive a server.
  void* library = dlopen("libremora-server.so.0", RTLD_NOW);
  if (library == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("lighting a scene here needs the server's library: ", dlerror()));
  }
  const auto last_error = REMORA_FIND(remora_server_last_error);
  std::vector<const char*> texts;
  texts.reserve(arguments.size());
  for (const std::string& argument : arguments) texts.push_back(argument.c_str());
  RemoraServer* server = nullptr;
  if (const int code = REMORA_FIND(remora_server_start)(texts.data(), texts.size(), &server)) {
    return absl::Status(static_cast<absl::StatusCode>(code), last_error());
  }
  const auto stop = [library, last_error](RemoraServer* stopped) {
    if (REMORA_FIND(remora_server_stop)(stopped) != 0) PrintMessage(last_error());
  };
  return OwnServer{REMORA_FIND(remora_server_address)(server),
                   REMORA_FIND(remora_server_token)(server),
                   std::shared_ptr<RemoraServer>(server, stop)};
}

}  // namespace remora::cli
