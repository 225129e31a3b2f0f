// The time for which a world goes without its device, after its memory ran out in a tick.
#pragma once

#include <optional>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/stream/publisher.h"

namespace remora {

// Says when to try the device again. Not thread-safe.
class Outage {
 public:
  // OK unless there is one.
  [[nodiscard]] const absl::Status& status() const { return status_; }

  // Also for a try that has failed.
  void Begin(const absl::Status& cause);
  void End() { status_ = absl::OkStatus(); }
  // The world works again, so its next outage starts with a short wait.
  void NoteGoodTick() { wait_ = kFirstWait; }

  // Call it often, each time after the streams have been told of the outage. So a try is never due
  // while a stream is open whose interest was lost with the device.
  bool Poll(absl::Time now);
  [[nodiscard]] bool is_due() const { return is_due_; }

 private:
  // The wait doubles with each failure. Shorter waits take memory and time from the other worlds
  // for nothing; longer ones keep the world's clients waiting when there is room again.
  static constexpr absl::Duration kFirstWait = absl::Seconds(1);
  static constexpr absl::Duration kLongestWait = absl::Seconds(30);

  absl::Status status_;
  absl::Duration wait_ = kFirstWait;
  std::optional<absl::Time> next_try_;
  bool is_due_ = false;
};

// Gives a new world the cells that the publisher has from the last one.
absl::Status RestoreFromPublisher(Publisher& publisher, World& world);

}  // namespace remora
