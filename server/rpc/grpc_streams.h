// The Subscribe calls: each carries bytes between gRPC and a Subscriber, and decides nothing.
#pragma once

#include <mutex>
#include <set>

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include "server/rpc/admission.h"

namespace remora {

grpc::Status ToGrpc(const absl::Status& status);

// The open streams of a server. Messages are raw bytes here, because gRPC reports one that doesn't
// parse as the end of the stream.
class GrpcStreams {
 public:
  using Reactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

  GrpcStreams(Gate& gate, double requests_per_s) : gate_(gate), requests_per_s_(requests_per_s) {}

  // The reactor deletes itself.
  Reactor* Open(grpc::CallbackServerContext* context, absl::StatusOr<Admission> admission);

  // Gives the caller's token to the streams of its client, and returns how many those are.
  absl::StatusOr<uint32_t> Renew(const Admission& renewal);

  // Ends the streams whose token has lapsed or whose world has stopped.
  void Sweep(bool tokens_changed);

 private:
  class Stream;

  Gate& gate_;
  const double requests_per_s_;
  std::mutex mutex_;  // Taken before a stream's own.
  std::set<Stream*> streams_;
};

}  // namespace remora
