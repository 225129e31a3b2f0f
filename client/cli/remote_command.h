// What the commands that make plain calls to a server have in common.
#pragma once

#include <chrono>
#include <string>

#include "client/cli/command.h"
#include "client/cli/connection_flags.h"
#include "client/cli/output.h"
#include "client/stream/connection.h"

namespace google::protobuf {
class Message;
}

namespace remora::cli {

class RemoteCommand : public Command {
 public:
  void Declare(Flags& flags) final;
  absl::Status Run() final;

 protected:
  // Shorter gives up on a server that is busy with a long tick; longer hangs on a silent one.
  static constexpr std::chrono::seconds kCallTimeout{60};

  virtual void DeclareOwn(Flags& flags) = 0;
  virtual absl::Status RunWith(Connection& connection) = 0;

  // The world that the command's own flags name, if they do.
  [[nodiscard]] virtual std::string OwnWorld() const { return ""; }

 private:
  std::string address_;
  ConnectionFlags connection_;
};

// One line of JSON with every field. Unlike in Protocol Buffers' mapping, counts are numbers.
std::string ToPlainJson(const google::protobuf::Message& message);

}  // namespace remora::cli
