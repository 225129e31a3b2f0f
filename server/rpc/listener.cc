#include "server/rpc/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <limits>
#include <optional>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "server/host/log.h"

namespace remora {
namespace {

// Descriptors that connections leave for saving, loading, tokens, certificates and the metrics
// port; half of all under a low limit. Fewer would fail a save in a crowd; more turn clients away.
constexpr rlim_t kReservedDescriptors = 192;
// Between looks for room. Shorter keeps an idle server busy; longer delays the health checks' news.
constexpr std::chrono::milliseconds kRoomInterval(100);
// Between warnings that there is none. Shorter lets a crowd fill the log; longer hides its return.
constexpr std::chrono::seconds kWarningInterval(60);

rlim_t DescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

// The system always gives out the lowest free number. So the reserve is the highest numbers, and
// nothing needs counting, not even the files of a game that the server runs in.
bool IsReserved(int descriptor) {
  const rlim_t limit = DescriptorLimit();
  return static_cast<rlim_t>(descriptor) >= limit - std::min(kReservedDescriptors, limit / 2);
}

// Zero if the descriptor is no open socket.
ino_t InodeOf(int socket) {
  struct stat status {};
  return fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// Takes a host without brackets. The result has no zone, and is IPv4 where it can be.
std::string PlainHost(const std::string& host) {
  const std::string plain = host.substr(0, host.find('%'));
  const bool is_ipv4 = plain.find('.') != std::string::npos;
  return is_ipv4 ? std::string(absl::StripPrefix(plain, "::ffff:")) : "[" + plain + "]";
}

std::string ConnectionName(const std::string& peer) {
  if (!peer.starts_with("ipv")) return peer;
  const std::string address = absl::StrReplaceAll(peer.substr(peer.find(':') + 1),
                                                  {{"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}});
  const size_t colon = address.rfind(':');
  return PlainHost(address.substr(0, colon)) + address.substr(colon);
}

struct SocketEnd {
  std::string host;
  std::string port;
};

// `get` is getpeername or getsockname.
std::optional<SocketEnd> EndOf(int socket, int (*get)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (get(socket, address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return std::nullopt;
  }
  return SocketEnd{PlainHost(host.data()), port.data()};
}

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

absl::StatusOr<int> OpenPort(const std::string& host, int port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  addrinfo* found = nullptr;
  const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  if (error != 0) return absl::InvalidArgumentError(gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  const int listening = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listening < 0) return absl::ErrnoToStatus(errno, "no socket");
  SetOption(listening, SOL_SOCKET, SO_REUSEADDR, 1);
  if (found->ai_family == AF_INET6) SetOption(listening, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // The system cuts the backlog down to its own limit.
  if (bind(listening, found->ai_addr, found->ai_addrlen) == 0 &&
      listen(listening, std::numeric_limits<int>::max()) == 0) {
    return listening;
  }
  const int cause = errno;
  close(listening);
  if (cause == EADDRINUSE) return absl::AlreadyExistsError("the port is in use");
  if (cause == EADDRNOTAVAIL) return absl::UnavailableError("the address isn't ours");
  return absl::ErrnoToStatus(cause, "the system refuses");
}

}  // namespace

absl::StatusOr<int> Listener::Bind(const ListenAddress& address, double dead_link_s,
                                   std::string prefix, Serve serve) {
  const std::string host = absl::StrReplaceAll(address.numeric_host, {{"[", ""}, {"]", ""}});
  // Either wildcard stands for all addresses of both kinds, or of IPv4 on a host without IPv6.
  const bool wildcard = address.wildcard();
  absl::StatusOr<int> listening = OpenPort(wildcard ? "::" : host, address.port);
  if (wildcard && !listening.ok() && !absl::IsAlreadyExists(listening.status())) {
    listening = OpenPort("0.0.0.0", address.port);
  }
  if (!listening.ok()) return listening.status();
  ports_.push_back({*listening, std::move(prefix), std::move(serve)});
  // Accepted sockets inherit these.
  SetOption(*listening, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(*listening, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(1000 * dead_link_s));
  sockaddr_in6 bound{};  // IPv4 has its port in the same place.
  socklen_t size = sizeof bound;
  getsockname(*listening, reinterpret_cast<sockaddr*>(&bound), &size);
  return ntohs(bound.sin6_port);
}

void Listener::Start() { thread_ = std::thread(&Listener::Run, this); }

void Listener::Stop() {
  if (stopping_.exchange(true)) return;
  for (const Port& port : ports_) shutdown(port.socket, SHUT_RDWR);  // Wakes the thread.
  if (thread_.joinable()) thread_.join();
  for (const Port& port : ports_) close(port.socket);
  ports_.clear();
}

std::shared_ptr<void> Listener::Use(const std::string& peer) {
  const std::string key = ConnectionName(peer);
  const std::lock_guard lock(mutex_);
  const auto used = connections_.find(key);
  if (used == connections_.end()) return nullptr;
  ++used->second.calls;
  used->second.has_called = true;
  return {nullptr, [this, key, inode = used->second.inode](void*) {
            const std::lock_guard leaving(mutex_);
            const auto left = connections_.find(key);
            if (left == connections_.end() || left->second.inode != inode) return;
            --left->second.calls;
            left->second.spare_from = SecondsAfter(StreamClock::now(), newcomer_s_);
          }};
}

std::string Listener::OwnHost(const std::string& peer) {
  const std::lock_guard lock(mutex_);
  const auto found = connections_.find(ConnectionName(peer));
  return found == connections_.end() ? "" : found->second.own_host;
}

void Listener::Run() {
  std::vector<pollfd> polled;
  polled.reserve(ports_.size());
  for (const Port& port : ports_) polled.push_back({port.socket, POLLIN, 0});
  for (size_t turn = 0;;) {
    const bool waiting =
        poll(polled.data(), polled.size(), static_cast<int>(kRoomInterval.count())) > 0;
    if (stopping_) return;
    // The ports take turns, so that a crowd at one does not hold up the other.
    while (waiting && polled[turn].revents == 0) turn = (turn + 1) % ports_.size();
    Connection spare;
    const Room room = FindRoom(spare);
    bool moved_on = !waiting;
    if (waiting && room == Room::kByClosing) {
      moved_on = Close(spare);
    } else if (waiting && room != Room::kSoon) {
      // Where every connection is at work, a client does better to learn so at once.
      moved_on = Accept(ports_[turn], room == Room::kFree);
      turn = (turn + 1) % ports_.size();
    }
    SetAccepting(moved_on && (room == Room::kFree || room == Room::kByClosing));
    if (!moved_on) std::this_thread::sleep_for(kRoomInterval);
  }
}

Listener::Room Listener::FindRoom(Connection& spare) {
  const int next = fcntl(ports_.front().socket, F_DUPFD_CLOEXEC, 0);
  if (next < 0) return Room::kSoon;
  close(next);
  if (!IsReserved(next)) return Room::kFree;

  // Strangers go first, and an idle client's connection only when no stranger is left.
  const auto rank = [](const Connection& c) { return std::tuple(c.has_called, c.spare_from); };
  const std::lock_guard lock(mutex_);
  while (true) {
    auto best = connections_.end();
    for (auto other = connections_.begin(); other != connections_.end(); ++other) {
      if (other->second.calls > 0) continue;
      if (best == connections_.end() || rank(other->second) < rank(best->second)) best = other;
    }
    if (best == connections_.end()) return Room::kNone;
    spare = best->second;
    if (InodeOf(spare.socket) == spare.inode) break;
    connections_.erase(best);
  }
  return StreamClock::now() < spare.spare_from ? Room::kSoon : Room::kByClosing;
}

bool Listener::Close(const Connection& connection) const {
  // The socket's owner may close it at any moment, and the number then go to another file. A copy
  // can't change between the check and the use.
  const int copy = fcntl(connection.socket, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return errno == EBADF;
  if (InodeOf(copy) == connection.inode) shutdown(copy, SHUT_RDWR);
  close(copy);
  for (const StreamTime end = StreamClock::now() + kRoomInterval; StreamClock::now() < end;) {
    if (InodeOf(connection.socket) != connection.inode) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

bool Listener::Accept(const Port& port, bool serve) {
  const int accepted = accept4(port.socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted < 0) return errno == EAGAIN || errno == ECONNABORTED || errno == EINTR;
  // Unlike accept, getpeername fails for a connection that was reset while it waited.
  const std::optional<SocketEnd> peer = EndOf(accepted, getpeername);
  const std::optional<SocketEnd> own = EndOf(accepted, getsockname);
  if (!serve || !peer || !own) {
    close(accepted);
    return true;
  }
  const std::string name = absl::StrCat(port.prefix, peer->host, ":", peer->port);
  {
    const std::lock_guard lock(mutex_);
    if (connections_.size() >= forget_at_size_) ForgetClosed();
    connections_[name] = {.socket = accepted,
                          .own_host = own->host,
                          .inode = InodeOf(accepted),
                          .spare_from = SecondsAfter(StreamClock::now(), newcomer_s_)};
  }
  port.serve(port.socket, accepted, name);
  return true;
}

// Each time that the table has doubled, so that it costs a constant for each connection.
void Listener::ForgetClosed() {
  std::erase_if(connections_, [](const auto& entry) {
    return InodeOf(entry.second.socket) != entry.second.inode;
  });
  forget_at_size_ = 2 * connections_.size() + 1;
}

void Listener::SetAccepting(bool accepting) {
  accepting_ = accepting;
  const StreamTime now = StreamClock::now();
  if (accepting || now < warned_at_ + kWarningInterval) return;
  warned_at_ = now;
  Log(Severity::kWarning, "",
      absl::StrCat("no room for another connection under the limit of ", DescriptorLimit(),
                   " open files"));
}

}  // namespace remora
