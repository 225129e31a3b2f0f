// How long a server waits for the client of a call, and how it says that it gave up.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace remora {

struct Patience {
  // The longest wait for one message. Shorter fails a chunk of 1 MiB on a slow link; longer lets a
  // stalled client keep its slot.
  double stall_s = 60;
  // A transfer that falls `stall_s` behind this rate ends. Higher fails honest links; lower lets a
  // trickle keep a slot more cheaply.
  double slowest_bytes_per_s = 8192;
};

// It tells the server's DEADLINE_EXCEEDED from the one that a client's own deadline gives.
inline constexpr char kGaveUpWaiting[] = "the server gave up waiting for ";

inline absl::Status GaveUpWaitingFor(const char* what) {
  return absl::DeadlineExceededError(absl::StrCat(kGaveUpWaiting, what));
}

}  // namespace remora
