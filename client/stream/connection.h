// A channel to one world of a server, for calls and for a session's stream.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace google::protobuf {
class MessageLite;
}

namespace remora {

class Transport;

struct ConnectionOptions {
  std::string address;  // HOST:PORT.
  std::string world;    // Empty for the server's default.
  std::string token;    // Empty for none.
  bool tls = false;
  std::string root_certificates_pem;  // With `tls`. Empty trusts the system's.
  std::string server_name;            // With `tls`: the name to verify, if not the address's host.
};

// One call of any kind. Its methods block. One thread at a time may use it, but any may cancel.
// Destroying an unfinished call cancels it.
class Call {
 public:
  virtual ~Call() = default;

  // False once the call has ended; Finish tells why.
  virtual bool Write(const google::protobuf::MessageLite& message) = 0;
  virtual bool Read(google::protobuf::MessageLite* message) = 0;

  // Says that no more will be written. A server-streaming method waits for this.
  virtual void CloseWrites() = 0;

  // The call's status. Call it once, after Read has returned false.
  virtual absl::Status Finish() = 0;

  virtual void Cancel() = 0;

  // The whole of a call with one request and one response.
  absl::Status Exchange(const google::protobuf::MessageLite& request,
                        google::protobuf::MessageLite* response);
};

// INVALID_ARGUMENT for text that can't be a token.
absl::Status CheckToken(const std::string& token);

// Thread-safe. All its calls carry the same random `remora-client`. It connects when first used and
// again after a loss. A call fails at once, with UNAVAILABLE and the address, while the server
// can't be reached. Methods are named as in service.proto: "GetStats".
class Connection {
 public:
  using Timeout = std::optional<std::chrono::milliseconds>;

  // INVALID_ARGUMENT for an address, world or token that can't be one.
  static absl::StatusOr<std::shared_ptr<Connection>> Create(const ConnectionOptions& options);
  virtual ~Connection() = default;

  // Starts a call. The timeout is for the whole of it. This does not block.
  virtual std::unique_ptr<Call> Start(std::string_view method, Timeout timeout = {}) = 0;

  // The same with another token, for this call alone.
  virtual std::unique_ptr<Call> StartAs(const std::string& token, std::string_view method,
                                        Timeout timeout) = 0;

  // For the calls and streams that start from now on.
  virtual void SetToken(const std::string& token) = 0;

  // What carries a session's Subscribe calls, one after another. This does not block.
  virtual std::unique_ptr<Transport> MakeTransport() = 0;

  // A call with one request and one response.
  absl::Status Request(std::string_view method, const google::protobuf::MessageLite& request,
                       google::protobuf::MessageLite* response, Timeout timeout);
};

}  // namespace remora
