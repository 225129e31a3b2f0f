// Owners, grants, tokens and worlds through the public API.
#include "absl/time/clock.h"
#include "proto/token/token.h"
#include "remora/remora.h"
#include "remora/worlds.h"
#include "tests/client/edit/live.h"
#include "tests/support/loopback_proxy.h"

extern "C" RemoraCode PlayFromC(const char* address, double timeout_s, int* worlds, float lux[2]);

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

class PlayersTest : public testing::Test {
 protected:
  static std::string KeyEntry(char letter) {
    return "[[signing-key]]\nsecret = \"" + std::string(kShortestSigningKey, letter) +
           "\"\nrole = \"editor\"\nworlds = [\"*\"]\n";
  }

  static std::string TokenOf(const std::string& player, char key = 'a') {
    return SignToken({Role::kPlayer, {"default"}, player, absl::Now() + absl::Hours(1)},
                     std::string(kShortestSigningKey, key));
  }

  // Ends the tokens of the key 'a', and returns once the server knows.
  void RetireFirstKey() {
    std::filesystem::rename(folder_.Write("next.toml", KeyEntry('b')), folder_ / "tokens.toml");
    const std::string old = TokenOf("ada");
    ASSERT_TRUE(WaitUntil([&] {
      return ListWorlds({.address = server_->address().c_str(), .token = old.c_str()})
                 .status()
                 .code() == kRemoraUnauthenticated;
    }));
  }

  TemporaryFolder folder_;
  const std::unique_ptr<ServerProcess> server_ =
      Must(ServerProcess::Start({WriteGlb(LampOverFloor(), folder_ / "floor.glb"), "--tokens",
                                 folder_.Write("tokens.toml", KeyEntry('a') + KeyEntry('b'))}));
};

TEST_F(PlayersTest, APlayerMovesAndRemovesOnlyWhatItOwnsOrWasGranted) {
  Client ada = Join(server_->address(), TokenOf("ada").c_str());
  Client bo = Join(server_->address(), TokenOf("bo").c_str());
  const Ticket added = Done(ada.Queue({.kind = kRemoraAddNode, .new_name = "Wall"}));
  const uint32_t wall = added.ids()[0];
  EXPECT_STREQ(NodeNamed(*SceneAt(bo, added.revision()), "Wall")->owner, "ada");
  const RemoraEdit remove{.kind = kRemoraRemoveNode, .id = wall};
  EXPECT_THAT(Done(bo.SetTransform({.node = wall})).skipped_nodes(), ElementsAre(wall));

  Done(ada.Queue({.kind = kRemoraSetAccess, .id = wall, .grant = {"bo", kRemoraAccessChange}}));
  EXPECT_TRUE(Done(bo.SetTransform({.node = wall})).skipped_nodes().empty());
  EXPECT_EQ(Answer(bo.Queue(remove)).code(), kRemoraPermissionDenied);
  Done(ada.Queue({.kind = kRemoraSetAccess, .id = wall, .grant = {"bo", kRemoraAccessRemove}}));
  EXPECT_TRUE(Answer(bo.Queue(remove)).ok());
}

TEST_F(PlayersTest, ARenewedTokenKeepsTheStreamAndServesLaterCallsAndReconnects) {
  LoopbackProxy proxy(server_->address());
  Client ada = Join(proxy.address(), TokenOf("ada").c_str());
  Must(ada.WaitForSource(kHangTimeoutS));
  Done(ada.RenewToken(TokenOf("ada", 'b').c_str()));
  EXPECT_EQ(Answer(ada.RenewToken(TokenOf("ada", 'x').c_str())).code(), kRemoraUnauthenticated);
  EXPECT_EQ(ada.RenewToken(nullptr).status().code(), kRemoraInvalidArgument);
  RetireFirstKey();
  SceneAt(ada, Done(ada.Queue({.kind = kRemoraAddNode})).revision());
  EXPECT_EQ(ada.state().connections, 1u);
  proxy.Cut();
  EXPECT_TRUE(WaitUntil([&] { return ada.state().connections == 2; }));
}

TEST_F(PlayersTest, EditsOutlastALapsedToken) {
  Client ada = Join(server_->address(), TokenOf("ada").c_str());
  Must(ada.WaitForSource(kHangTimeoutS));
  RetireFirstKey();
  const Ticket waiting = Must(ada.Queue({.kind = kRemoraAddNode}));
  EXPECT_EQ(ada.Flush(kHangTimeoutS).code(), kRemoraUnauthenticated);
  EXPECT_FALSE(waiting.done());
  Done(ada.RenewToken(TokenOf("ada", 'b').c_str()));
  EXPECT_TRUE(waiting.Wait(kHangTimeoutS).ok());
}

TEST(WorldsTest, CCallerMakesAWorldPlaysInItAndRemovesIt) {
  const TemporaryFolder folder;
  const auto server = Must(ServerProcess::Start(
      {WriteGlb(LampOverFloor(), folder / "floor.glb"), "--scene-folder", folder.path()}));
  const char* address = server->address().c_str();
  int worlds = 0;
  float lux[2] = {};
  ASSERT_EQ(PlayFromC(address, kHangTimeoutS, &worlds, lux), kRemoraOk) << remora_last_error();
  EXPECT_EQ(worlds, 2);
  EXPECT_THAT(lux, testing::Each(FloatNear(10, 0.01f)));

  EXPECT_THAT(RemoveWorld({.address = address}).message(), HasSubstr("`world`"));
  EXPECT_EQ(CreateWorld({.address = address, .world = "default"}).code(), kRemoraAlreadyExists);
  const std::vector<WorldSummary> left = Must(ListWorlds({.address = address}, kHangTimeoutS));
  ASSERT_EQ(left.size(), 1u);
  EXPECT_EQ(left[0].scene, "floor.glb");
}

}  // namespace
}  // namespace remora::test
