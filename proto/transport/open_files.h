// For programs that hold a socket for each of many clients.
#pragma once

#include <sys/resource.h>

#include <algorithm>

namespace remora {

// A process often starts with a soft limit of 1,024 open files, and may raise it to the hard one.
inline void AllowOpenSockets(rlim_t sockets) {
  // Fewer would fail a save or a call in a full server. More cost nothing.
  constexpr rlim_t kOtherFiles = 1024;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(sockets + kOtherFiles, limit.rlim_max));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace remora
