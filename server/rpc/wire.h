// One call as a transport carries it: whole messages as bytes both ways, and then a status. gRPC
// and the WebSocket each implement it, and every rule of the service lies above it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace remora {

// The protocol's limit on a client's message.
inline constexpr size_t kMaxMessageBytes = 4 << 20;

// How long either transport keeps a connection that does nothing.
struct ConnectionTimes {
  // For a handshake or an HTTP request, and with no call. Longer times let strangers hold sockets;
  // shorter ones fail slow links, and have tools reconnect.
  double handshake_s = 20;
  double idle_s = 300;
  // A settled stream is silent, so it takes pings to tell it from a dead one. This is the silence
  // before a ping, and the wait for its answer. Longer lets a dead client keep its slot; shorter
  // drops a client on a congested link.
  double ping_s = 20;
};

// What a call says before its first message. None of it has been checked.
struct CallHead {
  std::string method;  // Such as "Edit". Empty if it is of another service.
  std::string peer;    // Tells connections apart, as Listener::Use takes it.
  std::string host{};  // The HOST or HOST:PORT by which the client reached the server.
  std::string token{};
  std::vector<std::string> worlds{};
  std::optional<std::string> client{};
};

// Any thread may start an operation, and none blocks. One read and one write may be under way at a
// time, and neither starts after Finish.
class Wire {
 public:
  // Hears of the operations, on the transport's threads and never within the call that starts one.
  // It is destroyed, before its wire, once the status has gone out or the client has gone.
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual void OnReadDone(bool ok) = 0;  // False at the end of the client's messages.
    virtual void OnWriteDone(bool ok) = 0;
    virtual void OnCancel() = 0;  // Every operation fails from now on. Finish must still be called.
  };

  virtual ~Wire() = default;

  [[nodiscard]] virtual const CallHead& head() const = 0;

  virtual void StartRead() = 0;
  // The message of the read that has ended well.
  virtual std::string TakeMessage() = 0;
  virtual void StartWrite(std::string message) = 0;
  // Once. Both go out behind what is being written. Only a good status can have a `reply`.
  virtual void Finish(const absl::Status& status, std::optional<std::string> reply) = 0;
  // Drops the call without waiting for the client. It may run OnCancel at once.
  virtual void Cancel() = 0;
};

// Starts to serve a call. The handler hears nothing before it has been returned.
using OpenCall = std::function<std::unique_ptr<Wire::Handler>(Wire&)>;

}  // namespace remora
