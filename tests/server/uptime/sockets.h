// Plain TCP sockets on 127.0.0.1.
#pragma once

#include <string>
#include <utility>

namespace remora::test {

class Socket {
 public:
  // `address` is 127.0.0.1:PORT.
  static Socket Connect(const std::string& address);
  // On a free port.
  static Socket Listen();

  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::string address() const;
  [[nodiscard]] Socket Accept() const;
  // Whether a connection, data or the end is waiting.
  [[nodiscard]] bool readable() const;

  void Send(const std::string& text) const;
  // Reads until `end` has come, or the connection has ended.
  [[nodiscard]] std::string ReadUntil(const std::string& end) const;

 private:
  explicit Socket(int descriptor);

  int descriptor_;
};

// The whole response.
std::string HttpGet(const std::string& address, const std::string& path);
// Its status code, or 0.
int HttpStatus(const std::string& address, const std::string& path);

}  // namespace remora::test
