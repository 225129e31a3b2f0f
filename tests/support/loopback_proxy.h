// A bad network between a client and a test's server, both on 127.0.0.1.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>

namespace remora::test {

struct LinkQuality {
  std::chrono::milliseconds round_trip{0};
  double bits_per_second = 1e12;  // Each way, for each connection.
};

class LoopbackProxy {
 public:
  // `server` is 127.0.0.1:PORT.
  explicit LoopbackProxy(const std::string& server, LinkQuality quality = {});
  LoopbackProxy(const LoopbackProxy&) = delete;
  LoopbackProxy& operator=(const LoopbackProxy&) = delete;
  ~LoopbackProxy();

  [[nodiscard]] const std::string& address() const { return address_; }

  // All that TCP has carried to the clients.
  [[nodiscard]] uint64_t bytes_down() const { return bytes_down_; }
  // And to the server.
  [[nodiscard]] uint64_t bytes_up() const { return bytes_up_; }

  // Closes the present connections, and loses what is on its way.
  void Cut() { cut_ = true; }

  // Later connections go to this server.
  void Redirect(const std::string& server);

 private:
  void Run();

  const LinkQuality quality_;
  int listener_;
  std::string address_;
  std::atomic<uint16_t> server_port_ = 0;
  std::atomic<uint64_t> bytes_down_ = 0;
  std::atomic<uint64_t> bytes_up_ = 0;
  std::atomic<bool> cut_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace remora::test
