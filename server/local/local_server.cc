// The functions of remora_server.h.
#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "proto/digest/digest.h"
#include "proto/token/token.h"
#include "remora/remora_server.h"
#include "server/backend_choice.h"
#include "server/server_flags.h"

struct RemoraServer {
  std::string signing_key = remora::RandomSecret();
  std::string token;
  std::unique_ptr<remora::SharedDevice> device;
  std::unique_ptr<remora::Server> server;
  std::atomic<bool> stop = false;
  std::future<absl::Status> run;
};

namespace remora {
namespace {

// It outlasts any process, and is still a number that JSON keeps exactly.
constexpr double kLongestTokenS = 1e10;

thread_local std::string last_server_error;

// No exception may cross into C.
template <typename Work>
int Guarded(const Work& work) {
  absl::Status status;
  try {
    status = work();
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  if (!status.ok()) last_server_error = std::string(status.message());
  return static_cast<int>(status.code());
}

std::string Mint(const RemoraServer& server, Role role, const char* subject, double seconds) {
  return SignToken({role, {"*"}, subject, absl::Now() + absl::Seconds(seconds)},
                   server.signing_key);
}

absl::Status StartLocal(std::vector<const char*> arguments, RemoraServer& local) {
  ServerFlags defaults;
  defaults.options.listen = "127.0.0.1:0";
  defaults.options.signing_key = local.signing_key;
  defaults.options.owns_process = false;
  defaults.log_level = Severity::kWarning;
  arguments.insert(arguments.begin(), "remora-server");
  const absl::StatusOr<ServerFlags> flags =
      ParseServerFlags(static_cast<int>(arguments.size()), arguments.data(), std::move(defaults));
  if (absl::IsCancelled(flags.status())) return absl::CancelledError("the flags ask for no server");
  if (!flags.ok()) return flags.status();
  ConfigureLog(flags->log_format, flags->log_level);
  const absl::StatusOr<BackendChoice> choice = ChooseBackend(flags->backend);
  if (!choice.ok()) return choice.status();
  local.device = std::make_unique<SharedDevice>(choice->backend, choice->device);
  absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(flags->options, *local.device);
  if (!server.ok()) return server.status();
  local.server = *std::move(server);
  local.token = Mint(local, Role::kEditor, "", kLongestTokenS);
  local.run = std::async(std::launch::async, [&local] { return local.server->Run(local.stop); });
  return absl::OkStatus();
}

}  // namespace
}  // namespace remora

const char* remora_server_last_error() { return remora::last_server_error.c_str(); }

int remora_server_start(const char* const* arguments, size_t count, RemoraServer** server) {
  return remora::Guarded([&] {
    if (server == nullptr) return absl::InvalidArgumentError("`server` is null");
    *server = nullptr;
    if (count > 0 &&
        (arguments == nullptr || std::count(arguments, arguments + count, nullptr) > 0)) {
      return absl::InvalidArgumentError("an argument is null");
    }
    auto local = std::make_unique<RemoraServer>();
    absl::Status status = remora::StartLocal({arguments, arguments + count}, *local);
    if (status.ok()) *server = local.release();
    return status;
  });
}

const char* remora_server_address(const RemoraServer* server) {
  return server->server->address().c_str();
}

const char* remora_server_token(const RemoraServer* server) { return server->token.c_str(); }

int remora_server_mint_token(const RemoraServer* server, const char* role, const char* subject,
                             double seconds, const char** token) {
  thread_local std::string minted;
  return remora::Guarded([&] {
    if (server == nullptr || token == nullptr) {
      return absl::InvalidArgumentError("`server` or `token` is null");
    }
    const std::optional<remora::Role> known = remora::ParseRole(role != nullptr ? role : "");
    if (!known)
      return absl::InvalidArgumentError("a role is viewer, contributor, player or editor");
    if (subject == nullptr) subject = "";
    if (known == remora::Role::kPlayer && !remora::IsPlayerName(subject)) {
      return absl::InvalidArgumentError("a player's token needs the player's name as its subject");
    }
    if (!(seconds > 0)) return absl::InvalidArgumentError("a token must last some seconds");
    minted = remora::Mint(*server, *known, subject, std::min(seconds, remora::kLongestTokenS));
    *token = minted.c_str();
    return absl::OkStatus();
  });
}

int remora_server_stop(RemoraServer* server) {
  const std::unique_ptr<RemoraServer> local(server);
  if (local == nullptr) return 0;
  local->stop = true;
  return remora::Guarded([&] { return local->run.get(); });
}
