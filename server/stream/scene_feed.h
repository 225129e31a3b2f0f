// The scene's state, for the clients that follow it. A state is as large as the scene however
// little an edit changed, so it is made only when a follower is due one, apart from the ticks and
// the rounds, and no more often than its cost in bytes and in time allows.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "proto/transport/stream_time.h"

namespace remora {

// Makes one revision's serialised SceneState. It may run on any thread, or never.
using SceneSource = std::function<std::string()>;

struct SceneVersion {
  uint64_t revision = 0;
  std::string bytes;
};

// A follower's request for the present state.
struct SceneOrder {
  std::shared_ptr<const SceneVersion> base;  // What the client holds, or null.

  std::atomic<bool> filled = false;  // The rest may be read once this is set.
  std::shared_ptr<const SceneVersion> version;
  std::string frame;  // What brings the client from `base` to `version`.
};

// Fills the orders of one world's followers. Thread-safe, but only one thread may call Pack.
class SceneFeed {
 public:
  // `on_order` says that Pack is due, and `on_filled` that a follower may have a frame.
  SceneFeed(std::function<StreamTime()> now, std::function<void()> on_order,
            std::function<void()> on_filled);

  void Set(SceneSource source, uint64_t revision);
  std::shared_ptr<const SceneOrder> Order(std::shared_ptr<const SceneVersion> base);

  // Fills the orders, unless it has used up its share of the time. Returns when to call it again,
  // unless `on_order` is called before.
  StreamTime Pack();

 private:
  const std::function<StreamTime()> now_;
  const std::function<void()> on_order_;
  const std::function<void()> on_filled_;

  std::mutex mutex_;
  SceneSource source_;
  uint64_t revision_ = 0;
  std::vector<std::shared_ptr<SceneOrder>> orders_;

  // Pack's own.
  std::shared_ptr<const SceneVersion> newest_;
  StreamTime rested_at_;
};

// Decides when one client gets its next state.
class SceneFollower {
 public:
  // Orders a state if one is due. `revision` is the world's, and the feed must have been set.
  void Update(SceneFeed& feed, uint64_t revision, bool client_can_take, StreamTime now);

  [[nodiscard]] bool has_frame() const { return order_ && order_->filled; }
  // Needs has_frame(). The rate is the client's, for the whole stream.
  std::string TakeFrame(uint32_t bytes_per_second, StreamTime now);

  // The last state that was taken, or null.
  [[nodiscard]] const SceneVersion* sent() const { return sent_.get(); }

  // When Update is next due, or kNever if time alone can bring no order.
  [[nodiscard]] StreamTime wake_time() const;

 private:
  std::shared_ptr<const SceneVersion> sent_;
  std::shared_ptr<const SceneOrder> order_;
  uint64_t revision_ = 0;
  StreamTime edited_at_;
  StreamTime paid_at_;  // When the client's share of bytes has made up for the last frame.
};

}  // namespace remora
