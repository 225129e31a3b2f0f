// The Subscribe calls: each carries bytes between gRPC and a Subscriber, and decides nothing.
#pragma once

#include "server/rpc/admission.h"
#include "server/rpc/server_call.h"

namespace remora {

// Messages are raw bytes here, because gRPC reports one that doesn't parse as the end of the
// stream.
class GrpcStreams {
 public:
  GrpcStreams(Gate& gate, LastingCalls& lasting, Deadlines& deadlines, double requests_per_s,
              const Patience& patience)
      : gate_(gate),
        lasting_(lasting),
        deadlines_(deadlines),
        requests_per_s_(requests_per_s),
        patience_(patience) {}

  // The reactor deletes itself.
  BytesReactor* Open(grpc::CallbackServerContext* context, absl::StatusOr<Admission> admission);

 private:
  class Stream;

  Gate& gate_;
  LastingCalls& lasting_;
  Deadlines& deadlines_;
  const double requests_per_s_;
  const Patience patience_;
};

}  // namespace remora
