// A WebSocket to a server's --web port. It starts no thread, but for the look-up of a name: it
// reads, writes and pings within Wait. So a caller who stops waiting holds the server back.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "client/stream/websocket/route.h"
#include "proto/transport/stream_time.h"

namespace remora {

struct SocketEvent {
  enum class Kind : uint8_t {
    kNone,     // The deadline passed, or Wake was called.
    kWritten,  // All that was queued.
    kText,
    kBinary,
    kClosed,  // It did not open, or it broke.
  };

  Kind kind = Kind::kNone;
  std::string bytes{};    // With kText and kBinary: a whole message.
  absl::Status status{};  // With kClosed: why, in words for a user.
};

// For one thread at a time, but any may call Wake. Only Wait blocks.
class WebSocket {
 public:
  static std::unique_ptr<WebSocket> Create(std::shared_ptr<const WebRoute> route);
  virtual ~WebSocket() = default;

  // Starts a new connection in place of any other.
  virtual void Open() = 0;
  // No event of this connection follows.
  virtual void Close() = 0;

  // These queue a message, also while it opens. Without a connection they do nothing.
  virtual void WriteText(std::string text) = 0;
  virtual void WriteBinary(std::string bytes) = 0;
  [[nodiscard]] virtual bool writing() const = 0;

  // With a deadline that has passed, it still handles what has arrived.
  virtual SocketEvent Wait(StreamTime deadline) = 0;
  // Ends the present Wait, or else the next.
  virtual void Wake() = 0;
};

}  // namespace remora
