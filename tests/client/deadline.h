// How long the client's tests wait for a condition. None of them depends on the machine's speed:
// the deadline is there only to end a test that hangs.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include "tests/support/server_process.h"

namespace remora::test {

inline constexpr int kHangTimeoutS = 600;

// Asks seldom, which leaves the cores to the programs under test. False if it never came true.
[[nodiscard]] inline bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(kHangTimeoutS);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
  return true;
}

// A --timeout that outlasts RunToItsEnd, so that no test reads light that has not settled.
inline std::string UntilSettled() { return std::to_string(10 * kHangTimeoutS); }

inline Outcome RunToItsEnd(Arguments command, Arguments environment = {}) {
  return RunProgram(std::move(command), std::move(environment), kHangTimeoutS);
}

}  // namespace remora::test
