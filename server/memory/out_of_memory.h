// The last line of defence, for when the system refuses what a budget allowed.
#pragma once

#include <type_traits>

#include "absl/status/status.h"

namespace remora {

// Call it in a catch block. Throws again unless the exception is for want of memory or of threads.
absl::Status OutOfMemoryStatus();

// What `work` returns, a Status or a StatusOr, or RESOURCE_EXHAUSTED if it runs out of either.
template <typename Work>
std::invoke_result_t<Work> CatchOutOfMemory(Work&& work) {
  try {
    return work();
  } catch (...) {
    return OutOfMemoryStatus();
  }
}

}  // namespace remora
