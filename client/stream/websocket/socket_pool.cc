#include "client/stream/websocket/socket_pool.h"

#include <utility>

namespace remora {
namespace {

// Fewer cost handshakes when edits, measurements and downloads overlap. More take up the server's
// descriptors.
constexpr size_t kMaxIdleSockets = 3;

}  // namespace

SocketPool::Entry SocketPool::Take() {
  const std::lock_guard lock(mutex_);
  while (!idle_.empty() &&
         SecondsBetween(*idle_.front().idle_since, StreamClock::now()) > route_->times.idle_s) {
    idle_.pop_front();
  }
  if (idle_.empty()) return {WebSocket::Create(route_), std::nullopt};
  Entry entry = std::move(idle_.back());
  idle_.pop_back();
  return entry;
}

void SocketPool::Keep(Entry entry) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(entry));
  if (idle_.size() > kMaxIdleSockets) idle_.pop_front();
}

}  // namespace remora
