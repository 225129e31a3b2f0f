#include "tests/support/loopback_proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <list>
#include <system_error>
#include <utility>
#include <vector>

namespace remora::test {
namespace {

using ProxyClock = std::chrono::steady_clock;

constexpr size_t kPacketBytes = 4096;
constexpr size_t kMaxQueuedPackets = 256;

sockaddr_in LoopbackPort(uint16_t port) {
  return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

// One direction of a connection.
struct Lane {
  struct Packet {
    std::string bytes;  // Empty for the end.
    ProxyClock::time_point arrival;
  };

  [[nodiscard]] bool takes_more() const { return !ended && packets.size() < kMaxQueuedPackets; }

  void Read(const LinkQuality& quality) {
    while (takes_more()) {
      std::string bytes(kPacketBytes, 0);
      const ssize_t count = recv(from, bytes.data(), bytes.size(), MSG_DONTWAIT);
      if (count < 0 && errno == EAGAIN) return;
      ended = count <= 0;
      bytes.resize(ended ? 0 : count);
      const std::chrono::duration<double> sending(8 * static_cast<double>(bytes.size()) /
                                                  quality.bits_per_second);
      busy_until = std::max(busy_until, ProxyClock::now()) +
                   std::chrono::duration_cast<ProxyClock::duration>(sending);
      packets.push_back({std::move(bytes), busy_until + quality.round_trip / 2});
    }
  }

  // False once the connection is over.
  bool Write() {
    while (!packets.empty() && packets.front().arrival <= ProxyClock::now()) {
      std::string& bytes = packets.front().bytes;
      if (bytes.empty()) return false;
      const ssize_t count = send(to, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0) return errno == EAGAIN;
      delivered += count;
      if (bytes.erase(0, count).empty()) packets.pop_front();
    }
    return true;
  }

  int from = -1;
  int to = -1;
  std::deque<Packet> packets;
  ProxyClock::time_point busy_until;
  uint64_t delivered = 0;
  bool ended = false;
};

struct Relay {
  Relay(int client, uint16_t server_port) {
    up.from = down.to = client;
    up.to = down.from = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int on = 1;
    for (const int end : {up.from, up.to})
      setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const sockaddr_in server = LoopbackPort(server_port);
    open = connect(up.to, reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0;
  }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() {
    close(up.from);
    close(up.to);
  }

  Lane up;
  Lane down;
  bool open;
};

}  // namespace

LoopbackProxy::LoopbackProxy(const std::string& server, LinkQuality quality)
    : quality_(quality), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  Redirect(server);
  sockaddr_in own = LoopbackPort(0);
  socklen_t size = sizeof own;
  auto* generic = reinterpret_cast<sockaddr*>(&own);
  if (bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "the proxy can't listen");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(own.sin_port));
  thread_ = std::thread([this] { Run(); });
}

LoopbackProxy::~LoopbackProxy() {
  stopping_ = true;
  thread_.join();
  close(listener_);
}

void LoopbackProxy::Redirect(const std::string& server) {
  server_port_ = static_cast<uint16_t>(std::stoi(server.substr(server.rfind(':') + 1)));
}

void LoopbackProxy::Run() {
  std::list<Relay> relays;
  while (!stopping_) {
    std::vector<pollfd> sockets = {{listener_, POLLIN, 0}};
    for (const Relay& relay : relays) {
      for (const Lane* lane : {&relay.up, &relay.down}) {
        if (lane->takes_more()) sockets.push_back({lane->from, POLLIN, 0});
      }
    }
    poll(sockets.data(), sockets.size(), 2);
    if (cut_.exchange(false)) relays.clear();
    if (const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC); client >= 0) {
      relays.emplace_back(client, server_port_);
    }
    for (Relay& relay : relays) {
      for (Lane* lane : {&relay.up, &relay.down}) {
        lane->Read(quality_);
        relay.open = relay.open && lane->Write();
      }
      bytes_down_ += std::exchange(relay.down.delivered, 0);
      bytes_up_ += std::exchange(relay.up.delivered, 0);
    }
    relays.remove_if([](const Relay& relay) { return !relay.open; });
  }
}

}  // namespace remora::test
