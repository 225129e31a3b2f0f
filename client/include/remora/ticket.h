// What a call that does not block gives at once, to ask later what came of it.
//
// Threads: any thread may call any method. Copies share the outcome. A ticket may be dropped at any
// time, which cancels nothing, and it may outlive its client.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "remora/status.h"
#include "remora/types.h"

namespace remora {

class Ticket {
 public:
  // A ticket for nothing: done, with no error and empty lists.
  Ticket() = default;

  [[nodiscard]] bool done() const;

  // Blocks until it is done, and gives the outcome's error, or else kRemoraDeadlineExceeded.
  Status Wait(double timeout_s) const;
  Status status() const { return Wait(0); }

  // Until it is done, the code is kRemoraDeadlineExceeded and the rest is empty.
  [[nodiscard]] RemoraOutcome outcome() const;

  // The parts of the outcome. RemoraOutcome describes them.
  [[nodiscard]] uint64_t revision() const { return outcome().revision; }
  [[nodiscard]] std::span<const uint32_t> ids() const {
    const RemoraOutcome all = outcome();
    return {all.ids, all.id_count};
  }
  [[nodiscard]] std::span<const uint32_t> skipped_nodes() const {
    const RemoraOutcome all = outcome();
    return {all.skipped_nodes, all.skipped_node_count};
  }
  [[nodiscard]] std::span<const char* const> warnings() const {
    const RemoraOutcome all = outcome();
    return {all.warnings, all.warning_count};
  }
  [[nodiscard]] std::span<const RemoraFloat3> direct_lux() const {
    const RemoraOutcome all = outcome();
    return {all.direct_lux, all.direct_count};
  }

  // Not for callers.
  class Impl;
  explicit Ticket(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace remora
