// The clock that a world's work is timed by.
#pragma once

#include <chrono>

namespace remora {

using Clock = std::chrono::steady_clock;

inline double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

}  // namespace remora
