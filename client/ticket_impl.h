// What lies behind remora::Ticket.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "remora/ticket.h"

namespace remora {

// RemoraOutcome, with its memory.
struct TicketResult {
  absl::Status status{};
  uint64_t revision = 0;
  std::vector<uint32_t> ids{};
  std::vector<uint32_t> skipped_nodes{};
  std::vector<std::string> warnings{};
  std::vector<RemoraFloat3> direct_lux{};
  std::optional<std::string> undo{};  // As in EditOutcome.
};

class Ticket::Impl {
 public:
  // `book` is held only to be counted.
  explicit Impl(std::shared_ptr<const void> book) : book_(std::move(book)) {}

  // Once.
  void Complete(TicketResult result);

  [[nodiscard]] bool done() const { return done_; }
  // False if it is still not done.
  bool Await(std::chrono::milliseconds timeout);

  // These are for a ticket that is done.
  [[nodiscard]] const TicketResult& result() const { return result_; }
  [[nodiscard]] RemoraOutcome View() const;

 private:
  const std::shared_ptr<const void> book_;
  std::mutex mutex_;
  std::condition_variable completed_;
  std::atomic<bool> done_ = false;
  TicketResult result_;
  std::string error_;
  std::vector<const char*> warnings_;
};

// Issues a client's tickets, and bounds how many exist. Thread-safe.
class TicketBook {
 public:
  // More let a program that never releases its tickets take more memory. Fewer refuse one that
  // keeps a ticket for each thing that it added.
  static constexpr int64_t kMaxTickets = 65'536;

  [[nodiscard]] absl::StatusOr<std::shared_ptr<Ticket::Impl>> Issue() const;

 private:
  const std::shared_ptr<const void> counted_ = std::make_shared<char>();
};

// The outcome of what a client had not finished when it was closed.
absl::Status ClientClosed();

}  // namespace remora
