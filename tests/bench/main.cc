// remora-bench: runs the benchmarks that Google Benchmark's flags select, and reports through it.

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "tests/bench/goals.h"
#include "tests/bench/harness.h"
#include "tests/bench/worker.h"

namespace remora::test {
namespace {

// Twice what the longest benchmark takes on a GPU. One that is still running then is taken
// to hang, and SIGALRM ends it. A CPU may need hours, and has no limit.
constexpr unsigned kGpuTimeLimitS = 300;

void PrintUsage() {
  benchmark::PrintDefaultHelp();
  std::cout << "          [--check]  Compare with the goals, and exit with 1 on a miss\n";
}

// Removes a flag from the arguments, and says whether it was there.
bool TakeFlag(std::string_view flag, int& argc, char** argv) {
  const int left = static_cast<int>(std::remove(argv + 1, argv + argc, flag) - argv);
  return std::exchange(argc, left) != left;
}

void RunWithinTimeLimit(const std::string& name, Figures& figures) {
  alarm(OnGpu() ? kGpuTimeLimitS : 0);
  const absl::Cleanup disarm = [] { alarm(0); };
  std::ranges::find(Benchmarks(), name, &NamedBenchmark::name)->measure(figures);
}

void Publish(const Figures& figures, benchmark::State& state) {
  std::string error = figures.error;
  for (const auto& [name, value] : figures.counters) {
    state.counters[name] = value;
    // The console shows no counters beside an error.
    error += " " + name + "=" + std::to_string(value);
  }
  state.SetLabel(figures.label);
  if (!figures.error.empty()) state.SkipWithError(error.c_str());
}

std::vector<BenchmarkRun> RunSelected() {
  Worker worker(RunWithinTimeLimit);
  std::vector<BenchmarkRun> runs;
  for (const NamedBenchmark& named : Benchmarks()) {
    const auto run = [&, name = named.name](benchmark::State& state) {
      while (state.KeepRunning()) {
        runs.push_back({name, worker.Run(name)});
        Publish(runs.back().figures, state);
      }
    };
    benchmark::RegisterBenchmark(named.name.c_str(), run)->Iterations(1)->Unit(benchmark::kSecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return runs;
}

// To stderr, which leaves stdout to the report in whichever format.
bool MeetsGoals(const std::vector<BenchmarkRun>& runs) {
  std::vector<std::string> names;
  for (const NamedBenchmark& named : Benchmarks()) names.push_back(named.name);
  std::vector<std::string> misses = FindMisses(kGoals, runs);
  std::ranges::move(FindUnusedGoals(kGoals, names), std::back_inserter(misses));
  for (const std::string& miss : misses) std::cerr << "MISS " << miss << '\n';
  std::cerr << "Benchmarks run: " << runs.size() << ". Misses: " << misses.size() << ".\n";
  return misses.empty();
}

}  // namespace
}  // namespace remora::test

int main(int argc, char** argv) {
  const bool check = remora::test::TakeFlag("--check", argc, argv);
  benchmark::Initialize(&argc, argv, remora::test::PrintUsage);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  const std::vector<remora::test::BenchmarkRun> runs = remora::test::RunSelected();
  return !check || remora::test::MeetsGoals(runs) ? 0 : 1;
}
