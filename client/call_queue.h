// Makes calls to a server one after another on a thread of its own, for callers that can't wait.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "client/stream/call_runner.h"
#include "client/ticket_impl.h"

namespace remora {

// Thread-safe. It starts its thread with the first call. Destroying it cancels what is not done.
class CallQueue {
 public:
  // It is run again while the server's rate limit refuses it.
  using Task = std::function<TicketResult(CallRunner&)>;

  // More let a caller fall further behind a slow link before it is told. Fewer refuse a burst.
  static constexpr size_t kMaxWaitingCalls = 64;

  // Both must outlive the queue.
  CallQueue(Connection& connection, const TicketBook& tickets)
      : tickets_(tickets), caller_(connection) {}
  CallQueue(const CallQueue&) = delete;
  CallQueue& operator=(const CallQueue&) = delete;
  ~CallQueue();

  absl::StatusOr<std::shared_ptr<Ticket::Impl>> Add(Task task);

 private:
  struct Waiting {
    Task task;
    std::shared_ptr<Ticket::Impl> ticket;
  };

  void Run();
  TicketResult Attempt(const Task& task);

  const TicketBook& tickets_;
  CallRunner caller_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> waiting_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace remora
