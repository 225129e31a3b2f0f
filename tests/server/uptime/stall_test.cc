// Calls that stop half-way end, and slow but honest ones don't.
#include <thread>

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "absl/time/clock.h"
#include "proto/digest/digest.h"
#include "proto/token/token.h"
#include "server/stream/subscription.h"
#include "tests/server/uptime/running_server.h"
#include "tests/server/uptime/sockets.h"

namespace remora::test {
namespace {

using namespace std::chrono_literals;

testing::AssertionResult GaveUpOn(const absl::Status& status, const std::string& what) {
  if (absl::IsDeadlineExceeded(status) &&
      std::string(status.message()).starts_with("the server gave up waiting for " + what)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status;
}

// Whether the server let the call in.
bool HasSlotFor(Connection& connection, const char* method) {
  const std::unique_ptr<Call> call = Begin(connection, method, v1::StatsRequest());
  call->CloseWrites();
  return !absl::IsResourceExhausted(Drain(*call));
}

class StallTest : public RunningServerTest {
 protected:
  void RunWithPatience(double stall_s) {
    options_.limits.patience.stall_s = stall_s;
    RunServer();
    connection_ = Dial();
  }

  std::shared_ptr<Connection> connection_;
};

TEST_F(StallTest, EveryMethodGivesUpOnAClientThatSendsNothing) {
  RunWithPatience(0.2);
  const google::protobuf::ServiceDescriptor& service = *v1::Stats::descriptor()->file()->service(0);
  std::vector<std::future<absl::Status>> outcomes;
  outcomes.reserve(service.method_count());
  for (int i = 0; i < service.method_count(); ++i) {
    outcomes.push_back(std::async(std::launch::async, [&, i] {
      return Drain(*connection_->Start(std::string(service.method(i)->name()), kPatience));
    }));
  }
  for (int i = 0; i < service.method_count(); ++i) {
    EXPECT_TRUE(GaveUpOn(outcomes[i].get(), "")) << service.method(i)->name();
  }
}

TEST_F(StallTest, ReflectionGivesItsThreadBack) {
  RunWithPatience(0.2);
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel(running_address(), grpc::InsecureChannelCredentials(), direct));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kPatience);
  grpc::CompletionQueue queue;
  const auto call = stub.PrepareCall(
      &context, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", &queue);
  void* tag = nullptr;
  bool ok = false;
  grpc::Status status;
  call->StartCall(&queue);
  queue.Next(&tag, &ok);
  call->Finish(&status, &queue);
  queue.Next(&tag, &ok);
  EXPECT_EQ(status.error_code(), grpc::StatusCode::CANCELLED);
}

TEST_F(StallTest, UploadsThatStopFreeTheirSlots) {
  RunWithPatience(0.3);
  std::vector<std::unique_ptr<Call>> calls(4);
  for (auto& call : calls) call = Begin(*connection_, "PushScene", LargeOffer());
  calls.push_back(Begin(*connection_, "PutAssets", FirstChunk()));
  for (const auto& call : calls) EXPECT_TRUE(GaveUpOn(Drain(*call), "the upload"));
  EXPECT_TRUE(HasSlotFor(*connection_, "PushScene"));
}

TEST_F(StallTest, AnUploadThatTricklesEnds) {
  RunWithPatience(0.5);
  const std::unique_ptr<Call> call = Begin(*connection_, "PutAssets", FirstChunk());
  while (call->Write(FirstChunk())) std::this_thread::sleep_for(20ms);
  EXPECT_TRUE(GaveUpOn(Drain(*call), "the upload"));
}

TEST_F(StallTest, ADownloadThatIsNotReadFreesItsSlot) {
  options_.signing_key = std::string(32, 'k');
  options_.metrics = Socket::Listen().address();
  RunWithPatience(1);
  const auto player = Dial(
      SignToken({Role::kEditor, {"*"}, "ada", absl::Now() + absl::Hours(1)}, options_.signing_key));
  const v1::SceneRequest request = LargeDownload(*player);
  // All of a player's slots.
  std::vector<std::unique_ptr<Call>> calls(8);
  v1::SceneChunk chunk;
  for (auto& call : calls) (call = Begin(*player, "GetScene", request))->Read(&chunk);
  const auto all_ended = testing::ContainsRegex("DEADLINE_EXCEEDED\". ([89]|[1-9][0-9])");
  EXPECT_TRUE(
      WaitUntil([&] { return testing::Value(HttpGet(options_.metrics, "/metrics"), all_ended); }));
  EXPECT_TRUE(WaitUntil([&] { return HasSlotFor(*player, "GetScene"); }));
  // A client that comes back too late finds the call cancelled, with its status lost.
  EXPECT_THAT(Drain(*calls[0]).code(),
              testing::AnyOf(StatusCode::kDeadlineExceeded, StatusCode::kCancelled));
}

TEST_F(StallTest, AStreamThatStopsAcknowledgingFreesItsSlot) {
  options_.limits.clients = 1;
  RunWithPatience(1);
  const std::unique_ptr<Call> stream = Greet(*connection_).value();
  EXPECT_TRUE(GaveUpOn(Drain(*stream), "an acknowledgement"));
  EXPECT_TRUE(WaitUntil([&] { return Greet(*connection_).ok(); }));
}

TEST_F(StallTest, ASlowUploadALongBakeAndASilentStreamGoOn) {
  constexpr double kStallS = 3;
  RunWithPatience(kStallS);
  const std::unique_ptr<Call> stream = Greet(*connection_).value();
  auto streamed = std::async(std::launch::async, [&] {
    v1::ClientMessage acknowledgement;
    v1::ServerMessage message;
    do {
      acknowledgement.set_acknowledged(acknowledgement.acknowledged() + 1);
    } while (stream->Write(acknowledgement) && stream->Read(&message));
    return stream->Finish();
  });

  v1::PullRequest pull;
  pull.set_seconds(1.5 * kStallS);
  const std::unique_ptr<Call> bake = Begin(*connection_, "PullCache", pull);
  auto baked = std::async(std::launch::async, [&] { return Drain(*bake); });

  constexpr size_t kPieceBytes = 16 << 10;
  constexpr int kPieces = 40;
  std::string scene = R"({"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{}]})";
  scene.resize(kPieces * kPieceBytes, ' ');
  v1::PushRequest request = LargeOffer();
  request.mutable_offer()->set_root("large.gltf");
  v1::SceneFile& file = *request.mutable_offer()->mutable_files(0);
  file.set_path("large.gltf");
  file.set_size(scene.size());
  file.set_sha256(Sha256(scene));
  const std::unique_ptr<Call> push = Begin(*connection_, "PushScene", request);
  for (size_t at = 0; at < scene.size(); at += kPieceBytes) {
    std::this_thread::sleep_for(std::chrono::duration<double>(1.3 * kStallS / kPieces));
    request.set_data(scene.substr(at, kPieceBytes));
    EXPECT_TRUE(push->Write(request));
  }
  EXPECT_EQ(Drain(*push), absl::OkStatus());
  EXPECT_EQ(baked.get(), absl::OkStatus());
  stream->Cancel();
  EXPECT_EQ(streamed.get().code(), StatusCode::kCancelled);
}

TEST(StreamPatience, ALargeMessageGetsTimeForItsBytes) {
  using Kind = SubscriptionCommand::Kind;
  Subscription stream({}, {.patience = Patience{.stall_s = 60, .slowest_bytes_per_s = 1000}});
  StreamTime now = StreamTime() + 1h;
  v1::ClientMessage message;
  message.mutable_hello()->set_brick_format(1);
  ASSERT_EQ(stream.Receive(message, 4, now), absl::OkStatus());
  const auto send = [&](size_t bytes) {
    stream.Send(std::string(bytes, 'x'));
    EXPECT_EQ(stream.Poll(now).value().kind, Kind::kWrite);
    stream.OnWritten();
  };
  send(100'000);
  EXPECT_FALSE(stream.Poll(now += 159s));
  message.Clear();
  message.set_acknowledged(1);
  ASSERT_EQ(stream.Receive(message, 2, now), absl::OkStatus());
  EXPECT_FALSE(stream.Poll(now += 24h));
  send(1000);
  EXPECT_FALSE(stream.Poll(now += 60s));
  EXPECT_TRUE(GaveUpOn(stream.Poll(now += 2s).value().status, "an acknowledgement"));
}

}  // namespace
}  // namespace remora::test
