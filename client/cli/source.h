// SOURCE, the argument of the commands that read light: HOST:PORT or a baked file.
#pragma once

#include <string>

#include "client/cli/connection_flags.h"
#include "remora/client.h"

namespace remora::cli {

class SourceFlags {
 public:
  // Adds SOURCE and the connection's flags.
  void Declare(Flags& flags);

  // `options` says all but where the light comes from. It does not wait for a server.
  [[nodiscard]] absl::StatusOr<Client> Open(RemoraClientOptions options) const;

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] bool is_server() const;

  // Waits until the source has answered, or says why it hasn't. An address where nobody listens
  // gets a few seconds, in case its server is just starting.
  [[nodiscard]] absl::Status AwaitAnswer(const Client& client, double timeout_s) const;

 private:
  std::string source_;
  ConnectionFlags connection_;
};

}  // namespace remora::cli
