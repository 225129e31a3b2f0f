// The flags of every command that talks to a server.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "remora/client.h"

namespace remora {
struct ConnectionOptions;
}

namespace remora::cli {

// All of a file or a pipe.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

// A token or a key, without the byte-order mark and the white space that editors put around it.
absl::StatusOr<std::string> ReadSecretFile(const std::string& path);

class ConnectionFlags {
 public:
  // Adds --world, --token-file, --tls, --tls-ca and --tls-name. The address is the command's own.
  void Declare(Flags& flags);

  // Reads the files that the flags name. Without --token-file, the token is $REMORA_TOKEN.
  [[nodiscard]] absl::StatusOr<ConnectionOptions> Options(const std::string& address) const;
  // The same for a client of the public API. `options` says all but how to connect.
  [[nodiscard]] absl::StatusOr<Client> OpenClient(const std::string& address,
                                                  RemoraClientOptions options) const;

 private:
  // Sets all the options that say how to connect. `token` holds the text that they point to.
  absl::Status Fill(const std::string& address, std::string& token,
                    RemoraClientOptions& options) const;

  std::string world_;
  std::string token_file_;
  bool tls_ = false;
  std::string ca_file_;
  std::string server_name_;
};

}  // namespace remora::cli
