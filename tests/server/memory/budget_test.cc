#include "server/memory/budget.h"

#include <system_error>

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "server/memory/out_of_memory.h"
#include "server/memory/usable_memory.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

constexpr uint64_t kMib = 1 << 20;

class Budgets : public testing::Test {
 protected:
  std::shared_ptr<MemoryBudget> Make(uint64_t limit_mib, bool may_overdraw = false) {
    return std::make_shared<MemoryBudget>(pool_, limit_mib * kMib, may_overdraw);
  }

  std::shared_ptr<MemoryPool> pool_ = std::make_shared<MemoryPool>(1600 * kMib);
};

TEST_F(Budgets, RefuseMoreThanTheLimitAndSaySo) {
  const auto budget = Make(80);
  MemoryClaim claim(budget, MemoryUse::kLasting);
  EXPECT_EQ(claim.Resize(80 * kMib, "it"), absl::OkStatus());
  const absl::Status status = claim.Resize(80 * kMib + 1, "the thing");
  EXPECT_TRUE(IsOverBudget(status));
  EXPECT_EQ(status.message(),
            "the thing would take the world to 81 MiB or more; its memory budget is 80 MiB "
            "(--memory)");
  EXPECT_EQ(budget->charged_bytes(), 80 * kMib);
  EXPECT_EQ(budget->room_bytes(MemoryUse::kPassing), 10 * kMib);
  claim.Force(200 * kMib);
  EXPECT_EQ(claim.Resize(150 * kMib, "it"), absl::OkStatus());
}

TEST_F(Budgets, CountTheLargestStateOfAScene) {
  const auto budget = Make(80);
  MemoryClaim before(budget, MemoryUse::kScene);
  ASSERT_EQ(before.Resize(50 * kMib, "it"), absl::OkStatus());
  {
    MemoryClaim after(budget, MemoryUse::kScene);
    EXPECT_EQ(after.Resize(70 * kMib, "it"), absl::OkStatus());
    EXPECT_EQ(budget->charged_bytes(), 70 * kMib);
  }
  EXPECT_EQ(budget->charged_bytes(), 50 * kMib);
}

TEST_F(Budgets, ShareThePoolAndKeepRoomForEachOthersEdits) {
  const auto quiet = Make(0);
  MemoryClaim small(quiet, MemoryUse::kLasting);
  ASSERT_EQ(small.Resize(100 * kMib, "it"), absl::OkStatus());
  EXPECT_TRUE(quiet->Settle());

  const auto greedy = Make(5000);
  MemoryClaim large(greedy, MemoryUse::kLasting);
  EXPECT_EQ(greedy->budget_bytes(), 1400 * kMib);
  EXPECT_EQ(large.Resize(1400 * kMib, "it"), absl::OkStatus());
  EXPECT_THAT(large.Resize(1401 * kMib, "it").ToString(), HasSubstr("1600 MiB for all its worlds"));
  EXPECT_EQ(MemoryClaim(greedy, MemoryUse::kOnGpu).Resize(3000 * kMib, "it"), absl::OkStatus());

  EXPECT_EQ(small.Resize(200 * kMib, "it"), absl::OkStatus());
  EXPECT_FALSE(small.Resize(201 * kMib, "it").ok());
  large.Force(0);
  EXPECT_EQ(small.Resize(1600 * kMib, "it"), absl::OkStatus());
}

TEST_F(Budgets, LetTheOperatorsOwnSceneOverdrawThePoolButNotItsLimit) {
  EXPECT_FALSE(MemoryClaim(Make(1800, true), MemoryUse::kScene).Resize(2000 * kMib, "it").ok());
  const auto budget = Make(0, true);
  MemoryClaim claim(budget, MemoryUse::kScene);
  EXPECT_EQ(claim.Resize(2000 * kMib, "it"), absl::OkStatus());
  EXPECT_FALSE(budget->Settle());
  EXPECT_EQ(budget->room_bytes(MemoryUse::kScene), 100 * kMib);
}

TEST_F(Budgets, AllowWorkMoreUntilItFitsOrFailsForAnotherCause) {
  const auto budget = Make(800);
  const auto allow = [&](uint64_t needed_mib, const absl::Status& outcome) {
    return MemoryClaim(budget, MemoryUse::kPassing)
        .Allow(kMib, 4096 * kMib, "it", [&](uint64_t bytes) {
          EXPECT_EQ(budget->charged_bytes(), bytes);
          return bytes >= needed_mib * kMib ? outcome : absl::OutOfRangeError(absl::StrCat(bytes));
        });
  };
  EXPECT_EQ(allow(900, absl::OkStatus()), absl::OkStatus());
  EXPECT_TRUE(IsOverBudget(allow(901, absl::OkStatus())));
  EXPECT_EQ(allow(0, absl::OutOfRangeError("too wide")).message(), "too wide");
  EXPECT_EQ(budget->charged_bytes(), 0u);
}

TEST(UsableMemory, FollowsTheLowestLimitOfTheControlGroups) {
  const TemporaryFolder root;
  EXPECT_EQ(CgroupLimitBytes(root.path()), UINT64_MAX);
  root.Write("proc/self/cgroup", "4:memory:/docker/abc\n0::/system.slice/remora.service\n");
  root.Write("sys/fs/cgroup/system.slice/remora.service/memory.max", "max\n");
  root.Write("sys/fs/cgroup/system.slice/memory.max", "5000\n");
  EXPECT_EQ(CgroupLimitBytes(root.path()), 5000u);
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");  // As a container sees it.
  EXPECT_EQ(CgroupLimitBytes(root.path()), 4000u);
}

TEST(OutOfMemory, BecomesAStatusWhileOtherExceptionsGoOn) {
  const auto throwing = [](const auto& error) {
    return CatchOutOfMemory([&]() -> absl::Status { throw error; });
  };
  EXPECT_TRUE(absl::IsResourceExhausted(throwing(std::bad_alloc())));
  EXPECT_TRUE(absl::IsResourceExhausted(throwing(
      std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again)))));
  EXPECT_THROW(throwing(std::runtime_error("a bug")).IgnoreError(), std::runtime_error);
}

}  // namespace
}  // namespace remora::test
