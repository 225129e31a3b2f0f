// The time of the stream's state machines. They read no clock: each call is told the time.
#pragma once

#include <chrono>

namespace remora {

using StreamClock = std::chrono::steady_clock;
using StreamTime = StreamClock::time_point;

// The wake-up time of a machine that only an event can move on.
inline constexpr StreamTime kNever = StreamTime::max();

inline double SecondsBetween(StreamTime from, StreamTime to) {
  return std::chrono::duration<double>(to - from).count();
}

inline StreamTime SecondsAfter(StreamTime from, double seconds) {
  return from + std::chrono::round<StreamClock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace remora
