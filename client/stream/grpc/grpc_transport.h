// A session's stream as gRPC's Subscribe call.
#pragma once

#include <memory>

#include "client/stream/transport.h"

namespace remora {

class GrpcChannel;

// It starts no thread: gRPC does its reading and writing within Wait.
std::unique_ptr<Transport> MakeGrpcTransport(const GrpcChannel& channel);

}  // namespace remora
