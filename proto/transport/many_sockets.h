// For programs that hold a socket for each of many clients.
#pragma once

#include <sys/resource.h>

#include <algorithm>

#include "absl/synchronization/mutex.h"

namespace remora {

// It changes the whole process, so the client library never calls it.
inline void PrepareForSockets(rlim_t sockets) {
  // Debian's Abseil looks for deadlocks, and for that takes one global lock within each of gRPC's.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  // A process often starts with a soft limit of 1,024 open files, and may raise it to the hard one.
  // Fewer files to spare would fail a save or a call in a full server. More cost nothing.
  constexpr rlim_t kOtherFiles = 1024;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(sockets + kOtherFiles, limit.rlim_max));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace remora
