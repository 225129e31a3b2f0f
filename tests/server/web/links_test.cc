// What a link allows, for how long, and at whose cost.
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/digest/digest.h"
#include "server/rpc/keyring.h"
#include "tests/server/web/web_fixture.h"

namespace remora::test {
namespace {

constexpr char kEditor[] = "secret-of-the-editor";
constexpr char kHost[] = "secret-of-an-editor-with-a-subject";
constexpr char kViewer[] = "secret-of-the-viewer";
constexpr char kPlayer[] = "secret-of-the-player";
constexpr char kKey[] = "the-signing-key-0123456789abcdef0";

class LinksTest : public WebTest {
 protected:
  void ServeWithTokens(Arguments arguments = {}) {
    const std::string file = EntryOf(kEditor, "editor") + others_;
    arguments.insert(arguments.end(), {"--tokens", folder_.Write("tokens.toml", file)});
    ServeWeb(arguments);
  }

  [[nodiscard]] absl::StatusOr<v1::SharedLink> Share(const std::string& token, bool edit = false,
                                                     double seconds = 0) const {
    v1::ShareRequest request;
    request.set_edit(edit);
    request.set_seconds(seconds);
    v1::SharedLink link;
    const absl::Status status = Open().Request(CallOf("Share", token), request, &link);
    if (status.ok()) return link;
    return status;
  }

  [[nodiscard]] std::string LinkOf(const std::string& token, bool edit = false) const {
    return Share(token, edit).value().token();
  }

  [[nodiscard]] absl::Status Edit(const std::string& token, const std::string& world = "") const {
    return Open().Request(CallOf("Edit", token, world), SetGlow(1));
  }

  [[nodiscard]] v1::WorldList Worlds(const std::string& token) const {
    v1::WorldList list;
    EXPECT_EQ(Connect("", token)->Request("ListWorlds", v1::ListWorldsRequest(), &list, kPatience),
              absl::OkStatus());
    return list;
  }

  const std::string others_ =
      EntryOf(kHost, "editor", "subject = 'eve'") + EntryOf(kViewer, "viewer", "subject = 'ada'") +
      EntryOf(kPlayer, "player", "subject = 'bob'") + EntryOf(kKey, "editor", "", "signing-key");
};

TEST_F(LinksTest, TheCommandPrintsTheLinkAlone) {
  ServeWithTokens();
  const int64_t before = absl::ToUnixSeconds(absl::Now());
  const Outcome outcome =
      Remora("share", {"--edit", "--seconds", "900", "--token-file", folder_.Write("t", kEditor)});
  const std::string start = page_url_ + "#world=default&token=";
  ASSERT_THAT(outcome.out, testing::MatchesRegex(start + "[-_.A-Za-z0-9]+\n"));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("can view and edit the world until 2.* UTC"));
  const std::string token = outcome.out.substr(start.size(), outcome.out.size() - start.size() - 1);
  const v1::WorldList list = Worlds(token);
  EXPECT_EQ(list.role(), "editor");
  EXPECT_GE(list.expires_unix_s(), before + 900);
  EXPECT_LE(list.expires_unix_s(), absl::ToUnixSeconds(absl::Now()) + 901);
  EXPECT_EQ(Worlds(kEditor).expires_unix_s(), 0);
  EXPECT_TRUE(FailsWith(Remora("share"), "needs a token"));
  EXPECT_TRUE(FailsWith(Remora("share", {"--seconds", "0"}), "above 0"));
  Serve({box_});
  EXPECT_TRUE(FailsWith(Remora("share"), "start it with --web"));
}

TEST_F(LinksTest, ALinkAllowsNoMoreThanItsMakerAndOnlyOneWorld) {
  ServeWithTokens();
  const std::string to_edit = LinkOf(kEditor, true);
  const std::string to_view = LinkOf(to_edit);
  EXPECT_EQ(Edit(to_edit), absl::OkStatus());
  EXPECT_TRUE(Is(Edit(to_edit, "den"), StatusCode::kPermissionDenied, "not for the world"));
  EXPECT_TRUE(Is(Edit(to_view), StatusCode::kPermissionDenied));
  EXPECT_TRUE(Is(Edit(LinkOf(kPlayer)), StatusCode::kPermissionDenied));
  EXPECT_TRUE(Greet(*Connect("", to_view)).ok());
  for (const std::string& maker : Arguments{kViewer, kPlayer, to_view}) {
    EXPECT_TRUE(Is(Share(maker, true).status(), StatusCode::kPermissionDenied, "its maker's"));
  }
  for (const double seconds : {-1.0, 1e8, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_TRUE(Is(Share(kEditor, false, seconds).status(), StatusCode::kInvalidArgument));
  }
  EXPECT_THAT(server_->err(), testing::Not(testing::ContainsRegex("secret-|eyJ|remora-link")));
}

TEST_F(LinksTest, ALinkEndsWithItsTimeOrItsMakers) {
  ServeWithTokens();
  const absl::Time end = absl::FromUnixSeconds(absl::ToUnixSeconds(absl::Now()) + 3600);
  const v1::SharedLink first = Share(SignToken({Role::kViewer, {"*"}, "cy", end}, kKey)).value();
  EXPECT_EQ(first.expires_unix_s(), absl::ToUnixSeconds(end));
  EXPECT_EQ(Share(first.token(), false, 1e7)->expires_unix_s(), first.expires_unix_s());

  const std::string brief = Share(kEditor, false, 1)->token();
  WebClient socket = Open();
  socket.Begin(CallOf("Subscribe", brief));
  EXPECT_TRUE(Is(socket.Finish(), StatusCode::kUnauthenticated, "the link has expired"));
  EXPECT_TRUE(Is(Share(brief).status(), StatusCode::kUnauthenticated, "the link has expired"));
}

TEST_F(LinksTest, ALinkOutlastsARestartAndDiesWithItsEntry) {
  ServeWithTokens();
  const std::string doomed = LinkOf(LinkOf(kEditor));
  const std::string kept = LinkOf(kViewer);
  server_->Stop();
  ServeWithTokens();
  WebClient socket = Open();
  ASSERT_EQ(Greet(socket, doomed), absl::OkStatus());
  folder_.Write("tokens.toml", others_);
  EXPECT_TRUE(Is(socket.Finish(), StatusCode::kUnauthenticated, "taken out"));
  EXPECT_EQ(Greet(socket, kept), absl::OkStatus());
}

TEST_F(LinksTest, WithoutTokensALinkStillHoldsButOnlyThere) {
  ServeWeb();
  const std::string to_view = LinkOf("");
  const std::string to_edit = LinkOf("anything", true);
  const std::string brief = Share("", true, 1)->token();
  EXPECT_EQ(Worlds(to_view).role(), "viewer");
  EXPECT_TRUE(Is(Edit(to_view), StatusCode::kPermissionDenied));
  EXPECT_TRUE(Is(Edit(to_view.substr(0, to_view.size() - 1)), StatusCode::kUnauthenticated));
  EXPECT_EQ(Edit(to_edit), absl::OkStatus());
  EXPECT_TRUE(WaitUntil([&] { return Is(Edit(brief), StatusCode::kUnauthenticated, "expired"); }));
  ServeWithTokens();
  EXPECT_TRUE(Is(Edit(to_edit), StatusCode::kUnauthenticated));
}

TEST_F(LinksTest, AllOfAnEditorsLinksShareOneAllowance) {
  ServeWithTokens();
  std::vector<WebClient> crowd;
  const std::string first = LinkOf(kHost);
  while (crowd.size() < 30) ASSERT_EQ(Greet(crowd.emplace_back(Open()), first), absl::OkStatus());
  std::string link = first;
  while (crowd.size() < 64) {
    link = Share(link, false, 80'000.0 - static_cast<double>(100 * crowd.size()))->token();
    ASSERT_EQ(Greet(crowd.emplace_back(Open()), link), absl::OkStatus());
  }
  WebClient late = Open();
  EXPECT_TRUE(Is(Greet(late, LinkOf(link)), StatusCode::kResourceExhausted, "links of 'eve'"));
  EXPECT_EQ(Greet(late, kHost), absl::OkStatus());
}

TEST_F(LinksTest, AllOfAnEditorsLinksShareOneRate) {
  ServeWithTokens({"--max-rate", "1"});
  std::string link = LinkOf(kHost);
  double seconds = 80'000;
  EXPECT_TRUE(WaitUntil([&] {
    const absl::StatusOr<v1::SharedLink> next = Share(link, false, seconds -= 10);
    if (next.ok()) link = next->token();
    return absl::IsResourceExhausted(next.status());
  }));
  EXPECT_EQ(Worlds(kHost).role(), "editor");
}

TEST_F(LinksTest, OthersLinksCountAgainstTheirMaker) {
  ServeWithTokens();
  const std::string signed_player =
      SignToken({Role::kPlayer, {"default"}, "kim", absl::Now() + absl::Hours(1)}, kKey);
  for (const std::string& maker : {std::string(kViewer), signed_player}) {
    std::vector<WebClient> crowd;
    const std::string link = LinkOf(LinkOf(maker));
    while (crowd.size() < 8) ASSERT_EQ(Greet(crowd.emplace_back(Open()), link), absl::OkStatus());
    WebClient late = Open();
    EXPECT_TRUE(Is(Greet(late, link), StatusCode::kResourceExhausted, "of player"));
    EXPECT_TRUE(Is(Greet(late, maker), StatusCode::kResourceExhausted, "of player"));
  }
}

TEST_F(LinksTest, OnAllAddressesALinkNamesTheHostThatWasReached) {
  ServeWithTokens({"--web", "0.0.0.0:0", "--insecure"});
  const std::string port = web_.substr(web_.find(':'));
  const auto over_grpc = [&](const std::string& host) {
    return RunProgram({"remora", "share", host + address().substr(address().find(':'))},
                      {absl::StrCat("REMORA_TOKEN=", kViewer)})
        .out;
  };
  EXPECT_THAT(over_grpc("localhost"), testing::StartsWith("http://localhost" + port + "/#"));
  EXPECT_THAT(over_grpc("127.0.0.1"), testing::StartsWith("http://127.0.0.1" + port + "/#"));
  WebClient socket = Browser();
  ASSERT_EQ(socket.Upgrade({{"Host", "0.0.0.0" + port}}).status, 101);
  v1::SharedLink link;
  ASSERT_EQ(socket.Request(CallOf("Share", kViewer), v1::ShareRequest(), &link), absl::OkStatus());
  EXPECT_THAT(link.url(), testing::StartsWith("http://127.0.0.1" + port + "/#"));
}

TEST_F(LinksTest, NoClaimGoesPastTheEntry) {
  const absl::Time now = absl::FromUnixSeconds(1'900'000'000);
  const absl::Time later = now + absl::Hours(1);
  const std::string expiry = "subject = 'ada'\nexpires = 2031-01-01T00:00:00Z";
  const Keyring keyring = Keyring::Parse(EntryOf(kViewer, "viewer", expiry), "").value();
  const std::string link = keyring.MakeLink(kViewer, Role::kViewer, "hall", later, now)->token;
  EXPECT_EQ(keyring.Authenticate(link, now)->subject, "ada");  // So it has ada's share of a world.
  for (size_t i = 0; i < link.size(); ++i) {
    std::string changed = link;
    changed[i] ^= 1;
    EXPECT_TRUE(Is(keyring.Authenticate(changed, now).status(), StatusCode::kUnauthenticated)) << i;
  }

  // The viewer knows its own secret, and so can sign what it likes.
  const auto signed_by_viewer = [&](const Grant& claims) {
    const std::string key = HmacSha256(HmacSha256(Sha256(kViewer), "the key of links"), "guests");
    return keyring.Authenticate(link.substr(0, link.find(".eyJ") + 1) + SignToken(claims, key),
                                now);
  };
  EXPECT_TRUE(Is(signed_by_viewer({Role::kEditor, {"hall"}, "ada", later}).status(),
                 StatusCode::kPermissionDenied));
  const Grant grant =
      signed_by_viewer({Role::kViewer, {"hall"}, "", now + absl::Hours(100'000)}).value();
  EXPECT_EQ(grant.subject, "ada");
  EXPECT_FALSE(grant.is_guest);
  EXPECT_EQ(grant.expires, keyring.Authenticate(kViewer, now)->expires);
}

}  // namespace
}  // namespace remora::test
