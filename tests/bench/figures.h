// What a benchmark reports.
#pragma once

#include <map>
#include <string>

namespace remora::test {

// The value of a counter such as "time until 5%" when the benchmark gave up waiting.
inline constexpr double kNever = -1;

struct Figures {
  // By name, which ends in the unit. Those that begin with "baseline_" are for comparison.
  std::map<std::string, double> counters;
  std::string label;  // Such as the device's name.
  std::string error;  // Why the benchmark did not finish. Empty if it did.
};

}  // namespace remora::test
