// What the client's calls and its stream share of gRPC: the channel, the metadata and the errors.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/generic/generic_stub.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "client/stream/connection.h"

namespace remora {

// On the wire every kind of call is a stream both ways.
using GrpcStream = grpc::GenericClientAsyncReaderWriter;

// A call on a channel that has failed first waits this long for a new socket: only a waiting thread
// drives the attempt, which gRPC by itself steps every 5 s. A shorter wait misses a distant server
// that is back; a longer one delays the error, and the end of a session.
inline constexpr std::chrono::milliseconds kReconnectWait{200};

// Thread-safe. Copies share the socket and the token.
class GrpcChannel {
 public:
  explicit GrpcChannel(const ConnectionOptions& options);

  [[nodiscard]] grpc::Channel& channel() const { return *channel_; }
  [[nodiscard]] const std::string& address() const { return address_; }

  [[nodiscard]] std::string token() const;
  void SetToken(const std::string& token);

  // A call that names the world and this client. It has yet to be started.
  std::unique_ptr<GrpcStream> Prepare(std::string_view method, const std::string& token,
                                      grpc::ClientContext& context,
                                      grpc::CompletionQueue& queue) const;

  // A call's status, in words that tell a user which server failed and how.
  [[nodiscard]] absl::Status Explain(std::string_view method, const grpc::Status& status) const;

 private:
  struct SharedToken {
    std::mutex mutex;
    std::string text;
  };

  std::string address_;
  std::string route_;  // The address, and any proxy.
  std::string world_;
  std::string client_id_;
  std::shared_ptr<SharedToken> token_ = std::make_shared<SharedToken>();
  bool tls_;
  std::shared_ptr<grpc::Channel> channel_;
};

// Shuts a queue down and empties it, as gRPC requires before it is destroyed.
void ShutDown(grpc::CompletionQueue& queue);

}  // namespace remora
