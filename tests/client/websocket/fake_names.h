// Stands in for the system's look-up of names, so that no test asks a real name server.
#pragma once

#include <atomic>

namespace remora::test {

inline constexpr char kTwofoldName[] = "twofold.test";  // First 127.0.0.2, then 127.0.0.1.
inline constexpr char kStuckName[] = "stuck.test";      // Its look-up never ends.
// All other names under .test are unknown.

inline std::atomic<int> stuck_look_ups = 0;

}  // namespace remora::test
