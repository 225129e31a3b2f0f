// Runs a publisher's rounds on a thread, by the real clock.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "server/stream/publisher.h"

namespace remora {

class PublisherThread {
 public:
  // Makes a publisher with a new epoch. `on_feed_due` is as in PublisherOptions.
  PublisherThread(const Lattice& lattice, std::function<void()> on_feed_due);
  PublisherThread(const PublisherThread&) = delete;
  PublisherThread& operator=(const PublisherThread&) = delete;
  ~PublisherThread();

  [[nodiscard]] Publisher& publisher() const { return *publisher_; }

 private:
  void Wake();
  void Run();

  std::mutex mutex_;
  std::condition_variable wake_;
  bool woken_ = false;
  bool stopping_ = false;
  std::unique_ptr<Publisher> publisher_;
  std::thread thread_;
};

}  // namespace remora
