// The sockets whose calls have ended, kept to spare the next calls their handshakes.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "client/stream/websocket/web_socket.h"

namespace remora {

// Thread-safe.
class SocketPool {
 public:
  struct Entry {
    std::unique_ptr<WebSocket> socket;
    std::optional<StreamTime> idle_since;  // None for one that has yet to be opened.
  };

  explicit SocketPool(std::shared_ptr<const WebRoute> route) : route_(std::move(route)) {}

  [[nodiscard]] const WebRoute& route() const { return *route_; }

  // The one that was used last, which the server may have closed since, or a new one.
  Entry Take();
  void Keep(Entry entry);

 private:
  const std::shared_ptr<const WebRoute> route_;
  std::mutex mutex_;
  std::deque<Entry> idle_;  // The oldest first.
};

}  // namespace remora
