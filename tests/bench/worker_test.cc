#include "tests/bench/worker.h"

#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <stdexcept>

namespace remora::test {
namespace {

// Counts the jobs of its process, and fails as its name says.
void CountingJob(const std::string& name, Figures& figures) {
  static int jobs = 0;
  figures.counters = {{"jobs", ++jobs}, {"nan", NAN}};
  figures.label = name;
  if (name == "throw") throw std::runtime_error("no scene");
  if (name == "crash") std::raise(SIGKILL);
  if (name == "exit") std::_Exit(0);
}

TEST(Worker, KeepsItsProcessFromOneBenchmarkToTheNext) {
  Worker worker(CountingJob);
  EXPECT_EQ(worker.Run("first").counters.at("jobs"), 1);
  const Figures second = worker.Run("second");
  EXPECT_EQ(second.counters.at("jobs"), 2);
  EXPECT_TRUE(std::isnan(second.counters.at("nan")));
  EXPECT_EQ(second.label, "second");
  EXPECT_EQ(second.error, "");
}

TEST(Worker, ReportsAFailureAndGoesOnInANewProcess) {
  Worker worker(CountingJob);
  for (const auto& [name, error] :
       {std::pair{"throw", "no scene"}, {"crash", "signal"}, {"exit", "exited"}}) {
    EXPECT_THAT(worker.Run(name).error, testing::HasSubstr(error));
    const Figures next = worker.Run("next");
    EXPECT_EQ(next.error, "");
    EXPECT_EQ(next.counters.at("jobs"), 1);
  }
}

}  // namespace
}  // namespace remora::test
