#include "client/call_queue.h"

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// The wait after a rate limit doubles from the first to the second, and then the call fails. Less
// gives up on a burst that was about to pass; more holds up the calls behind it.
constexpr std::chrono::milliseconds kFirstRateWait{25};
constexpr std::chrono::milliseconds kLastRateWait{1600};

}  // namespace

CallQueue::~CallQueue() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  caller_.Stop();
  if (thread_.joinable()) thread_.join();
  for (const Waiting& one : waiting_) one.ticket->Complete({ClientClosed()});
}

absl::StatusOr<std::shared_ptr<Ticket::Impl>> CallQueue::Add(Task task) {
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= kMaxWaitingCalls) {
    return absl::ResourceExhaustedError(
        absl::StrCat(kMaxWaitingCalls, " such calls already wait for the server"));
  }
  absl::StatusOr<std::shared_ptr<Ticket::Impl>> ticket = tickets_.Issue();
  if (!ticket.ok()) return ticket;
  if (!thread_.joinable()) thread_ = std::thread([this] { Run(); });
  waiting_.push_back({std::move(task), *ticket});
  changed_.notify_one();
  return ticket;
}

void CallQueue::Run() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (closing_) return;
    const Waiting next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    next.ticket->Complete(Attempt(next.task));
  }
}

TicketResult CallQueue::Attempt(const Task& task) {
  for (auto wait = kFirstRateWait;; wait *= 2) {
    TicketResult result = task(caller_);
    if (!result.status.ok() && caller_.stopped()) return {ClientClosed()};
    if (!absl::IsResourceExhausted(result.status) || wait > kLastRateWait) return result;
    caller_.Sleep(wait);
  }
}

}  // namespace remora
