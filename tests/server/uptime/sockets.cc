#include "tests/server/uptime/sockets.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "tests/support/server_process.h"

namespace remora::test {
namespace {

int Checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

sockaddr_in LoopbackPort(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

}  // namespace

Socket::Socket(int descriptor) : descriptor_(Checked(descriptor)) {
  const timeval timeout{kHangTimeoutS, 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Socket Socket::Connect(const std::string& address) {
  Socket made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in to = LoopbackPort(std::stoi(address.substr(address.rfind(':') + 1)));
  Checked(connect(made.descriptor_, reinterpret_cast<const sockaddr*>(&to), sizeof to));
  return made;
}

Socket Socket::Listen() {
  Socket made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in any = LoopbackPort(0);
  Checked(bind(made.descriptor_, reinterpret_cast<const sockaddr*>(&any), sizeof any));
  Checked(listen(made.descriptor_, SOMAXCONN));
  return made;
}

std::string Socket::address() const {
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  Checked(getsockname(descriptor_, reinterpret_cast<sockaddr*>(&bound), &size));
  return "127.0.0.1:" + std::to_string(ntohs(bound.sin_port));
}

Socket Socket::Accept() const {
  return Socket(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC));
}

bool Socket::readable() const {
  pollfd waiting{descriptor_, POLLIN, 0};
  return poll(&waiting, 1, 0) > 0;
}

void Socket::Send(const std::string& text) const {
  send(descriptor_, text.data(), text.size(), MSG_NOSIGNAL);
}

std::string Socket::ReadUntil(const std::string& end) const {
  std::string text;
  for (char next = 0; !text.ends_with(end) && recv(descriptor_, &next, 1, 0) == 1;) text += next;
  return text;
}

std::string HttpGet(const std::string& address, const std::string& path) {
  const Socket server = Socket::Connect(address);
  server.Send("GET " + path + " HTTP/1.0\r\n\r\n");
  return server.ReadUntil(std::string(1, '\0'));
}

int HttpStatus(const std::string& address, const std::string& path) {
  const std::string text = HttpGet(address, path);
  return text.starts_with("HTTP/") ? std::stoi(text.substr(text.find(' '))) : 0;
}

}  // namespace remora::test
