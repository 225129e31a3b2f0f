// The cells that the client holds and the mirror's table had no room for. They are offered again, a
// few at a time, whenever they may now be useful enough for a slot.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "shaders/maths.h"

namespace remora {

class EvictedKeys {
 public:
  explicit EvictedKeys(uint32_t frames_in_flight) : frames_in_flight_(frames_in_flight) {}

  // With what the table reported. Once a frame, if any are in flight.
  void Add(std::span<const Key> keys) {
    for (const Key key : keys) {
      if (known_.insert(key).second) queue_.push_back(key);
    }
    if (unreported_frames_ == 0) return;
    --unreported_frames_;
    due_ = queue_.size();
  }

  // The views moved or slots fell free: all deserve another try, and so do those that the frames
  // in flight have yet to report.
  void Reconsider() {
    due_ = queue_.size();
    unreported_frames_ = frames_in_flight_;
  }

  // Forgets and returns keys to offer now. Those that lose again will be reported again.
  std::span<const Key> TakeDue(size_t most) {
    taken_.clear();
    for (; due_ > 0 && taken_.size() < most; --due_) {
      taken_.push_back(queue_.front());
      known_.erase(queue_.front());
      queue_.pop_front();
    }
    return taken_;
  }

  [[nodiscard]] bool any_due() const { return due_ > 0; }

 private:
  uint32_t frames_in_flight_;
  uint32_t unreported_frames_ = 0;
  absl::flat_hash_set<Key> known_;
  std::deque<Key> queue_;
  size_t due_ = 0;  // How many at the front of the queue.
  std::vector<Key> taken_;
};

}  // namespace remora
