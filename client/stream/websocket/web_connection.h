// The carrier that is a WebSocket. docs/protocol.md describes it.
#pragma once

#include <memory>

#include "client/stream/connection.h"
#include "client/stream/websocket/route.h"

namespace remora {

// MakeConnection, with times of the caller's own.
absl::StatusOr<std::shared_ptr<Connection>> MakeWebConnection(const ConnectionOptions& options,
                                                              const SocketTimes& times);

}  // namespace remora
