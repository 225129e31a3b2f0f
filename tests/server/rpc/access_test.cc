// Tokens, roles and limits.
#include <limits>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/digest/digest.h"
#include "server/rpc/gate.h"
#include "server/rpc/server.h"
#include "tests/server/rpc/fixture.h"

namespace remora::test {
namespace {

constexpr const char* kSigningKey = "the-signing-key-0123456789abcdef0";

std::string TokenEntry(const std::string& secret, const std::string& role,
                       const std::string& worlds, const std::string& kind = "token") {
  return absl::StrCat("[[", kind, "]]\nsecret = '", secret, "'\nrole = '", role, "'\nworlds = [",
                      worlds, "]\n");
}

std::string Signed(Role role, const std::string& world, double seconds = 600,
                   const std::string& key = kSigningKey) {
  return SignToken({role, {world}, "ada", absl::Now() + absl::Seconds(seconds)}, key);
}

std::string SecretOf(Role role) { return absl::StrCat("secret-of-the-", RoleName(role)); }

// Calls a method with an empty request.
absl::Status CallEmpty(Connection& connection, const std::string& method) {
  const std::unique_ptr<Call> call = connection.Start(method, kPatience);
  call->Write(v1::StatsRequest());
  call->CloseWrites();
  return Drain(*call);
}

class AccessTest : public ServerTest {
 protected:
  void ServeWithTokens(Arguments arguments = {}) {
    std::string file = TokenEntry(kSigningKey, "editor", "'*'", "signing-key");
    for (const Role role : {Role::kViewer, Role::kContributor, Role::kEditor}) {
      file += TokenEntry(SecretOf(role), RoleName(role), "'default'");
    }
    file += TokenEntry(SecretOf(Role::kPlayer), "player", "'default'") + "subject = 'bob'\n";
    file += TokenEntry("secret-of-another-world", "editor", "'other', 'default-*'");
    file +=
        TokenEntry("secret-that-has-expired", "editor", "'*'") + "expires = 2001-01-01T00:00:00Z";
    arguments.insert(arguments.end(), {box_, "--tokens", folder_.Write("tokens.toml", file),
                                       "--log-level", "debug", "--max-bake", "0.1"});
    Serve(arguments);
  }

  [[nodiscard]] StatusCode Try(const std::string& method, const std::string& token) const {
    return CallEmpty(*Connect("default", token), method).code();
  }
};

TEST_F(AccessTest, EveryMethodChecksTheToken) {
  const std::map<std::string, Role> needs = {
      {"Subscribe", Role::kViewer},      {"GetScene", Role::kViewer},
      {"GetStats", Role::kViewer},       {"ListWorlds", Role::kViewer},
      {"Edit", Role::kPlayer},           {"FindMissingAssets", Role::kPlayer},
      {"PutAssets", Role::kPlayer},      {"RenewToken", Role::kViewer},
      {"MeasureDirect", Role::kViewer},  {"SubmitSamples", Role::kContributor},
      {"PushScene", Role::kEditor},      {"PullCache", Role::kEditor},
      {"CreateWorld", Role::kEditor},    {"RemoveWorld", Role::kEditor},
      {"TraceReference", Role::kViewer}, {"Share", Role::kViewer}};
  ServeWithTokens();
  const google::protobuf::ServiceDescriptor& service = *v1::Stats::descriptor()->file()->service(0);
  ASSERT_EQ(service.method_count(), static_cast<int>(needs.size()));
  for (const auto& [method, least] : needs) {
    SCOPED_TRACE(method);
    ASSERT_NE(service.FindMethodByName(method), nullptr);
    for (const std::string& token : Arguments{"", "secret-of-nobody", "secret-that-has-expired",
                                              kSigningKey, Signed(Role::kEditor, "default", -1),
                                              Signed(Role::kEditor, "default", 600, "forged")}) {
      EXPECT_EQ(Try(method, token), StatusCode::kUnauthenticated) << token;
    }
    EXPECT_EQ(Try(method, "secret-of-another-world"), StatusCode::kPermissionDenied);
    EXPECT_EQ(Try(method, Signed(Role::kEditor, "other")), StatusCode::kPermissionDenied);
    for (const Role role : {Role::kViewer, Role::kContributor, Role::kPlayer}) {
      if (role >= least) continue;
      EXPECT_EQ(Try(method, SecretOf(role)), StatusCode::kPermissionDenied);
      EXPECT_EQ(Try(method, Signed(role, "default")), StatusCode::kPermissionDenied);
    }
    // An empty request may be a bad one, but its caller is let in.
    EXPECT_THAT(Try(method, SecretOf(least)),
                testing::AnyOf(StatusCode::kOk, StatusCode::kInvalidArgument,
                               StatusCode::kFailedPrecondition, StatusCode::kAlreadyExists));
    CallEmpty(*Connect("default", SecretOf(Role::kEditor)), "CreateWorld").IgnoreError();
  }
  EXPECT_THAT(server_->err(), HasSubstr("refused"));
  EXPECT_THAT(server_->err(), testing::Not(testing::ContainsRegex("secret-|eyJ|the-signing-key")));
}

TEST_F(AccessTest, AViewerCannotSendSamplesOnItsStream) {
  ServeWithTokens();
  const auto connection = Connect("", SecretOf(Role::kViewer));
  const std::unique_ptr<Call> call = Greet(*connection).value();
  v1::ClientMessage message;
  message.mutable_samples()->add_footprints_m(1);
  call->Write(message);
  EXPECT_EQ(Drain(*call).code(), StatusCode::kPermissionDenied);
}

TEST_F(AccessTest, TokensRotateWithoutARestart) {
  ServeWithTokens();
  const auto leaving = Connect("", SecretOf(Role::kViewer));
  const std::unique_ptr<Call> stream = Greet(*leaving).value();
  const auto staying = WatchFloor(To(address(), "", SecretOf(Role::kEditor)));
  ASSERT_TRUE(FloorShows(*staying, 100));

  folder_.Write("tokens.toml", "[[token]]\nsecret = 'secret-half-writ");
  ASSERT_TRUE(server_->WaitForOutput("the last tokens stay"));
  EXPECT_THAT(server_->err(), testing::Not(HasSubstr("half-writ")));
  EXPECT_EQ(Try("GetStats", SecretOf(Role::kViewer)), StatusCode::kOk);

  folder_.Write("tokens.toml", TokenEntry("secret-of-a-newcomer", "viewer", "'*'") +
                                   TokenEntry(SecretOf(Role::kEditor), "editor", "'*'"));
  EXPECT_EQ(Drain(*stream).code(), StatusCode::kUnauthenticated);
  EXPECT_EQ(Try("GetStats", SecretOf(Role::kViewer)), StatusCode::kUnauthenticated);
  EXPECT_EQ(Try("GetStats", "secret-of-a-newcomer"), StatusCode::kOk);
  EXPECT_EQ(staying->state().connections, 1u);
}

TEST_F(AccessTest, AStreamEndsWhenItsTokenExpires) {
  ServeWithTokens();
  // On a busy machine a short token may expire before its stream is open.
  for (double seconds = 1.2; seconds < 60; seconds *= 2) {
    const auto connection = Connect("", Signed(Role::kViewer, "default", seconds));
    if (const auto stream = Greet(*connection); stream.ok()) {
      EXPECT_EQ(Drain(**stream), absl::UnauthenticatedError("the token has expired"));
      return;
    }
  }
  FAIL();
}

TEST_F(AccessTest, CommandsMintAndReadTokens) {
  ServeWithTokens();
  const std::string key = folder_.Write("key", absl::StrCat("\xEF\xBB\xBF", kSigningKey, "\r\n"));
  const std::string token =
      RunProgram({"remora", "token", "--key-file", key, "--world", "default"}).out;
  EXPECT_TRUE(FailsWith(Remora("stats"), "REMORA_TOKEN"));
  EXPECT_EQ(RunProgram({"remora", "stats", address()}, {"REMORA_TOKEN=" + token}).status, 0);
  const std::string file = folder_.Write("token", token);
  EXPECT_EQ(Remora("stats", {"--token-file", file}).status, 0);
  EXPECT_TRUE(FailsWith(Remora("edit", {"--token-file", file, "--sky", "1,1,1"}), "role editor"));
}

TEST_F(AccessTest, LimitsRefuseOneCallerAndOthersGoOn) {
  ServeWithTokens({"--max-clients", "2", "--max-rate", "2", "--max-upload", "1"});
  const auto bystander = WatchFloor(To(address(), "", SecretOf(Role::kViewer)));
  ASSERT_TRUE(FloorShows(*bystander, 100));
  const auto greedy = Connect("", SecretOf(Role::kEditor));
  const std::unique_ptr<Call> second = Greet(*greedy).value();
  EXPECT_EQ(Greet(*greedy).status().code(), StatusCode::kResourceExhausted);

  v1::EditResult result;
  v1::EditBatch long_batch;
  for (int i = 0; i <= 10000; ++i) long_batch.add_edits();
  EXPECT_EQ(greedy->Request("Edit", long_batch, &result, kPatience).code(),
            StatusCode::kResourceExhausted);
  v1::EditBatch huge;
  huge.add_edits()->mutable_add_light()->mutable_name()->resize(5 << 20, 'x');
  EXPECT_EQ(greedy->Request("Edit", huge, &result, kPatience).code(),
            StatusCode::kResourceExhausted);

  v1::PushRequest offer;
  offer.mutable_offer()->add_files()->set_size(1);
  offer.mutable_offer()->add_files()->set_size(std::numeric_limits<uint64_t>::max());
  const std::unique_ptr<Call> push = greedy->Start("PushScene", kPatience);
  push->Write(offer);
  EXPECT_EQ(Drain(*push).code(), StatusCode::kResourceExhausted);

  v1::ClientMessage chatter;
  chatter.mutable_budget()->set_bytes_per_second(1000);
  for (int i = 0; i < 5000 && second->Write(chatter); ++i) continue;
  EXPECT_EQ(Drain(*second).code(), StatusCode::kResourceExhausted);
  absl::Status status;
  for (int i = 0; i < 5000 && status.ok(); ++i) status = CallEmpty(*greedy, "GetStats");
  EXPECT_EQ(status.code(), StatusCode::kResourceExhausted);

  const auto editor = Connect("", Signed(Role::kEditor, "default"));
  EXPECT_EQ(editor->Request("Edit", SetGlow(10), &result, kPatience), absl::OkStatus());
  EXPECT_TRUE(FloorShows(*bystander, 10));
  EXPECT_EQ(bystander->state().connections, 1u);
  EXPECT_TRUE(WaitUntil([&] { return Greet(*editor).ok(); }));
}

TEST_F(AccessTest, OnePlayerCannotTakeEverySlot) {
  ServeWithTokens();
  const auto player = Connect("", Signed(Role::kViewer, "default"));
  std::vector<std::unique_ptr<Call>> streams(8);
  for (auto& stream : streams) stream = Greet(*player).value();
  EXPECT_EQ(Greet(*player).status().code(), StatusCode::kResourceExhausted);
  const auto other = Connect("", SecretOf(Role::kViewer));
  EXPECT_TRUE(Greet(*other).ok());
}

TEST(Exposure, BeyondLoopbackNeedsTlsAndTokens) {
  const auto allowed = [](const char* listen, bool tls, bool tokens, bool insecure) {
    ServerOptions options;
    options.listen = listen;
    options.tls_certificates = tls ? "cert.pem" : "";
    options.tokens = tokens ? "tokens.toml" : "";
    options.insecure = insecure;
    return CheckExposure(options).ok();
  };
  EXPECT_EQ(CheckExposure(ServerOptions()), absl::OkStatus());
  for (const char* listen : {"127.0.0.2:0", "localhost:0", "[::1]:0"}) {
    EXPECT_TRUE(allowed(listen, false, false, false)) << listen;
  }
  for (const char* listen : {"0.0.0.0:0", "[::]:0", "0:0"}) {
    EXPECT_FALSE(allowed(listen, false, false, false) || allowed(listen, true, false, false) ||
                 allowed(listen, false, true, false))
        << listen;
    EXPECT_TRUE(allowed(listen, true, true, false) && allowed(listen, false, false, true))
        << listen;
  }
  for (const char* listen : {":0", "7400", "::1:0", "127.0.0.1:65536", "127.0.0.1:"}) {
    EXPECT_FALSE(allowed(listen, true, true, true)) << listen;
  }
}

TEST(Tokens, AKeyGivesNoMoreThanItHas) {
  const Keyring keyring =
      Keyring::Parse(TokenEntry(kSigningKey, "contributor", "'match-*'", "signing-key"), "")
          .value();
  const auto code = [&](Role role, const char* world) {
    return keyring.Authenticate(Signed(role, world), absl::Now()).status().code();
  };
  EXPECT_EQ(code(Role::kContributor, "match-7"), StatusCode::kOk);
  EXPECT_EQ(code(Role::kViewer, "match-eu-*"), StatusCode::kOk);
  EXPECT_EQ(code(Role::kEditor, "match-7"), StatusCode::kPermissionDenied);
  EXPECT_EQ(code(Role::kViewer, "match*"), StatusCode::kPermissionDenied);
  EXPECT_EQ(code(Role::kViewer, "*"), StatusCode::kPermissionDenied);
}

TEST(Tokens, AreOrdinaryJsonWebTokens) {
  const absl::Time now = absl::FromUnixSeconds(1000);
  // PyJWT made this one.
  const Grant grant =
      VerifyToken(
          "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEiLCJleHAiOjIwMDAsInJvbGUiOiJ"
          "jb250cmlidXRvciIsIndvcmxkcyI6WyJoYWxsIl19.SdXYXKfp9zmhNbEtiYg8YZ5s6wIfY5Q-5SYdwG"
          "8Zgnk",
          kSigningKey, now)
          .value();
  EXPECT_EQ(grant.role, Role::kContributor);
  EXPECT_THAT(grant.worlds, testing::ElementsAre("hall"));
  EXPECT_EQ(grant.subject, "ada");
  EXPECT_EQ(grant.expires, absl::FromUnixSeconds(2000));

  const auto accepted = [&](const std::string& algorithm, const std::string& claims) {
    const std::string text = absl::WebSafeBase64Escape(R"({"alg":")" + algorithm + "\"}") + "." +
                             absl::WebSafeBase64Escape(claims);
    EXPECT_FALSE(VerifyToken(text + ".", kSigningKey, now).ok());
    return VerifyToken(text + "." + absl::WebSafeBase64Escape(HmacSha256(kSigningKey, text)),
                       kSigningKey, now)
        .ok();
  };
  EXPECT_TRUE(accepted("HS256", R"({"role":"viewer","worlds":[],"exp":2000})"));
  EXPECT_FALSE(accepted("none", R"({"role":"viewer","worlds":[],"exp":2000})"));
  EXPECT_FALSE(accepted("HS256", R"({"role":"viewer","worlds":[]})"));
  EXPECT_FALSE(accepted("HS256", R"({"role":"viewer","worlds":[],"exp":2000,"nbf":1500})"));
  EXPECT_FALSE(accepted("HS256", R"({"role":"root","worlds":[],"exp":2000})"));
  EXPECT_FALSE(accepted("HS256", "[1,"));
}

TEST(Tokens, ABadFileNamesTheLine) {
  const std::string good = TokenEntry("secret-of-the-first", "viewer", "'*'");
  EXPECT_TRUE(Keyring::Parse("\xEF\xBB\xBF# Ours\r\n" + good, "f").ok());
  for (const std::string& bad : {good, TokenEntry("short", "viewer", "'*'"),
                                 TokenEntry("secret-of-the-second", "admin", "'*'"),
                                 TokenEntry("secret-of-the-second", "viewer", ""),
                                 TokenEntry("secret-of-the-second", "viewer", "'A b'"),
                                 TokenEntry("secret-of-the-second", "viewer", "'*'") + "expiry = 1",
                                 std::string("[[tokens]]")}) {
    const std::string message(Keyring::Parse(good + bad, "f").status().message());
    EXPECT_THAT(message, testing::StartsWith("f:5: ")) << bad;
    EXPECT_THAT(message, testing::Not(HasSubstr("secret-of")));
  }
}

}  // namespace
}  // namespace remora::test
