// A call over a WebSocket.
#pragma once

#include <memory>
#include <string>

#include "client/stream/connection.h"
#include "client/stream/websocket/socket_pool.h"

namespace remora {

// It takes a socket from the pool, and gives it back if the server has ended the call. Nothing is
// ever sent twice: an idle socket is checked before the call goes into it.
std::unique_ptr<Call> MakeWebCall(std::shared_ptr<SocketPool> pool, std::string call_step,
                                  Connection::Timeout timeout);

}  // namespace remora
