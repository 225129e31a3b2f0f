// A call lasts only as long as its token would let it in.
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/rpc/gate.h"
#include "tests/server/uptime/running_server.h"

namespace remora::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kSecret = "a-secret-that-is-long-enough-for-a-key";

std::string Entry(const std::string& role = "editor", const std::string& world = "*",
                  const std::string& kind = "token", const std::string& secret = kSecret) {
  return absl::StrCat("[[", kind, "]]\nsecret = '", secret, "'\nrole = '", role, "'\nworlds = ['",
                      world, "']\n");
}

std::string SignedFor(absl::Duration time) {
  return SignToken({Role::kEditor, {"default"}, "ada", absl::Now() + time}, kSecret);
}

struct Revocation {
  const char* name;
  bool is_signed;
  std::string file;
  StatusCode of_viewing;
  StatusCode of_editing;
};

class RevocationTest : public RunningServerTest, public testing::WithParamInterface<Revocation> {};

TEST_P(RevocationTest, EndsEveryKindOfCall) {
  const Revocation& change = GetParam();
  options_.tokens = folder_.Write("tokens.toml",
                                  Entry("editor", "*", change.is_signed ? "signing-key" : "token"));
  options_.limits.patience.stall_s = 2 * kHangTimeoutS;
  RunServer();
  const auto editor = Dial(change.is_signed ? SignedFor(absl::Hours(1)) : kSecret);
  const std::unique_ptr<Call> download = Begin(*editor, "GetScene", LargeDownload(*editor));
  std::optional<SharedDevice::Turn> holds_up_the_bake(std::in_place, device_);
  const std::unique_ptr<Call> bake = Begin(*editor, "PullCache", v1::PullRequest());
  const std::unique_ptr<Call> assets = Begin(*editor, "PutAssets", FirstChunk());
  const std::unique_ptr<Call> push = Begin(*editor, "PushScene", LargeOffer());
  const std::unique_ptr<Call> stream = Greet(*editor).value();
  v1::StatsRequest anything;
  ASSERT_TRUE(download->Read(&anything) && push->Read(&anything));

  folder_.Write("tokens.toml", change.file);
  EXPECT_EQ(Drain(*stream).code(), change.of_viewing);
  EXPECT_EQ(Drain(*download).code(), change.of_viewing);
  EXPECT_EQ(Drain(*assets).code(), change.of_editing);
  EXPECT_EQ(Drain(*push).code(), change.of_editing);
  holds_up_the_bake.reset();
  EXPECT_EQ(Drain(*bake).code(), change.of_editing);
}

constexpr StatusCode kUnknown = StatusCode::kUnauthenticated;
constexpr StatusCode kDenied = StatusCode::kPermissionDenied;

INSTANTIATE_TEST_SUITE_P(
    , RevocationTest,
    testing::Values(
        Revocation{"LastTokenRemoved", false, "# No one.\n", kUnknown, kUnknown},
        Revocation{"KeyRemoved", true, Entry(), kUnknown, kUnknown},
        Revocation{"Expired", false, Entry() + "expires = 2001-01-01T00:00:00Z", kUnknown,
                   kUnknown},
        Revocation{"RoleLowered", false, Entry("viewer"), StatusCode::kUnavailable, kDenied},
        Revocation{"WorldsNarrowed", false, Entry("editor", "other"), kDenied, kDenied}),
    [](const auto& test) { return test.param.name; });

using RenewalTest = RunningServerTest;

TEST_F(RenewalTest, AnUploadEndsAtItsTokensExpiryUnlessThatWasRenewed) {
  options_.signing_key = kSecret;
  RunServer();
  // On a busy machine a short token may expire before the calls are open.
  for (absl::Duration time = absl::Seconds(2); time < absl::Minutes(1); time *= 2) {
    const std::string token = SignedFor(time);
    const auto lapsing = Dial(token);
    const auto renewing = Dial(token);
    const std::unique_ptr<Call> lapsed = Begin(*lapsing, "PushScene", LargeOffer());
    const std::unique_ptr<Call> renewed = Begin(*renewing, "PushScene", LargeOffer());
    v1::PushResponse wanted;
    v1::RenewTokenResponse answer;
    v1::Stats stats;
    if (!lapsed->Read(&wanted) || !renewed->Read(&wanted)) continue;
    ASSERT_EQ(renewing->StartAs(SignedFor(absl::Hours(1)), "RenewToken", kPatience)
                  ->Exchange(v1::RenewTokenRequest(), &answer),
              absl::OkStatus());
    if (!lapsing->Request("GetStats", v1::StatsRequest(), &stats, kPatience).ok()) continue;
    EXPECT_EQ(Drain(*lapsed), absl::UnauthenticatedError("the token has expired"));
    renewed->CloseWrites();
    EXPECT_THAT(Drain(*renewed).ToString(), HasSubstr("before all its files had come"));
    return;
  }
  FAIL();
}

class TokenFileTest : public testing::Test {
 protected:
  TokenFileTest() { EXPECT_EQ(gate_.Refresh(now_).status(), absl::OkStatus()); }

  // Returns how many errors the gate reported meanwhile.
  int Pass(std::chrono::milliseconds time) {
    int errors = 0;
    for (const StreamTime end = now_ + time; now_ < end; now_ += 250ms) {
      errors += gate_.Refresh(now_).ok() ? 0 : 1;
    }
    return errors;
  }
  [[nodiscard]] bool LetsIn() const {
    return gate_.Check({kSecret, "peer", "default"}, Role::kEditor).ok();
  }

  TemporaryFolder folder_;
  const std::string other_ = Entry("viewer", "*", "token", "the-secret-of-another");
  const std::string file_ = folder_.Write("tokens.toml", other_ + Entry());
  Gate gate_{file_, "", 1000};
  StreamTime now_ = StreamTime() + 1h;
};

TEST_F(TokenFileTest, AFileThatIsBeingWrittenRevokesNothing) {
  folder_.Write("tokens.toml", "");
  EXPECT_EQ(Pass(1500ms), 0);
  folder_.Write("tokens.toml", other_);
  EXPECT_EQ(Pass(500ms), 0);
  EXPECT_TRUE(LetsIn());
  folder_.Write("tokens.toml", other_ + Entry());
  EXPECT_EQ(Pass(5s), 0);
  EXPECT_EQ(gate_.keyring(), 1u);
}

TEST_F(TokenFileTest, AFileThatCannotBeReadIsTriedAgain) {
  std::filesystem::remove(file_);
  EXPECT_EQ(Pass(5s), 1);
  EXPECT_TRUE(LetsIn());
  folder_.Write("tokens.toml", other_);
  EXPECT_EQ(Pass(1s), 0);
  EXPECT_FALSE(LetsIn());
}

TEST_F(TokenFileTest, AnEmptyFileLetsNoOneInAndIsRefusedAtTheStart) {
  folder_.Write("tokens.toml", "");
  EXPECT_EQ(Pass(3s), 0);
  EXPECT_FALSE(LetsIn());
  EXPECT_FALSE(gate_.Check({"", "peer", "default"}, Role::kViewer).ok());
  EXPECT_THAT(Gate(file_, "", 1000).Refresh(now_).status().ToString(), HasSubstr("is empty"));
}

}  // namespace
}  // namespace remora::test
