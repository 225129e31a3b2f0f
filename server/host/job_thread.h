// A thread that runs jobs one after another.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace remora {

// Thread-safe.
class JobThread {
 public:
  JobThread() = default;
  ~JobThread() { Finish(); }

  // False if `most_waiting` are waiting already, or after Finish.
  bool Post(std::function<void()> job, size_t most_waiting) {
    const std::lock_guard lock(mutex_);
    if (finishing_ || jobs_.size() >= most_waiting) return false;
    jobs_.push_back(std::move(job));
    posted_.notify_one();
    return true;
  }

  // Returns once all jobs have run.
  void Finish() {
    std::call_once(joined_, [this] {
      std::unique_lock lock(mutex_);
      finishing_ = true;
      posted_.notify_one();
      lock.unlock();
      thread_.join();
    });
  }

 private:
  void Run() {
    for (std::unique_lock lock(mutex_);; lock.lock()) {
      posted_.wait(lock, [this] { return finishing_ || !jobs_.empty(); });
      if (jobs_.empty()) return;
      const std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> jobs_;
  bool finishing_ = false;
  std::once_flag joined_;
  std::thread thread_{&JobThread::Run, this};
};

}  // namespace remora
