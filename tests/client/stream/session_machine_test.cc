// The client's state machine alone, with the test as its transport, its server and its clock.
#include "client/stream/session_machine.h"

#include <gtest/gtest.h>

#include <set>

#include "proto/codec/brick_codec.h"
#include "proto/codec/wire.h"
#include "tests/client/stream/bake.h"

namespace remora::test {
namespace {

using Command = TransportCommand::Kind;
using Event = TransportEvent::Kind;
using std::chrono::seconds;

v1::ServerMessage Welcome() {
  v1::ServerMessage message;
  message.mutable_welcome()->set_brick_format(2);
  WriteLattice({}, message.mutable_welcome()->mutable_lattice());
  return message;
}

struct Machine {
  explicit Machine(SessionMachineOptions options = {}) : machine(std::move(options), replica) {}

  std::optional<Command> Poll() {
    machine.Request(requests.Take());
    std::optional<TransportCommand> command = machine.Poll(now);
    if (!command) return std::nullopt;
    EXPECT_TRUE(written.ParseFromString(command->bytes));
    return command->kind;
  }

  // All that it has to write.
  std::vector<v1::ClientMessage> Writes() {
    std::vector<v1::ClientMessage> messages;
    for (; Poll() == Command::kWrite; machine.Handle({Event::kWritten}, now)) {
      messages.push_back(written);
    }
    return messages;
  }

  void Attempt() {
    now = std::max(now, machine.wake_time());
    EXPECT_EQ(Poll(), Command::kOpen);
  }

  // Returns what it wrote before the welcome.
  std::vector<v1::ClientMessage> Connect() {
    Attempt();
    machine.Handle({Event::kOpened}, now);
    std::vector<v1::ClientMessage> messages = Writes();
    Receive(Welcome());
    Writes();
    return messages;
  }

  void Receive(const v1::ServerMessage& message) {
    machine.Handle({Event::kMessage, message.SerializeAsString()}, now);
  }

  // Returns how long it then waits.
  StreamClock::duration Close(absl::Status status = absl::UnavailableError("cut")) {
    machine.Handle({Event::kClosed, {}, std::move(status)}, now);
    return machine.wake_time() - now;
  }

  StreamTime now = StreamTime() + std::chrono::hours(1);
  RequestQueue requests{kDefaultTableCells, kDefaultBytesPerSecond};
  Replica replica{kDefaultTableCells};
  SessionMachine machine;
  v1::ClientMessage written;
};

TEST(SessionMachine, BacksOffUpToALimitAndStartsAfreshAfterAStreamThatLasted) {
  Machine client;
  std::chrono::milliseconds backoff = SessionMachine::kShortestBackoff;
  for (int failure = 0; failure < 30; ++failure) {
    client.Attempt();
    const StreamClock::duration wait = client.Close();
    backoff = std::min(backoff * 3 / 2, SessionMachine::kLongestBackoff);
    EXPECT_LE(wait, backoff);
    EXPECT_GE(2 * wait, backoff);
    client.now += wait - std::chrono::nanoseconds(1);
    EXPECT_EQ(client.Poll(), std::nullopt);
  }
  EXPECT_EQ(client.machine.state().error, absl::UnavailableError("cut"));

  // A server that welcomes and hangs up at once is still failing.
  client.Connect();
  EXPECT_EQ(client.machine.state().error, absl::OkStatus());
  EXPECT_GE(2 * client.Close(), SessionMachine::kLongestBackoff);
  client.Connect();
  client.now += seconds(3);
  EXPECT_LE(client.Close(absl::OkStatus()), SessionMachine::kShortestBackoff);
  EXPECT_TRUE(absl::IsUnavailable(client.machine.state().error));
}

TEST(SessionMachine, ClientsThatFailTogetherComeBackApart) {
  std::set<StreamClock::duration> waits;
  for (uint32_t seed = 1; seed <= 16; ++seed) {
    Machine client({.seed = seed});
    client.Attempt();
    waits.insert(client.Close());
  }
  EXPECT_EQ(waits.size(), 16);
}

TEST(SessionMachine, GivesUpAStreamThatDoesNotOpen) {
  Machine client;
  client.Attempt();
  ASSERT_EQ(client.machine.wake_time(), client.now + SessionMachine::kOpenTimeout);
  client.now = client.machine.wake_time();
  EXPECT_EQ(client.Poll(), Command::kClose);
  client.machine.Handle({Event::kOpened}, client.now);
  EXPECT_EQ(client.Poll(), std::nullopt);
  client.Close(absl::CancelledError());
  EXPECT_EQ(client.machine.state().error,
            absl::UnavailableError("the server did not answer in time"));
  client.Connect();
  EXPECT_TRUE(client.machine.state().connected);
}

TEST(SessionMachine, ClosesOnAMessageThatMakesNoSenseAndIgnoresTheRest) {
  v1::ServerMessage bad_scene;
  bad_scene.set_scene("no zstd");
  v1::ServerMessage never_offered;
  never_offered.add_from_file(8);
  v1::ServerMessage progress;
  progress.mutable_progress()->set_revision(7);
  for (const std::string& bytes :
       {std::string("\xff\xff"), Welcome().SerializeAsString(), bad_scene.SerializeAsString(),
        never_offered.SerializeAsString()}) {
    Machine client;
    client.Connect();
    client.machine.Handle({Event::kMessage, bytes}, client.now);
    client.Receive(progress);
    EXPECT_EQ(client.Poll(), Command::kClose);
    EXPECT_EQ(client.Poll(), std::nullopt);
    client.Close(absl::CancelledError());
    EXPECT_TRUE(absl::IsDataLoss(client.machine.state().error));
    EXPECT_EQ(client.machine.state().revision, 0);
  }
}

TEST(SessionMachine, SaysOnlyTheLatestAfterAWriteThatWasSlow) {
  Machine client;
  client.Connect();
  client.Receive({});
  ASSERT_EQ(client.Poll(), Command::kWrite);
  for (const double x : {1, 2, 3}) {
    client.Receive({});
    client.requests.SetViews(std::vector<ViewRequest>{{{x, 0, 0}}}, Lattice().cell_size_m);
    EXPECT_EQ(client.Poll(), std::nullopt);
  }
  client.machine.Handle({Event::kWritten}, client.now);
  const std::vector<v1::ClientMessage> messages = client.Writes();
  ASSERT_EQ(messages.size(), 1);
  EXPECT_EQ(messages[0].acknowledged(), 5);
  EXPECT_EQ(messages[0].interest().views(0).position_m(0), 3);
}

TEST(SessionMachine, TellsANewStreamItsBudgetItsSpotsAndWhatIsLeftOfItsRays) {
  Machine client;
  client.requests.SetSpots(std::vector<SpotRequest>(2));
  const auto submit = [&](float lifetime_s) {
    const RayRequest ray{{}, {0, 1, 0}, 0, lifetime_s};
    EXPECT_EQ(client.requests.SubmitRays({&ray, 1}), absl::OkStatus());
  };
  submit(5);
  submit(60);
  client.Connect();
  client.Close();
  client.requests.SetBytesPerSecond(5000);
  submit(1);
  EXPECT_EQ(client.Poll(), std::nullopt);
  client.now += seconds(10);

  const std::vector<v1::ClientMessage> messages = client.Connect();
  ASSERT_EQ(messages.size(), 2);
  EXPECT_EQ(messages[0].budget().bytes_per_second(), 5000);
  EXPECT_EQ(messages[1].acknowledged(), 0);
  EXPECT_EQ(messages[1].interest().spots().footprints_m_size(), 2);
  const auto& lifetimes_s = messages[1].rays().lifetimes_s();
  EXPECT_EQ(std::vector(lifetimes_s.begin(), lifetimes_s.end()), (std::vector<float>{50, 1}));
}

TEST(SessionMachine, BoundsTheSamplesThatWaitAndDropsThemWithTheStream) {
  Machine client;
  const auto submit = [&](size_t count) {
    return client.requests.SubmitSamples(std::vector<RadianceSample>(count), 0,
                                         client.machine.samples_done());
  };
  client.Connect();
  ASSERT_EQ(submit(4 * kMaxBatchSamples), absl::OkStatus());
  EXPECT_TRUE(absl::IsResourceExhausted(submit(1)));
  ASSERT_EQ(client.Poll(), Command::kWrite);
  EXPECT_EQ(client.written.samples().footprints_m_size(), kMaxBatchSamples);
  EXPECT_TRUE(absl::IsResourceExhausted(submit(kMaxBatchSamples + 1)));
  client.Close();
  EXPECT_EQ(client.machine.samples_done(), 4 * kMaxBatchSamples);
  EXPECT_EQ(client.Connect().size(), 1);
}

TEST(SessionMachine, WithOnlyAFileItNeverConnectsOrWakes) {
  Machine client({.has_server = false, .file = Bake(Floor(8, 100))});
  client.requests.SetViews(std::vector<ViewRequest>{{{0, 1, 0}}}, Lattice().cell_size_m);
  client.machine.Request(client.requests.Take());
  EXPECT_FALSE(client.machine.state().settled);
  EXPECT_EQ(client.Poll(), std::nullopt);
  EXPECT_TRUE(client.machine.state().settled);
  EXPECT_EQ(client.machine.state().cells, 256);
  EXPECT_EQ(client.machine.wake_time(), kNever);
}

}  // namespace
}  // namespace remora::test
