// The server's port. It accepts connections only while the process has descriptors to spare, and
// makes room by closing those that carry no call. It knows nothing of gRPC, whose own listener
// takes every descriptor that it can get and, in release 1.51, gives up at the first error.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "proto/transport/stream_time.h"
#include "server/rpc/endpoint.h"

namespace remora {

// Thread-safe once started.
class Listener {
 public:
  // Takes over `socket`, which `listening` accepted, and closes it when the connection has ended.
  using Serve = std::function<void(int listening, int socket)>;

  // A connection has `newcomer_s` for its first call before it may be closed to make room.
  explicit Listener(double newcomer_s) : newcomer_s_(newcomer_s) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { Stop(); }

  // Returns the port. A connection ends when its data has gone unconfirmed for `dead_link_ms`.
  absl::StatusOr<int> Bind(const ListenAddress& address, int dead_link_ms);
  void Start(Serve serve);
  // Closes the port. The connections go on.
  void Stop();

  // Whether a connection that came now would be served at once.
  [[nodiscard]] bool accepting() const { return accepting_; }

  // While the result lasts, the connection of this caller is not closed to make room. `peer` is
  // like ipv4:127.0.0.1:50000. The listener must outlive the result.
  [[nodiscard]] std::shared_ptr<void> Use(const std::string& peer);

 private:
  struct Connection {
    int socket = -1;
    ino_t inode = 0;  // Tells whether that number still stands for this connection.
    int calls = 0;
    bool has_called = false;
    StreamTime spare_from;  // Unless it has calls.
  };
  enum class Room : uint8_t { kFree, kByClosing, kSoon, kNone };

  void Run();
  // With kByClosing, `spare` is the connection to close.
  Room FindRoom(Connection& spare);
  // Whether it was closed.
  [[nodiscard]] bool Close(const Connection& connection) const;
  // False if the system had no descriptor or memory for it.
  bool Accept(bool serve);
  void ForgetClosed();
  void SetAccepting(bool accepting);

  const double newcomer_s_;
  int socket_ = -1;
  Serve serve_;
  std::atomic<bool> accepting_ = true;
  std::atomic<bool> stopping_ = false;
  StreamTime warned_at_ = StreamTime::min();
  size_t forget_at_size_ = 0;

  std::mutex mutex_;
  std::map<std::string, Connection> connections_;  // By the peer's HOST:PORT.
  std::thread thread_;
};

}  // namespace remora
