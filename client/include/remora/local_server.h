// A server inside the caller's own process, for a single-player game or an editor. Link
// remora::server. remora_server.h has the contracts.
//
//   auto server = remora::LocalServer::Start({"house.glb"});
//   auto client = remora::Client::Open({.address = server->address(), .token = server->token()});
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "remora/remora_server.h"
#include "remora/status.h"

namespace remora {

class LocalServer {
 public:
  // Takes the arguments of remora-server.
  static Result<LocalServer> Start(const std::vector<std::string>& arguments) {
    std::vector<const char*> texts;
    texts.reserve(arguments.size());
    for (const std::string& argument : arguments) texts.push_back(argument.c_str());
    RemoraServer* server = nullptr;
    const Status status = ToStatus(remora_server_start(texts.data(), texts.size(), &server));
    if (!status.ok()) return status;
    return LocalServer(server);
  }

  [[nodiscard]] const char* address() const { return remora_server_address(server_.get()); }
  [[nodiscard]] const char* token() const { return remora_server_token(server_.get()); }

  Result<std::string> MintToken(const char* role, const char* subject, double seconds) const {
    const char* token = nullptr;
    const Status status =
        ToStatus(remora_server_mint_token(server_.get(), role, subject, seconds, &token));
    if (!status.ok()) return status;
    return std::string(token);
  }

  // The destructor does the same, but can't say whether the caches were saved.
  Status Stop() && { return ToStatus(remora_server_stop(server_.release())); }

 private:
  explicit LocalServer(RemoraServer* server) : server_(server, remora_server_stop) {}

  static Status ToStatus(int code) {
    return {static_cast<RemoraCode>(code), code == kRemoraOk ? "" : remora_server_last_error()};
  }

  std::unique_ptr<RemoraServer, int (*)(RemoraServer*)> server_;
};

}  // namespace remora
