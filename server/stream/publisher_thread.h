// Runs a publisher by the real clock: its rounds on one thread, and its scene states on another.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "server/stream/publisher.h"

namespace remora {

class PublisherThread {
 public:
  using OnFailure = std::function<void(const absl::Status&)>;

  // Makes a publisher with a new epoch. `on_failure` hears of a step that ran out of memory, after
  // which the open streams may lack something. The other arguments are as in PublisherOptions.
  PublisherThread(const Lattice& lattice, std::function<void()> on_feed_due, int threads = 0,
                  const OnFailure& on_failure = {});
  PublisherThread(const PublisherThread&) = delete;
  PublisherThread& operator=(const PublisherThread&) = delete;
  ~PublisherThread();

  [[nodiscard]] Publisher& publisher() const { return *publisher_; }

 private:
  // Repeats a step when it is woken, and at the time that the step last returned.
  class Loop {
   public:
    // Steps start no closer than `shortest`.
    void Start(std::function<StreamTime()> step, std::chrono::milliseconds shortest,
               OnFailure on_failure);
    void Wake();
    void Stop();

   private:
    // False once it is stopped.
    bool WaitUntil(StreamTime due);

    std::mutex mutex_;
    std::condition_variable wake_;
    bool woken_ = false;
    bool stopping_ = false;
    std::thread thread_;
  };

  Loop rounds_;
  Loop scenes_;
  std::unique_ptr<Publisher> publisher_;
};

}  // namespace remora
