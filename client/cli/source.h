// SOURCE, the argument of the commands that read light: HOST:PORT, a baked file, or a scene to
// light in this process.
#pragma once

#include <string>
#include <vector>

#include "client/cli/connection_flags.h"
#include "client/cli/own_server.h"
#include "remora/client.h"

namespace remora::cli {

class SourceFlags {
 public:
  // Adds SOURCE and the connection's flags.
  void Declare(Flags& flags);

  // `options` says all but where the light comes from. It waits for a scene to load and checks all
  // of a baked file, but does not wait for a server to answer.
  [[nodiscard]] absl::StatusOr<Client> Open(RemoraClientOptions options);

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] bool is_server() const { return is_scene() || is_address(); }

  // Waits until the source has answered, or says why it hasn't. An address where nobody listens
  // gets a few seconds, in case its server is just starting.
  [[nodiscard]] absl::Status AwaitAnswer(const Client& client, double timeout_s) const;

 private:
  [[nodiscard]] bool is_scene() const;
  [[nodiscard]] bool is_address() const;

  std::string source_;
  ConnectionFlags connection_;
  std::vector<std::string> server_flags_;
  OwnServer own_server_;
};

}  // namespace remora::cli
