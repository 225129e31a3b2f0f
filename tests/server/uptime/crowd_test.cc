// A server with more connections than descriptors.
#include <sys/resource.h>

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "proto/transport/grpc_bytes.h"
#include "tests/server/rpc/fixture.h"
#include "tests/server/uptime/sockets.h"

namespace remora::test {
namespace {

constexpr rlim_t kFiles = 128;

class CrowdTest : public ServerTest {
 protected:
  void ServeWithFewFiles(Arguments arguments = {}) {
    arguments.insert(arguments.end(), {box_, "--metrics", metrics_, "--backend", "cpu"});
    Serve(arguments);
    grpc::ChannelArguments direct;
    direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    prober_ = grpc::CreateCustomChannel(address(), grpc::InsecureChannelCredentials(), direct);
    LimitFiles(kFiles);
  }

  void LimitFiles(rlim_t files) const {
    const rlimit limit{files, kFiles};
    ASSERT_EQ(prlimit(server_->id(), RLIMIT_NOFILE, &limit, nullptr), 0);
  }

  static std::vector<Socket> Crowd(const std::string& address, size_t size) {
    std::vector<Socket> crowd;
    while (crowd.size() < size) crowd.push_back(Socket::Connect(address));
    return crowd;
  }

  // What gRPC's health check says, on a connection that is kept.
  [[nodiscard]] std::string Health() const {
    grpc::ClientContext context;
    grpc::CompletionQueue queue;
    grpc::ByteBuffer answer;
    grpc::Status status;
    const auto call = grpc::GenericStub(prober_).PrepareUnaryCall(
        &context, "/grpc.health.v1.Health/Check", ToByteBuffer(""), &queue);
    call->StartCall();
    call->Finish(&answer, &status, &queue);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    return !status.ok() ? "no answer" : TakeBytes(answer) == "\x08\x01" ? "serving" : "not serving";
  }

  const std::string metrics_ = Socket::Listen().address();
  std::shared_ptr<grpc::Channel> prober_;
};

TEST_F(CrowdTest, ASilentCrowdKeepsNoOneOutAndLeavesFilesForTheServer) {
  const std::string secret = "the-secret-of-an-editor";
  const auto entry = [](const std::string& token) {
    return "[[token]]\nsecret = '" + token + "'\nrole = 'editor'\nworlds = ['*']\n";
  };
  ServeWithFewFiles({"--tokens", folder_.Write("tokens.toml", entry(secret)), "--scene-folder",
                     folder_.path(), "--cache-folder", folder_.path()});
  const auto viewer = WatchFloor(To(address(), "", secret));
  ASSERT_TRUE(FloorShows(*viewer, 100));
  const auto editor = Connect("den", secret);
  v1::WorldList worlds;
  ASSERT_EQ(editor->Request("ListWorlds", v1::ListWorldsRequest(), &worlds, kPatience),
            absl::OkStatus());

  const std::vector<Socket> crowd = Crowd(address(), kFiles * 2 / 3);
  const std::vector<Socket> scrapers = Crowd(metrics_, 50);
  ASSERT_TRUE(server_->WaitForOutput("no room for another connection"));
  v1::CreateWorldRequest den;
  den.set_scene("box.gltf");
  den.set_cells(1024);
  v1::WorldInfo made;
  EXPECT_EQ(editor->Request("CreateWorld", den, &made, kPatience), absl::OkStatus());
  folder_.Write("tokens.toml", entry(secret) + entry("the-secret-of-a-newcomer"));
  ASSERT_TRUE(server_->WaitForOutput("reloaded"));

  const auto newcomer = Connect("", "the-secret-of-a-newcomer");
  EXPECT_TRUE(WaitUntil([&] { return Greet(*newcomer).ok(); }));
  EXPECT_TRUE(WaitUntil([&] { return HttpStatus(metrics_, "/healthz") == 200; }));
  EXPECT_EQ(viewer->state().connections, 1u);
  const Outcome outcome = server_->Stop();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("Too many open files")));
  EXPECT_TRUE(std::filesystem::exists(folder_ / "default.remora"));
}

TEST_F(CrowdTest, AServerFullOfStreamsRefusesAndSaysSo) {
  ServeWithFewFiles();
  std::vector<std::unique_ptr<Call>> streams;
  absl::Status refusal;
  while (refusal.ok() && streams.size() < kFiles) {
    absl::StatusOr<std::unique_ptr<Call>> stream = Greet(*Connect());
    refusal = stream.status();
    if (stream.ok()) streams.push_back(*std::move(stream));
  }
  EXPECT_THAT(refusal.ToString(), HasSubstr("is it full"));
  EXPECT_LE(streams.size(), kFiles / 2);
  EXPECT_TRUE(WaitUntil([&] { return HttpStatus(metrics_, "/healthz") == 503; }));
  EXPECT_EQ(HttpStatus(metrics_, "/metrics"), 200);
  streams.clear();
  EXPECT_TRUE(WaitUntil([&] { return HttpStatus(metrics_, "/healthz") == 200; }));
  EXPECT_TRUE(Greet(*Connect()).ok());
}

TEST_F(CrowdTest, BothPortsComeBackAfterNoDescriptorWasLeft) {
  ServeWithFewFiles();
  ASSERT_EQ(Health(), "serving");
  LimitFiles(3);
  const std::vector<Socket> crowd = Crowd(address(), 3);
  const std::vector<Socket> scrapers = Crowd(metrics_, 3);
  EXPECT_TRUE(WaitUntil([&] { return Health() == "not serving"; }));
  LimitFiles(kFiles);
  EXPECT_TRUE(WaitUntil([&] { return Health() == "serving"; }));
  EXPECT_EQ(HttpStatus(metrics_, "/healthz"), 200);
  EXPECT_TRUE(Greet(*Connect()).ok());
}

TEST_F(CrowdTest, EachConnectionHasARateOfItsOwn) {
  ServeWithFewFiles({"--max-rate", "1"});
  const auto ask = [](Connection& connection) {
    v1::Stats stats;
    return connection.Request("GetStats", v1::StatsRequest(), &stats, kPatience).code();
  };
  const auto greedy = Connect();
  EXPECT_TRUE(WaitUntil([&] { return ask(*greedy) == StatusCode::kResourceExhausted; }));
  EXPECT_EQ(ask(*Connect()), StatusCode::kOk);
}

}  // namespace
}  // namespace remora::test
