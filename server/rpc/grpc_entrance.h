// How gRPC's calls become Wires. It decides nothing.
#pragma once

#include <memory>

#include "server/rpc/server_call.h"
#include "server/rpc/wire.h"

namespace grpc {
class ServerBuilder;
}

namespace remora {

class GrpcEntrance {
 public:
  explicit GrpcEntrance(OpenCall open);
  ~GrpcEntrance();

  // The entrance must outlive the server that is built. Calls of gRPC's reflection, which hold a
  // thread each, are cancelled once they have lasted `reflection_s`.
  void Register(grpc::ServerBuilder& builder, Deadlines& deadlines, double reflection_s);

 private:
  class Methods;

  std::unique_ptr<Methods> methods_;
};

}  // namespace remora
