#include "tests/bench/check.h"

#include <algorithm>
#include <cmath>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace remora::test {
namespace {

absl::StatusOr<double> MeasuredValue(const Figures& figures, const std::string& counter,
                                     bool is_signed = false) {
  const auto found = figures.counters.find(counter);
  if (found == figures.counters.end()) return absl::NotFoundError("was not reported");
  const double value = found->second;
  if (!is_signed && value == kNever) return absl::OutOfRangeError("was never reached");
  if (!std::isfinite(value) || (!is_signed && value < 0)) {
    return absl::OutOfRangeError(absl::StrCat("is ", value));
  }
  return value;
}

absl::StatusOr<double> BaselineValue(const Goal& goal, const BenchmarkRun& run,
                                     std::span<const BenchmarkRun> runs) {
  const std::string counter(goal.baseline_counter);
  if (goal.baseline_benchmark.empty()) return MeasuredValue(run.figures, counter);
  const auto other = std::ranges::find(runs, goal.baseline_benchmark, &BenchmarkRun::name);
  if (other == runs.end()) return absl::NotFoundError("was not run");
  return MeasuredValue(other->figures, counter);
}

// Empty if the run meets the goal.
std::string DescribeMiss(const Goal& goal, const BenchmarkRun& run,
                         std::span<const BenchmarkRun> runs) {
  const bool at_least = goal.bound == Bound::kAtLeast;
  const bool is_signed = goal.bound == Bound::kWithin;
  const char* upper_bound = is_signed ? "within " : "at most ";
  std::string wanted = absl::StrCat(at_least ? "at least " : upper_bound, goal.limit);
  absl::StatusOr<double> unit = 1.0;
  if (!goal.baseline_counter.empty()) {
    absl::StrAppend(&wanted, " times ", std::string(goal.baseline_counter));
    if (!goal.baseline_benchmark.empty()) {
      absl::StrAppend(&wanted, " of ", std::string(goal.baseline_benchmark));
    }
    unit = BaselineValue(goal, run, runs);
    absl::StrAppend(&wanted, ", which ",
                    unit.ok() ? absl::StrCat("is ", *unit) : std::string(unit.status().message()));
  }
  const std::string counter(goal.counter);
  const absl::StatusOr<double> value = MeasuredValue(run.figures, counter, is_signed);
  if (value.ok() && unit.ok()) {
    const double limit = goal.limit * *unit;
    if (at_least ? *value >= limit : std::abs(*value) <= limit) return "";
  }
  return absl::StrCat(
      run.name, ": ", counter, " ",
      value.ok() ? absl::StrCat("is ", *value) : std::string(value.status().message()),
      ", and the goal is ", wanted);
}

}  // namespace

bool Goal::AppliesTo(std::string_view name) const {
  if (!benchmark.ends_with('*')) return name == benchmark;
  return name.starts_with(benchmark.substr(0, benchmark.size() - 1));
}

std::vector<std::string> FindMisses(std::span<const Goal> goals,
                                    std::span<const BenchmarkRun> runs) {
  if (runs.empty()) return {"no benchmark was run"};
  std::vector<std::string> misses;
  for (const BenchmarkRun& run : runs) {
    if (!run.figures.error.empty()) {
      misses.push_back(absl::StrCat(run.name, " failed: ", run.figures.error));
      continue;
    }
    for (const Goal& goal : goals) {
      if (!goal.AppliesTo(run.name)) continue;
      if (std::string miss = DescribeMiss(goal, run, runs); !miss.empty()) {
        misses.push_back(std::move(miss));
      }
    }
  }
  return misses;
}

std::vector<std::string> FindUnusedGoals(std::span<const Goal> goals,
                                         std::span<const std::string> benchmarks) {
  std::vector<std::string> unused;
  for (const Goal& goal : goals) {
    const auto applies = [&](const std::string& name) { return goal.AppliesTo(name); };
    if (std::ranges::any_of(benchmarks, applies)) continue;
    unused.push_back(absl::StrCat(std::string(goal.benchmark), ": ", std::string(goal.counter),
                                  " has a goal, but there is no such benchmark"));
  }
  return unused;
}

}  // namespace remora::test
