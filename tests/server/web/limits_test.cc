// The WebSocket has gRPC's tokens, limits and deadlines, and holds no more than it must.
#include <sys/resource.h>

#include "absl/strings/str_cat.h"
#include "proto/token/token.h"
#include "tests/server/uptime/running_server.h"
#include "tests/server/uptime/sockets.h"
#include "tests/server/web/web_fixture.h"

namespace remora::test {
namespace {

using WebLimitsTest = WebTest;

Arguments AllMethods() {
  const google::protobuf::ServiceDescriptor& service = *v1::Stats::descriptor()->file()->service(0);
  Arguments names;
  for (int i = 0; i < service.method_count(); ++i) names.emplace_back(service.method(i)->name());
  return names;
}

TEST_F(WebLimitsTest, EveryMethodAnswersEachRoleAsOverGrpc) {
  std::string file;
  Arguments tokens = {"", "secret-of-nobody"};
  for (const std::string role : {"viewer", "contributor", "player", "editor"}) {
    file += EntryOf(tokens.emplace_back("secret-of-the-" + role), role, "subject = 'ada'");
  }
  ServeWeb({"--tokens", folder_.Write("tokens.toml", file), "--max-bake", "0.1"});
  WebClient socket = Open();
  const v1::StatsRequest nothing;
  const auto restore = [&] {
    socket.Request(CallOf("CreateWorld", tokens.back()), nothing).IgnoreError();
  };
  // So short a bake may find no light, or some.
  const auto code_of = [](const absl::Status& status) {
    return absl::IsFailedPrecondition(status) ? StatusCode::kOk : status.code();
  };
  for (const std::string& method : AllMethods()) {
    for (const std::string& token : tokens) {
      v1::WebRequest::Call head = CallOf(method, token);
      head.set_client("0123456789abcdef");
      const absl::Status over_socket = socket.Request(head, nothing);
      restore();
      const auto connection = Connect("", token);
      const std::unique_ptr<Call> call = Begin(*connection, method.c_str(), nothing);
      call->CloseWrites();
      EXPECT_EQ(code_of(over_socket), code_of(Drain(*call))) << method << " " << token;
      EXPECT_EQ(absl::IsUnauthenticated(over_socket), !token.starts_with("secret-of-the"));
      restore();
    }
  }
  EXPECT_THAT(server_->err(), HasSubstr("refused web:"));
  EXPECT_THAT(server_->err(), testing::Not(HasSubstr("secret-")));
}

TEST_F(WebLimitsTest, BothPortsShareTheSlotsAndTheMetrics) {
  const std::string metrics = Socket::Listen().address();
  ServeWeb({"--max-clients", "1", "--max-rate", "1", "--metrics", metrics});
  const auto connection = Connect();
  const std::unique_ptr<Call> stream = Greet(*connection).value();
  WebClient greedy = Open();
  EXPECT_TRUE(Is(Greet(greedy), StatusCode::kResourceExhausted, "limit on clients"));
  EXPECT_THAT(HttpGet(metrics, "/metrics"),
              HasSubstr(R"(refusals_total{code="RESOURCE_EXHAUSTED"} 1)"));
  const auto ask = [](WebClient& socket) {
    return socket.Request(CallOf("GetStats"), v1::StatsRequest());
  };
  EXPECT_TRUE(
      WaitUntil([&] { return Is(ask(greedy), StatusCode::kResourceExhausted, "a second"); }));
  WebClient other = Open();
  EXPECT_EQ(ask(other), absl::OkStatus());
}

TEST_F(WebLimitsTest, ASilentCrowdAtOnePortKeepsNoOneFromEither) {
  ServeWeb();
  WebClient stream = Open();
  ASSERT_EQ(Greet(stream), absl::OkStatus());
  const rlimit few{128, 128};
  ASSERT_EQ(prlimit(server_->id(), RLIMIT_NOFILE, &few, nullptr), 0);
  std::vector<Socket> crowd;
  while (crowd.size() < 80) crowd.push_back(Socket::Connect(web_));
  ASSERT_TRUE(server_->WaitForOutput("no room for another connection"));
  EXPECT_TRUE(WaitUntil([&] { return Greet(*Connect()).ok(); }));
  EXPECT_TRUE(WaitUntil([&] { return Browser().Http("GET", "/").status == 200; }));
  stream.Done();
  EXPECT_EQ(stream.Finish(), absl::OkStatus());
}

TEST_F(WebLimitsTest, AStrangersMessagesTakeNoMemory) {
  ServeWeb({"--tokens", folder_.Write("tokens.toml", EntryOf("secret-of-the-editor", "editor"))});
  const double before_mb = server_->ResidentMegabytes();
  std::vector<WebClient> sockets;
  while (sockets.size() < 32) {
    WebClient& socket = sockets.emplace_back(Open());
    socket.Begin(CallOf("Edit"));
    socket.Send({false, std::string(4 << 20, 'x')});
    EXPECT_TRUE(Is(socket.Finish(), StatusCode::kUnauthenticated));
  }
  EXPECT_LT(server_->ResidentMegabytes() - before_mb, 32);
}

class WebStallTest : public RunningServerTest {
 protected:
  void RunWeb() {
    folder_.Write("page/index.html", kPageText);
    options_.web = {"127.0.0.1:0", "", {}, folder_ / "page"};
    RunServer();
    web_ = LoopbackOf(running_page());
  }

  std::string web_;
};

TEST_F(WebStallTest, EveryMethodGivesUpOnAClientThatSendsNothing) {
  options_.limits.patience.stall_s = 0.2;
  RunWeb();
  WebClient socket = OpenSocket(web_);
  for (const std::string& method : AllMethods()) {
    socket.Begin(CallOf(method));
    EXPECT_TRUE(Is(socket.Finish(), StatusCode::kDeadlineExceeded, kGaveUpWaiting)) << method;
  }
}

TEST_F(WebStallTest, AClientThatDoesNotReadHoldsTheServerBackAndIsDropped) {
  options_.limits.patience.stall_s = 1;
  options_.limits.times.ping_s = kHangTimeoutS;
  RunWeb();
  WebClient socket = OpenSocket(web_);
  socket.Begin(CallOf("GetScene"));
  socket.Write(LargeDownload(*Dial()));
  // Nor does the server read what its call does not ask for. So this blocks until it hangs up.
  const std::string chunk(1 << 20, 'x');
  for (int i = 0; i < 200; ++i) socket.Send({false, chunk});
  size_t bytes = 0;
  for (std::string message; socket.Read(&message);) bytes += message.size();
  EXPECT_LT(bytes, 100u << 20);  // Of a thousand MiB.
  EXPECT_THAT(socket.Finish().code(),
              testing::AnyOf(StatusCode::kCancelled, StatusCode::kDeadlineExceeded));
}

TEST_F(WebStallTest, ASlowRequestIsClosedThoughItKeepsComing) {
  options_.limits.times.handshake_s = 0.2;
  RunWeb();
  const Socket silent = Socket::Connect(web_);
  const Socket slow = Socket::Connect(web_);
  slow.Send("GET / HTTP/1.1\r\nCookie: ");
  EXPECT_TRUE(WaitUntil([&] {
    slow.Send("c");
    return slow.readable();
  }));
  EXPECT_EQ(slow.ReadUntil("\n"), "");
  EXPECT_TRUE(WaitUntil([&] { return silent.readable(); }));
}

TEST_F(WebStallTest, ASocketWithoutACallIsClosed) {
  options_.limits.times.idle_s = 0.2;
  RunWeb();
  WebClient socket = OpenSocket(web_);
  while (socket.Send({true, R"({"ping": true})"}), socket.Receive()) continue;
  EXPECT_EQ(socket.close_words(), "1000 the socket had no call");
}

TEST_F(WebStallTest, PingsTellASilentClientFromADeadOne) {
  options_.limits.patience.stall_s = 2 * kHangTimeoutS;
  options_.limits.times.ping_s = 2;
  RunWeb();
  WebClient dead = OpenSocket(web_);
  ASSERT_EQ(Greet(dead), absl::OkStatus());
  WebClient silent = OpenSocket(web_);
  silent.Begin(CallOf("Subscribe"));
  EXPECT_TRUE(silent.AnswerPings(3));
  silent.Done();
  EXPECT_EQ(silent.Finish(), absl::OkStatus());
  EXPECT_TRUE(WaitUntil([&] { return StatsOf(To(running_address())).clients() == 0; }));
}

}  // namespace
}  // namespace remora::test
