// Questions that wait for the thread that ticks a world.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace remora {

// It runs once. With OK, the query's answer has been filled in.
using QueryDone = std::function<void(const absl::Status&)>;

// Thread-safe. A Query has a QueryDone named `done`.
template <typename Query>
class QueryQueue {
 public:
  // Refuses those that wait.
  void Refuse(const absl::Status& cause) {
    for (const Query& query : TakeWhile([](const Query&) { return true; })) query.done(cause);
  }

  // Refuses those that wait, and all that come.
  void Close() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    Refuse(Stopping());
  }

 protected:
  void Push(Query query) {
    std::unique_lock lock(mutex_);
    if (!closed_) return waiting_.push_back(std::move(query));
    lock.unlock();
    query.done(Stopping());
  }

  // The oldest ones, as long as `fits` accepts them.
  template <typename Fits>
  std::vector<Query> TakeWhile(Fits fits) {
    std::vector<Query> taken;
    const std::lock_guard lock(mutex_);
    for (; !waiting_.empty() && fits(waiting_.front()); waiting_.pop_front()) {
      taken.push_back(std::move(waiting_.front()));
    }
    return taken;
  }

  [[nodiscard]] bool has_more() const {
    const std::lock_guard lock(mutex_);
    return !waiting_.empty();
  }

 private:
  static absl::Status Stopping() { return absl::UnavailableError("the world is stopping"); }

  mutable std::mutex mutex_;
  std::deque<Query> waiting_;
  bool closed_ = false;
};

}  // namespace remora
