// What a world remembers of its clients and of their uploads.
#include "server/host/roster.h"

#include <gmock/gmock.h>

#include "server/host/asset_store.h"

namespace remora::test {
namespace {

class RosterTest : public testing::Test {
 protected:
  bool Begin(uint64_t number) {
    return roster_.Begin(ada_.lease, number, [this](const absl::StatusOr<v1::EditResult>& outcome) {
      answers_.push_back(outcome.ok() ? std::to_string(outcome->revision())
                                      : absl::StatusCodeToString(outcome.status().code()));
    });
  }
  void End(uint64_t revision) {
    v1::EditResult result;
    result.set_revision(revision);
    roster_.End(ada_.lease, result);
  }
  bool SweepAt(int seconds) {
    return roster_.Sweep(absl::FromUnixSeconds(seconds), absl::Seconds(5));
  }

  Roster roster_;
  Actor ada_{"ada", LeaseOf("ada", "first")};
  Roster::Visit visit_ = roster_.Enter(ada_);
  std::vector<std::string> answers_;
};

TEST_F(RosterTest, ABatchThatComesAgainGetsTheSameAnswer) {
  ASSERT_TRUE(Begin(1));
  EXPECT_FALSE(Begin(1));
  EXPECT_FALSE(Begin(2));
  End(7);
  visit_.reset();
  SweepAt(0);
  SweepAt(3000);
  visit_ = roster_.Enter(ada_);
  EXPECT_FALSE(Begin(1));
  ASSERT_TRUE(Begin(2));
  roster_.End(ada_.lease, absl::ResourceExhaustedError("the queue is full"));
  ASSERT_TRUE(Begin(2));
  End(8);
  EXPECT_FALSE(Begin(1));
  EXPECT_THAT(answers_, testing::ElementsAre("UNAVAILABLE", "7", "7", "7", "RESOURCE_EXHAUSTED",
                                             "8", "ABORTED"));
}

TEST_F(RosterTest, APlayersManyClientsPushOutOnlyItsOwn) {
  ASSERT_TRUE(Begin(1));
  End(7);
  visit_.reset();
  SweepAt(0);
  for (int i = 0; i < 20000; ++i) {
    const Actor bob{"ad", LeaseOf("ad", "a" + std::to_string(i))};
    const Roster::Visit visit = roster_.Enter(bob);
    roster_.Begin(bob.lease, 1, [](const auto&) {});
    roster_.End(bob.lease, v1::EditResult());
  }
  SweepAt(1);
  visit_ = roster_.Enter(ada_);
  EXPECT_FALSE(Begin(1));
}

TEST_F(RosterTest, AClientHasLeftOnlyAfterTheGrace) {
  roster_.NoteTransients(ada_.lease);
  EXPECT_FALSE(SweepAt(100));
  visit_.reset();
  EXPECT_FALSE(SweepAt(200) || SweepAt(204));
  roster_.Enter(ada_).reset();
  EXPECT_FALSE(SweepAt(205) || SweepAt(209) || roster_.HasLeft(ada_.lease));
  EXPECT_TRUE(SweepAt(210) && roster_.HasLeft(ada_.lease));
  EXPECT_FALSE(SweepAt(211));
}

AssetRef AssetOfMebibyte(const std::string& id) {
  return std::make_shared<StoredAsset>(StoredAsset{id, "", 1 << 20, {}});
}

TEST(AssetStore, KeepsWhatIsInUseAndWhatWasLatelyAskedFor) {
  AssetStore store(4 << 20);
  const AssetRef used = AssetOfMebibyte("used");
  ASSERT_EQ(store.Add(used, {}), absl::OkStatus());
  for (int i = 0; i < 20; ++i) {
    ASSERT_EQ(store.Add(AssetOfMebibyte(std::to_string(i)), {}), absl::OkStatus());
    EXPECT_NE(store.Find("0"), nullptr);
  }
  EXPECT_EQ(store.Find("used"), used);
  EXPECT_EQ(store.Find("1"), nullptr);
  EXPECT_NE(store.Find("19"), nullptr);
}

TEST(AssetStore, APlayerMakesRoomAmongItsOwn) {
  AssetStore store(1 << 30);
  const Actor ada{"ada", "", {.mib = 1}};
  ASSERT_EQ(store.Add(AssetOfMebibyte("host's"), {}), absl::OkStatus());
  for (const char* id : {"a", "b", "c"})
    ASSERT_EQ(store.Add(AssetOfMebibyte(id), ada), absl::OkStatus());
  EXPECT_EQ(store.Find("a"), nullptr);
  const std::vector in_use = {store.Find("b"), store.Find("c")};
  EXPECT_EQ(store.Add(AssetOfMebibyte("d"), ada).code(), absl::StatusCode::kOutOfRange);
  EXPECT_NE(store.Find("host's"), nullptr);
}

}  // namespace
}  // namespace remora::test
