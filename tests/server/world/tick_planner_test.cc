// How a tick is divided on a device whose surveys are slow.

#include "server/world/tick_planner.h"

#include <gtest/gtest.h>

namespace remora::test {
namespace {

class TickPlannerTest : public testing::Test {
 protected:
  static constexpr double kTickMs = 10;
  static constexpr Speed kLikeACpu{1e4, 1};
  static constexpr Speed kLikeAGpu{1e6, 4};

  // After that many ticks which were full of paths and had no survey.
  TickPlanner AfterBusyTicks(Speed speed, int ticks) {
    TickPlanner planner(speed, queues_);
    for (int tick = 0; tick < ticks; ++tick) {
      const TickPlan plan = planner.ForTime(kTickMs);
      TickCounters done{};
      done.jobs = plan.most_jobs;
      done.path_rays = uint64_t{4} * kPathsPerJob * done.jobs;
      planner.Record(plan, done, kTickMs, kTickMs);
    }
    return planner;
  }

 private:
  std::unique_ptr<Device> device_ = MakeCpuDevice(1);
  WorkQueues queues_{*device_, 1 << 16};
};

TEST_F(TickPlannerTest, LetsSlowSurveysWaitForAFewTicksOnly) {
  EXPECT_EQ(AfterBusyTicks(kLikeAGpu, 0).ForTime(kTickMs).fewest_surveys, 0);
  EXPECT_GT(AfterBusyTicks(kLikeAGpu, 1).ForTime(kTickMs).fewest_surveys, 1);
  EXPECT_EQ(AfterBusyTicks(kLikeAGpu, 10).ForTime(kTickMs).fewest_surveys, 0);
  EXPECT_EQ(AfterBusyTicks(kLikeACpu, 1).ForTime(kTickMs).fewest_surveys, 0);
}

TEST_F(TickPlannerTest, DividesACountOfPathsAlikeOnEveryDevice) {
  const TickPlan cpu = AfterBusyTicks(kLikeACpu, 1).ForPaths(5000);
  const TickPlan gpu = AfterBusyTicks(kLikeAGpu, 1).ForPaths(5000);
  EXPECT_GT(cpu.most_surveys, 10);
  EXPECT_EQ(gpu.most_surveys, cpu.most_surveys);
  EXPECT_EQ(gpu.fewest_surveys, cpu.fewest_surveys);
  EXPECT_EQ(gpu.most_jobs, cpu.most_jobs);
}

}  // namespace
}  // namespace remora::test
