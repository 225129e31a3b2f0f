#include "tests/bench/check.h"

#include <gmock/gmock.h>

#include <cmath>

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr Goal kTestGoals[] = {
    {"View/*", "error_pct", Bound::kAtMost, 5},
    {"Rays", "rate", Bound::kAtLeast, 2.5},
    {"Bake", "bias_pct", Bound::kWithin, 2},
    {"Hall", "gpu_ms", Bound::kAtMost, 3, "alone_ms"},
    {"Load/Large", "seconds", Bound::kAtMost, 10, "seconds", "Load/Small"},
};

BenchmarkRun Ran(std::string name, std::map<std::string, double> counters, std::string error = "") {
  return {std::move(name), {std::move(counters), "", std::move(error)}};
}

std::vector<std::string> MissesOf(const std::vector<BenchmarkRun>& runs) {
  return FindMisses(kTestGoals, runs);
}

TEST(Check, PassesFiguresUpToTheirGoals) {
  EXPECT_THAT(MissesOf({Ran("View/a", {{"error_pct", 5}, {"bias_pct", -40}}),
                        Ran("Rays", {{"rate", 2.5}}), Ran("Rays/Other", {})}),
              IsEmpty());
}

TEST(Check, NamesEachMissWithItsFigureAndGoal) {
  EXPECT_THAT(MissesOf({Ran("View/a", {{"error_pct", 1}}), Ran("View/b", {{"error_pct", 5.1}}),
                        Ran("Rays", {{"rate", 1.5}})}),
              ElementsAre("View/b: error_pct is 5.1, and the goal is at most 5",
                          "Rays: rate is 1.5, and the goal is at least 2.5"));
}

TEST(Check, HoldsABiasOnBothSides) {
  for (const double bias : {-2.0, -1.0, 2.0}) {
    EXPECT_THAT(MissesOf({Ran("Bake", {{"bias_pct", bias}})}), IsEmpty());
  }
  EXPECT_THAT(MissesOf({Ran("Bake", {{"bias_pct", -2.5}})}),
              ElementsAre("Bake: bias_pct is -2.5, and the goal is within 2"));
  EXPECT_THAT(MissesOf({Ran("Bake", {{"bias_pct", 2.5}}), Ran("Bake", {{"bias_pct", NAN}})}),
              SizeIs(2));
}

TEST(Check, FailsARunOfNothing) { EXPECT_THAT(MissesOf({}), SizeIs(1)); }

TEST(Check, FailsABenchmarkThatFailedWhateverItsFigures) {
  EXPECT_THAT(MissesOf({Ran("View/a", {{"error_pct", 1}}, "no scene"), Ran("NoGoal", {}, "crash")}),
              ElementsAre("View/a failed: no scene", "NoGoal failed: crash"));
}

TEST(Check, FailsACounterThatWasNotMeasured) {
  EXPECT_THAT(MissesOf({Ran("View/a", {})}), ElementsAre(HasSubstr("was not reported")));
  EXPECT_THAT(MissesOf({Ran("View/a", {{"error_pct", kNever}})}),
              ElementsAre(HasSubstr("was never reached")));
  for (const double value : {double{NAN}, double{INFINITY}, -0.5}) {
    EXPECT_THAT(MissesOf({Ran("View/a", {{"error_pct", value}}), Ran("Rays", {{"rate", value}})}),
                SizeIs(2));
  }
}

TEST(Check, ScalesAGoalByItsBaseline) {
  EXPECT_THAT(MissesOf({Ran("Hall", {{"gpu_ms", 300}, {"alone_ms", 100}})}), IsEmpty());
  EXPECT_THAT(
      MissesOf({Ran("Hall", {{"gpu_ms", 301}, {"alone_ms", 100}})}),
      ElementsAre("Hall: gpu_ms is 301, and the goal is at most 3 times alone_ms, which is 100"));
  EXPECT_THAT(MissesOf({Ran("Hall", {{"gpu_ms", kNever}, {"alone_ms", 100}})}), SizeIs(1));
  EXPECT_THAT(MissesOf({Ran("Hall", {{"gpu_ms", 0}, {"alone_ms", kNever}})}), SizeIs(1));
  EXPECT_THAT(MissesOf({Ran("Hall", {{"gpu_ms", 0}})}), SizeIs(1));
}

TEST(Check, TakesABaselineFromAnotherBenchmark) {
  const BenchmarkRun large = Ran("Load/Large", {{"seconds", 15}});
  EXPECT_THAT(MissesOf({Ran("Load/Small", {{"seconds", 2}}), large}), IsEmpty());
  EXPECT_THAT(MissesOf({Ran("Load/Small", {{"seconds", 1}}), large}), SizeIs(1));
  EXPECT_THAT(MissesOf({large}), ElementsAre(HasSubstr("of Load/Small, which was not run")));
}

TEST(Check, FindsAGoalWhoseBenchmarkIsGone) {
  const std::vector<std::string> names = {"View/a", "Rays/Renamed", "Bake", "Hall", "Load/Large"};
  EXPECT_THAT(FindUnusedGoals(kTestGoals, names), ElementsAre(HasSubstr("Rays: rate")));
}

}  // namespace
}  // namespace remora::test
