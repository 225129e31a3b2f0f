// A session's stream as the Subscribe call of a WebSocket that carries nothing else.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "client/stream/transport.h"
#include "client/stream/websocket/route.h"

namespace remora {

// `call_step` gives the first frame of each stream.
std::unique_ptr<Transport> MakeWebTransport(const std::shared_ptr<const WebRoute>& route,
                                            std::function<std::string()> call_step);

}  // namespace remora
