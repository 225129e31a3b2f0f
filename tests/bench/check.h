// Compares the figures of a run with goals.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/figures.h"

namespace remora::test {

// kWithin is for a counter with a sign, such as a bias. Other counters are never negative.
enum class Bound : uint8_t { kAtMost, kAtLeast, kWithin };

struct Goal {
  std::string_view benchmark;  // Its name, or the start of several names followed by '*'.
  std::string_view counter;
  Bound bound = Bound::kAtMost;
  double limit = 0;
  // If given, the limit is a multiple of this counter,
  std::string_view baseline_counter{};
  // which belongs to this benchmark, or by default to the same one.
  std::string_view baseline_benchmark{};

  [[nodiscard]] bool AppliesTo(std::string_view name) const;
};

struct BenchmarkRun {
  std::string name;
  Figures figures;
};

// One line for each goal that the runs miss. A benchmark that failed is a miss, and so is a counter
// with a goal that is absent, not finite or kNever. So is having no runs at all.
std::vector<std::string> FindMisses(std::span<const Goal> goals,
                                    std::span<const BenchmarkRun> runs);

// One line for each goal that applies to none of these benchmarks, and so could never be missed.
std::vector<std::string> FindUnusedGoals(std::span<const Goal> goals,
                                         std::span<const std::string> benchmarks);

}  // namespace remora::test
