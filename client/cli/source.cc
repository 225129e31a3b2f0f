#include "client/cli/source.h"

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "absl/strings/match.h"
#include "client/client_impl.h"
#include "client/conversions.h"
#include "client/stream/proxy.h"

namespace remora::cli {
namespace {

// How long nobody may listen at an address. Longer makes a mistyped address slow to fail, and
// shorter gives up on a server that a script has just started.
constexpr double kServerStartGraceS = 5;
// How often a wait looks at that. Longer overshoots it, and shorter wakes more often.
constexpr double kAnswerPollS = 0.1;

}  // namespace

void SourceFlags::Declare(Flags& flags) {
  flags.Add("SOURCE", &source_, "HOST:PORT, a baked file, or a .gltf or .glb to light here")
      .Required();
  flags
      .Add("--server-flag", &server_flags_,
           "For a scene: a flag of remora-server, as in --server-flag=--sky=9,9,9; repeatable")
      .Value("FLAG")
      .OneAtATime();
  connection_.Declare(flags);
}

bool SourceFlags::is_scene() const {
  return absl::EndsWithIgnoreCase(source_, ".glb") || absl::EndsWithIgnoreCase(source_, ".gltf");
}

// A mistyped address should get an error about addresses, and a mistyped path one about files.
bool SourceFlags::is_address() const {
  std::error_code error;
  if (std::filesystem::exists(source_, error)) return false;
  return source_.find("://") != std::string::npos ||
         (source_.find(':') != std::string::npos &&
          source_.find_first_of("/\\") == std::string::npos);
}

absl::StatusOr<Client> SourceFlags::Open(RemoraClientOptions options) {
  if (is_scene()) {
    std::vector<std::string> arguments = server_flags_;
    arguments.insert(arguments.begin(), source_.starts_with('-') ? "./" + source_ : source_);
    absl::StatusOr<OwnServer> server = StartOwnServer(arguments);
    if (!server.ok()) return server.status();
    own_server_ = *std::move(server);
    options.address = own_server_.address.c_str();
    options.token = own_server_.token.c_str();
    return ToAbsl(Client::Open(options));
  }
  if (!server_flags_.empty())
    return absl::InvalidArgumentError("--server-flag is for a SOURCE that is a scene");
  if (is_address()) return connection_.OpenClient(source_, options);
  options.baked_file = source_.c_str();
  absl::StatusOr<Client> client = ToAbsl(Client::Open(options));
  if (!client.ok()) return client;
  // The library finds damage only as it reads, and by then a command may have shown wrong light.
  if (absl::Status status = client->impl()->session().file()->Verify(); !status.ok()) return status;
  return client;
}

absl::Status SourceFlags::AwaitAnswer(const Client& client, double timeout_s) const {
  const auto start = std::chrono::steady_clock::now();
  for (double waited_s = 0;;) {
    const Status status = client.WaitForSource(std::min(kAnswerPollS, timeout_s - waited_s));
    waited_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const bool silent = status.code() == kRemoraDeadlineExceeded;
    const bool starting = status.code() == kRemoraUnavailable && waited_s < kServerStartGraceS;
    if ((silent || starting) && waited_s < timeout_s) continue;
    if (silent) {
      return absl::DeadlineExceededError((is_address() ? DescribeRoute(source_) : source_) +
                                         " did not answer in time");
    }
    return ToAbsl(status);
  }
}

}  // namespace remora::cli
