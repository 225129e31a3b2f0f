// The service over the WebSocket, with TLS and without.
#include <filesystem>

#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"
#include "tests/server/web/web_fixture.h"

namespace remora::test {
namespace {

class CallsTest : public WebTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (!GetParam()) return;
    if (!FindTool("openssl")) GTEST_SKIP() << "needs openssl";
    MakeCertificate();
  }

  // Replaces the server's pair, and trusts only the new one.
  void MakeCertificate() {
    ASSERT_EQ(RunProgram({FindTool("openssl").value_or(""), "req", "-x509", "-newkey", "ec",
                          "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test",
                          "-keyout", folder_ / "key", "-out", folder_ / "crt"})
                  .status,
              0);
    ca_file_ = folder_.Write("trusted", ReadFile(folder_ / "crt"));
  }

  void Start(Arguments arguments = {}) {
    if (GetParam()) {
      arguments.insert(arguments.end(),
                       {"--tls-cert", folder_ / "crt", "--tls-key", folder_ / "key"});
    }
    ServeWeb(arguments);
  }

  [[nodiscard]] v1::Stats Stats() const {
    v1::Stats stats;
    EXPECT_EQ(Open().Request(CallOf("GetStats"), v1::StatsRequest(), &stats), absl::OkStatus());
    return stats;
  }

  // The reply, or else the status.
  static std::string AskInJson(WebClient& socket, const std::string& method,
                               const std::string& request) {
    v1::WebRequest::Call call = CallOf(method);
    call.set_json(true);
    socket.Begin(call);
    socket.Send({false, request});
    socket.Done();
    std::string reply;
    socket.Read(&reply);
    const absl::Status status = socket.Finish();
    return status.ok() ? reply : status.ToString();
  }
};

INSTANTIATE_TEST_SUITE_P(, CallsTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "Tls" : "Plain"; });

TEST_P(CallsTest, AStreamGetsLightAndAnEditAndEndsWithItsSocket) {
  Start();
  EXPECT_EQ(page_url_, (GetParam() ? "https://" : "http://") + web_ + "/");
  EXPECT_EQ(Browser().Http("GET", "/").body, kPageText);
  {
    WebClient stream = Open();
    ASSERT_EQ(Greet(stream), absl::OkStatus());
    v1::ClientMessage view;
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(
                    R"({"acknowledged": 1, "interest": {"serial": 1, "spots": {
                        "positionsM": [0, -0.5, 0], "normals": [0, 1, 0], "footprintsM": [0]}}})",
                    &view)
                    .ok());
    stream.Write(view);
    v1::EditResult edited;
    ASSERT_EQ(Open().Request(CallOf("Edit"), SetGlow(50), &edited), absl::OkStatus());
    v1::ServerMessage message;
    for (v1::ClientMessage answer; message.progress().lit_revision() < edited.revision() ||
                                   message.progress().interest_serial() == 0 ||
                                   !message.progress().settled();) {
      ASSERT_TRUE(stream.Read(&message)) << stream.Finish();
      answer.set_acknowledged(std::max<uint64_t>(answer.acknowledged(), 1) + 1);
      stream.Write(answer);
    }
    EXPECT_GT(Stats().bricks_sent(), 0u);
    EXPECT_EQ(Stats().clients(), 1u);
  }
  EXPECT_TRUE(WaitUntil([&] { return Stats().clients() == 0; }));
}

TEST_P(CallsTest, ASceneIsPushedAndABakeIsPulledOnOneSocket) {
  Start();
  WebClient socket = Open();
  // The white space takes several chunks, each of several frames.
  const std::string scene = ReadFile(box_) + std::string(3 << 20, ' ');
  const std::string buffer = ReadFile(folder_ / "the box.bin");
  v1::PushRequest request;
  for (const auto& [path, bytes] : {std::pair{"pushed.gltf", scene}, {"the box.bin", buffer}}) {
    v1::SceneFile& file = *request.mutable_offer()->add_files();
    file.set_path(path);
    file.set_size(bytes.size());
    file.set_sha256(Sha256(bytes));
  }
  request.mutable_offer()->set_root("pushed.gltf");
  socket.Begin(CallOf("PushScene"));
  socket.Write(request);
  v1::PushResponse response;
  ASSERT_TRUE(socket.Read(&response)) << socket.Finish();
  ASSERT_EQ(response.wanted().files_size(), 2);
  for (size_t at = 0; at < scene.size() + buffer.size(); at += 1 << 20) {
    request.set_data((scene + buffer).substr(at, 1 << 20));
    socket.Write(request);
  }
  ASSERT_TRUE(socket.Read(&response)) << socket.Finish();
  EXPECT_EQ(response.result().triangles(), 12u);
  EXPECT_EQ(socket.Finish(), absl::OkStatus());

  v1::PullRequest pull;
  pull.set_seconds(0.2);
  socket.Begin(CallOf("PullCache"));
  socket.Write(pull);
  std::string file;
  for (v1::PullResponse part; socket.Read(&part);) file += part.data();
  EXPECT_EQ(socket.Finish(), absl::OkStatus());
  EXPECT_EQ(CacheReader::Open(folder_.Write("pulled.remora", file)).status(), absl::OkStatus());
}

TEST_P(CallsTest, MessagesMayBeJson) {
  Start();
  WebClient socket = Open();
  EXPECT_THAT(AskInJson(socket, "GetStats", "{}"), HasSubstr(R"("triangles":"12")"));
  const std::string edit =
      R"({"edits": [{"setMaterial": {"material": {"name": "Glow"}, "emissionNits": {"r": 5}}}]})";
  EXPECT_THAT(AskInJson(socket, "Edit", edit), HasSubstr(R"("revision":"1")"));
  // Long ones take another way.
  const std::string space(1 << 20, ' ');
  EXPECT_THAT(AskInJson(socket, "Edit", edit + space), HasSubstr(R"("revision":"2")"));
  for (const std::string& padding : {std::string(), space}) {
    EXPECT_THAT(AskInJson(socket, "Edit", R"({"edist": []})" + padding),
                testing::AllOf(HasSubstr("INVALID_ARGUMENT"), HasSubstr("edist")));
  }
  for (const std::string& bad : Arguments{"", "[", "\xff", std::string(100'000, '[')}) {
    EXPECT_THAT(AskInJson(socket, "Edit", bad), HasSubstr("not the JSON of EditBatch"));
  }
  std::string zeros;
  while (zeros.size() < 1'200'000) zeros += "0,";
  EXPECT_THAT(AskInJson(socket, "MeasureDirect", R"({"positionsM": [)" + zeros + "0]}"),
              HasSubstr("larger than 4 MiB"));
  EXPECT_EQ(Stats().revision(), 2u);
}

TEST_P(CallsTest, ASocketOutlastsItsCallsRefusals) {
  Start();
  WebClient socket = Open();
  const v1::StatsRequest nothing;
  EXPECT_TRUE(Is(socket.Request(CallOf("Dance"), nothing), StatusCode::kUnimplemented));
  EXPECT_TRUE(Is(socket.Request(CallOf("GetStats", "", "den"), nothing), StatusCode::kNotFound));
  v1::WebRequest::Call call = CallOf("Subscribe");
  call.set_client("short");
  EXPECT_TRUE(Is(socket.Request(call, nothing), StatusCode::kInvalidArgument, "remora-client"));
  for (const char* method : {"Edit", "Subscribe", "PutAssets"}) {
    socket.Begin(CallOf(method));
    socket.Send({false, std::string((4 << 20) + 1, 'x')});
    EXPECT_TRUE(Is(socket.Finish(), StatusCode::kResourceExhausted, "4 MiB")) << method;
    socket.Begin(CallOf(method));
    socket.Send({false, std::string(4 << 20, '\xff')});
    socket.Send({false, "dropped"});
    EXPECT_TRUE(Is(socket.Finish(), StatusCode::kInvalidArgument)) << method;
  }
  for (int i = 0; i < 3; ++i) socket.Send({true, R"({"ping": true, "later": 1})"});
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(socket.Receive().value_or(WebClient::Frame()).bytes, R"({"pong":true})");
  }
  ASSERT_EQ(Greet(socket), absl::OkStatus());
  socket.Done();
  EXPECT_EQ(socket.Finish(), absl::OkStatus());
}

TEST_P(CallsTest, ABreachOfTheProtocolClosesTheSocket) {
  Start();
  for (const auto& [text, words] : std::map<std::string, std::string>{
           {R"({"call": {"token": the-secret}})", "the JSON of a WebRequest"},
           {"{}", "the JSON of a WebRequest"},
           {std::string(1 << 20, ' '), "too long"},
           {R"({"call": {"method": "Edit"}})", "one call at a time"}}) {
    WebClient socket = Open();
    ASSERT_EQ(Greet(socket), absl::OkStatus());
    socket.Send({true, text});
    EXPECT_TRUE(Is(socket.Finish(), StatusCode::kCancelled));
    EXPECT_THAT(socket.close_words(), testing::AllOf(HasSubstr("1008"), HasSubstr(words)));
  }
  EXPECT_TRUE(WaitUntil([&] { return Stats().clients() == 0; }));
  EXPECT_THAT(server_->err(), testing::Not(HasSubstr("the-secret")));
}

TEST_P(CallsTest, AStopEndsStreamsAndSavesEdits) {
  Start({"--cache", folder_ / "box.remora"});
  WebClient stream = Open();
  WebClient idle = Open();
  WebClient stalled = Open();
  WebClient slow = Browser();
  slow.SendBytes("GET / HT");
  ASSERT_EQ(Greet(stream), absl::OkStatus());
  stalled.Begin(CallOf("PutAssets"));
  ASSERT_EQ(idle.Request(CallOf("Edit"), SetGlow(7)), absl::OkStatus());
  server_->Signal(SIGTERM);
  EXPECT_TRUE(Is(stream.Finish(), StatusCode::kUnavailable, "the world has stopped"));
  EXPECT_FALSE(idle.Receive());
  EXPECT_EQ(idle.close_words(), "1001 the server is stopping");
  EXPECT_EQ(server_->Wait().status, 0);
  EXPECT_TRUE(std::filesystem::exists(folder_ / "box.remora.edits"));
}

class TlsCallsTest : public CallsTest {};
INSTANTIATE_TEST_SUITE_P(, TlsCallsTest, testing::Values(true));

TEST_P(TlsCallsTest, ARenewedCertificateIsServedAndSocketsStay) {
  Start();
  EXPECT_EQ(WebClient(web_).Http("GET", "/").status, 0);
  // The certificate vouches for the name.
  const auto from = [&](const std::string& origin) {
    return Browser().Upgrade({{"Host", "gpu.example"}, {"Origin", origin}}).status;
  };
  EXPECT_EQ(from("https://gpu.example"), 101);
  EXPECT_EQ(from("http://gpu.example"), 0);

  WebClient early = Open();
  const std::string old = folder_.Write("old", ReadFile(ca_file_));
  MakeCertificate();
  ASSERT_TRUE(server_->WaitForOutput("reloaded"));
  EXPECT_EQ(Stats().triangles(), 12u);
  EXPECT_ANY_THROW(WebClient(web_, old));
  EXPECT_EQ(Greet(early), absl::OkStatus());
}

}  // namespace
}  // namespace remora::test
