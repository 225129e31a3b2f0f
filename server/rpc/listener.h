// The server's ports. It accepts connections only while the process has descriptors to spare, and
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
#include <vector>

#include "absl/status/status.h"
#include "proto/transport/stream_time.h"
#include "server/rpc/endpoint.h"

namespace remora {

// Thread-safe once started.
class Listener {
 public:
  // Takes over `socket`, which `listening` accepted, and closes it when the connection has ended.
  // `peer` is the connection's name for Use.
  using Serve = std::function<void(int listening, int socket, const std::string& peer)>;

  // A connection has `newcomer_s` for its first call before it may be closed to make room.
  explicit Listener(double newcomer_s) : newcomer_s_(newcomer_s) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { Stop(); }

  // Opens one more port, and returns its number. A connection ends when its data has gone
  // unconfirmed for `dead_link_s`. Its name is the peer's HOST:PORT, after `prefix`.
  absl::StatusOr<int> Bind(const ListenAddress& address, double dead_link_s, std::string prefix,
                           Serve serve);
  void Start();
  // Closes the ports. The connections go on.
  void Stop();

  // Whether a connection that came now would be served at once.
  [[nodiscard]] bool accepting() const { return accepting_; }

  // While the result lasts, the connection of this caller is not closed to make room. `peer` is a
  // connection's name, or like ipv4:127.0.0.1:50000 for a port that has no prefix. The listener
  // must outlive the result.
  [[nodiscard]] std::shared_ptr<void> Use(const std::string& peer);

  // The numeric address of this machine that `peer` has connected to, IPv6 in brackets. Or empty.
  [[nodiscard]] std::string OwnHost(const std::string& peer);

 private:
  struct Port {
    int socket;
    std::string prefix;
    Serve serve;
  };
  struct Connection {
    int socket = -1;
    std::string own_host{};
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
  bool Accept(const Port& port, bool serve);
  void ForgetClosed();
  void SetAccepting(bool accepting);

  const double newcomer_s_;
  std::vector<Port> ports_;
  std::atomic<bool> accepting_ = true;
  std::atomic<bool> stopping_ = false;
  StreamTime warned_at_ = StreamTime::min();
  size_t forget_at_size_ = 0;

  std::mutex mutex_;
  std::map<std::string, Connection> connections_;  // By name.
  std::thread thread_;
};

}  // namespace remora
