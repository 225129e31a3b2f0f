#include "server/stream/publisher_thread.h"

#include <utility>

#include "absl/random/random.h"

namespace remora {
namespace {

// A round visits every subscriber, so rounds start no closer than this however many messages
// arrive. Shorter, acknowledgements alone keep the cores busy; longer, light waits for its round.
constexpr std::chrono::milliseconds kShortestRound{2};

}  // namespace

PublisherThread::PublisherThread(const Lattice& lattice, std::function<void()> on_feed_due)
    : publisher_(Publisher::Create({.lattice = lattice,
                                    .epoch = absl::Uniform<uint64_t>(absl::BitGen()) | 1,
                                    .now = [] { return StreamClock::now(); },
                                    .on_feed_due = std::move(on_feed_due),
                                    .on_round_due = [this] { Wake(); }})),
      thread_([this] { Run(); }) {}

PublisherThread::~PublisherThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  Wake();
  thread_.join();
}

void PublisherThread::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  wake_.notify_one();
}

void PublisherThread::Run() {
  const auto woken = [this] { return woken_; };
  for (StreamTime due = kNever;;) {
    std::unique_lock lock(mutex_);
    if (due == kNever) {
      wake_.wait(lock, woken);
    } else {
      wake_.wait_until(lock, due, woken);
    }
    if (stopping_) return;
    woken_ = false;
    lock.unlock();
    const StreamTime start = StreamClock::now();
    due = publisher_->Round();
    std::this_thread::sleep_until(start + kShortestRound);
  }
}

}  // namespace remora
