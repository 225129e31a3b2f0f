#include "server/stream/publisher_thread.h"

#include <utility>

#include "absl/random/random.h"
#include "server/memory/out_of_memory.h"

namespace remora {
namespace {

// A round visits every subscriber, so rounds start no closer than this however many messages
// arrive. Shorter, acknowledgements alone keep the cores busy; longer, light waits for its round.
constexpr std::chrono::milliseconds kShortestRound{2};

}  // namespace

PublisherThread::PublisherThread(const Lattice& lattice, std::function<void()> on_feed_due,
                                 int threads, const OnFailure& on_failure)
    : publisher_(Publisher::Create({.lattice = lattice,
                                    .epoch = absl::Uniform<uint64_t>(absl::BitGen()) | 1,
                                    .now = [] { return StreamClock::now(); },
                                    .on_feed_due = std::move(on_feed_due),
                                    .on_round_due = [this] { rounds_.Wake(); },
                                    .on_scene_due = [this] { scenes_.Wake(); },
                                    .threads = threads})) {
  rounds_.Start([this] { return publisher_->Round(); }, kShortestRound, on_failure);
  try {
    scenes_.Start([this] { return publisher_->PackScene(); }, {}, on_failure);
  } catch (...) {
    rounds_.Stop();  // No destructor runs.
    throw;
  }
}

PublisherThread::~PublisherThread() {
  rounds_.Stop();
  scenes_.Stop();
}

void PublisherThread::Loop::Start(std::function<StreamTime()> step,
                                  std::chrono::milliseconds shortest, OnFailure on_failure) {
  thread_ =
      std::thread([this, step = std::move(step), shortest, on_failure = std::move(on_failure)] {
        for (StreamTime due = kNever; WaitUntil(due);) {
          const StreamTime start = StreamClock::now();
          const auto next = CatchOutOfMemory([&] { return absl::StatusOr<StreamTime>(step()); });
          if (!next.ok() && on_failure) on_failure(next.status());
          due = next.value_or(kNever);
          std::this_thread::sleep_until(start + shortest);
        }
      });
}

void PublisherThread::Loop::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  wake_.notify_one();
}

void PublisherThread::Loop::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  Wake();
  thread_.join();
}

bool PublisherThread::Loop::WaitUntil(StreamTime due) {
  const auto woken = [this] { return woken_; };
  std::unique_lock lock(mutex_);
  if (due == kNever) {
    wake_.wait(lock, woken);
  } else {
    wake_.wait_until(lock, due, woken);
  }
  woken_ = false;
  return !stopping_;
}

}  // namespace remora
