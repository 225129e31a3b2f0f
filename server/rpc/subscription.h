// One client's Subscribe call: carries messages between gRPC and the world's publisher.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include "server/host/hosted_world.h"
#include "server/rpc/gate.h"

namespace remora {

grpc::Status ToGrpc(const absl::Status& status);

// A call that the gate has let in.
struct Admission {
  Caller caller;
  Grant grant;
  std::shared_ptr<HostedWorld> world;
  std::vector<Gate::Place> places;
};

// The open streams of a server. Messages are raw bytes here, because gRPC reports one that doesn't
// parse as the end of the stream.
class Subscriptions {
 public:
  using Reactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

  Subscriptions(Gate& gate, double requests_per_s) : gate_(gate), requests_per_s_(requests_per_s) {}

  // The reactor deletes itself.
  Reactor* Open(grpc::CallbackServerContext* context, absl::StatusOr<Admission> admission);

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
