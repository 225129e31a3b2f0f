// Calls and streams on WebSockets that are idle, broken, silent or fed nonsense.
#include <sys/socket.h>

#include "client/stream/transport.h"
#include "tests/client/websocket/fake_names.h"
#include "tests/client/websocket/socket_fixture.h"
#include "tests/support/loopback_proxy.h"

namespace remora::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using EventKind = TransportEvent::Kind;

// The revision that it made.
uint64_t EditGlow(Connection& connection, float nits) {
  v1::EditResult result;
  EXPECT_EQ(connection.Request("Edit", SetGlow(nits), &result, kPatience), absl::OkStatus());
  return result.revision();
}

TransportEvent NextEvent(Transport& transport) {
  return transport.Wait(StreamClock::now() + kPatience);
}

// A server's frame of under 126 bytes.
std::string ShortFrame(int opcode, const std::string& bytes) {
  return std::string{static_cast<char>(0x80 | opcode), static_cast<char>(bytes.size())} + bytes;
}

// Drops a client's frame of under 64 KiB, and returns its first byte.
int SkipFrame(const Socket& client) {
  const auto read = [&](size_t count) {
    std::vector<uint8_t> bytes(count);
    EXPECT_EQ(recv(client.descriptor(), bytes.data(), count, MSG_WAITALL), count);
    return bytes;
  };
  const std::vector<uint8_t> head = read(2);
  size_t size = head[1] & 0x7f;
  if (size == 126) {
    const std::vector<uint8_t> longer = read(2);
    size = longer[0] << 8 | longer[1];
  }
  read(4 + size);  // With the mask.
  return head[0];
}

class SocketCallTest : public SocketTest {};

TEST_F(SocketCallTest, OneSocketServesCallAfterCallAlsoAfterARefusal) {
  for (const double fresh_s : {0, kHangTimeoutS}) {
    LoopbackProxy proxy(ServeWeb());
    SocketTimes times = EndlessTimes();
    times.fresh_s = fresh_s;
    const auto connection = ConnectTo(To(proxy.address()), times);
    EXPECT_EQ(EditGlow(*connection, 1), 1);
    proxy.Redirect(address());  // No new WebSocket can open there.
    v1::EditResult result;
    EXPECT_TRUE(
        absl::IsInvalidArgument(connection->Request("Edit", SetGlow(-1), &result, kPatience)));
    EXPECT_EQ(EditGlow(*connection, 2), 2);

    const std::unique_ptr<Call> overlapping = connection->Start("GetStats");
    EXPECT_TRUE(absl::IsUnavailable(AskStats(*connection)));
  }
}

TEST_F(SocketCallTest, AnEditIsAppliedOnceAfterTheServerClosedItsIdleSocket) {
  options_.limits.times.idle_s = 2;
  options_.web.listen = "127.0.0.1:0";
  RunServer();
  const std::string web = AddressOfPage(running_page());
  SocketTimes wary = EndlessTimes();
  wary.fresh_s = 0;
  const auto pinging = ConnectTo(To(web), wary);
  const auto trusting = ConnectTo(To(web));
  EXPECT_EQ(EditGlow(*pinging, 1), 1);
  EXPECT_EQ(EditGlow(*trusting, 2), 2);

  // It fell idle last, so the others are closed by the time that it is.
  const Socket witness = Socket::Connect(web);
  witness.Send(
      "GET /ws HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n"
      "Sec-WebSocket-Protocol: remora.v1\r\n\r\n");
  ASSERT_THAT(witness.ReadUntil("the socket had no call"), HasSubstr("had no call"));
  // The server hangs up though nobody answers, as nobody does on an idle socket.
  char more = 0;
  EXPECT_EQ(recv(witness.descriptor(), &more, 1, 0), 0);
  EXPECT_EQ(EditGlow(*pinging, 3), 3);
  EXPECT_EQ(EditGlow(*trusting, 4), 4);
}

TEST_F(SocketCallTest, TheFirstEditAfterARestartSucceeds) {
  const std::string web = ServeWeb();
  const auto connection = ConnectTo(To(web));
  EXPECT_EQ(EditGlow(*connection, 1), 1);
  server_.reset();
  ServeWeb({}, web);
  EXPECT_EQ(EditGlow(*connection, 2), 1);
}

TEST_F(SocketCallTest, NoEditGoesIntoALinkThatDiedWhileIdle) {
  const std::string frozen_web = ServeWeb();
  const std::unique_ptr<ServerProcess> frozen = std::move(server_);
  LoopbackProxy proxy(frozen_web);
  SocketTimes times = EndlessTimes();
  times.fresh_s = 0;
  times.confirm_s = 0.05;
  const auto connection = ConnectTo(To(proxy.address()), times);
  ASSERT_EQ(AskStats(*connection), absl::OkStatus());
  frozen->Signal(SIGSTOP);
  proxy.Redirect(ServeWeb());
  EXPECT_EQ(EditGlow(*connection, 1), 1);
  frozen->Signal(SIGCONT);
  EXPECT_EQ(StatsOf(To(frozen_web)).revision(), 0);
}

TEST_F(SocketCallTest, AnotherThreadCancelsAReadAndTheServerNotices) {
  const std::string web = ServeWeb();
  const auto connection = ConnectTo(To(web));
  const std::unique_ptr<Call> stream = Greet(*connection).value();
  auto outcome = std::async(std::launch::async, [&] { return Drain(*stream); });
  ASSERT_TRUE(WaitUntil([&] { return StatsOf(To(web)).clients() == 1; }));
  stream->Cancel();
  EXPECT_TRUE(absl::IsCancelled(outcome.get()));
  EXPECT_TRUE(WaitUntil([&] { return StatsOf(To(web)).clients() == 0; }));
  EXPECT_EQ(AskStats(*connection), absl::OkStatus());
}

TEST_F(SocketCallTest, ACancelEndsAWriteThatTheServerDoesNotRead) {
  const std::unique_ptr<Call> call = ConnectTo(To(mock_.address()))->Start("PushScene");
  auto outcome = std::async(std::launch::async, [&] {
    v1::PushRequest request;
    request.set_data(std::string(1 << 20, 'x'));
    while (call->Write(request)) continue;
    return call->Finish();
  });
  const Socket client = AcceptWebSocket();
  EXPECT_EQ(SkipFrame(client), 0x81);
  // Pings lie between the parts of a long message, so that a slow link does not seem dead.
  for (const int first_byte : {0x02, 0x89, 0x00, 0x89}) EXPECT_EQ(SkipFrame(client), first_byte);
  call->Cancel();
  EXPECT_TRUE(absl::IsCancelled(outcome.get()));
}

TEST_F(SocketCallTest, AProgramThatTheHostStartsDoesNotHoldASocketOpen) {
  const std::unique_ptr<Call> call = ConnectTo(To(mock_.address()))->Start("GetStats");
  auto outcome = std::async(std::launch::async, [&] { return Drain(*call); });
  const Socket client = AcceptWebSocket();
  EXPECT_EQ(SkipFrame(client), 0x81);
  Serve({"--empty"});
  call->Cancel();
  EXPECT_TRUE(absl::IsCancelled(outcome.get()));
  char more = 0;
  EXPECT_EQ(recv(client.descriptor(), &more, 1, 0), 0);
}

TEST_F(SocketCallTest, ACallThatIsCancelledOrLateBeforeItStartsSendsNothing) {
  const auto connection = ConnectTo(To(mock_.address()));
  const std::unique_ptr<Call> call = connection->Start("Edit");
  call->Cancel();
  EXPECT_FALSE(call->Write(SetGlow(1)));
  EXPECT_TRUE(absl::IsCancelled(call->Finish()));
  EXPECT_TRUE(absl::IsDeadlineExceeded(AskStats(*connection, 0ms)));
  EXPECT_FALSE(mock_.readable());
}

TEST_F(SocketCallTest, ASilentServerRunsIntoTheCallsTimeoutOrTheSockets) {
  const std::string late = " did not answer in time";
  EXPECT_TRUE(Says(AskStats(*ConnectTo(To(mock_.address())), 50ms), StatusCode::kDeadlineExceeded,
                   mock_.address() + late));
  SocketTimes times = EndlessTimes();
  times.open_s = 0.05;
  EXPECT_TRUE(
      Says(AskStats(*ConnectTo(To(mock_.address()), times), std::chrono::milliseconds::max()),
           StatusCode::kUnavailable, late));
}

TEST_F(SocketCallTest, NothingWaitsForANameServer) {
  const int before = stuck_look_ups;
  const ConnectionOptions stuck = To(kStuckName + ":7401"s);
  auto session = WatchFloor(stuck);
  const std::unique_ptr<Call> call = ConnectTo(stuck)->Start("GetStats");
  auto outcome = std::async(std::launch::async, [&] { return Drain(*call); });
  EXPECT_TRUE(WaitUntil([&] { return stuck_look_ups >= before + 2; }));
  session.reset();
  call->Cancel();
  EXPECT_TRUE(absl::IsCancelled(outcome.get()));
}

TEST_F(SocketCallTest, PingsKeepASilentStreamAndEndADeadOne) {
  SocketTimes times = EndlessTimes();
  times.ping_s = 0.01;
  const auto patient = ConnectTo(To(mock_.address()), times)->MakeTransport();
  patient->Execute({TransportCommand::Kind::kOpen});
  auto events = std::async(std::launch::async, [&] {
    return std::array{NextEvent(*patient).kind, NextEvent(*patient).kind};
  });
  const Socket client = AcceptWebSocket();
  for (int pings = 0; pings < 3 && !HasFailure();) {
    if (SkipFrame(client) != 0x89) continue;
    client.Send(ShortFrame(0xa, ""));
    ++pings;
  }
  patient->Wake();
  EXPECT_THAT(events.get(), testing::ElementsAre(EventKind::kOpened, EventKind::kNone));

  times.pong_s = 0.05;
  auto outcome = std::async(std::launch::async,
                            [&] { return AskStats(*ConnectTo(To(mock_.address()), times)); });
  const Socket mute = AcceptWebSocket();
  EXPECT_TRUE(Says(outcome.get(), StatusCode::kUnavailable, "no longer answers pings"));
}

TEST_F(SocketCallTest, AStreamCanBeGivenUpAtAnyStageAndOpenedAgain) {
  const auto transport = ConnectTo(To(ServeWeb()))->MakeTransport();
  for (const bool opened : {false, true, false, true}) {
    transport->Execute({TransportCommand::Kind::kOpen});
    if (opened) {
      EXPECT_EQ(NextEvent(*transport).kind, EventKind::kOpened);
    }
    transport->Execute({TransportCommand::Kind::kClose});
    EXPECT_EQ(NextEvent(*transport).kind, EventKind::kClosed);
    EXPECT_EQ(transport->Wait(StreamClock::now()).kind, EventKind::kNone);
  }
}

TEST_F(SocketCallTest, AMessageThatIsTooLargeIsRefusedAndTheConnectionGoesOn) {
  const auto connection = ConnectTo(To(ServeWeb()));
  v1::PushRequest request;
  request.set_data(std::string(5 << 20, 'x'));
  v1::PushResponse response;
  EXPECT_TRUE(Says(connection->Request("PushScene", request, &response, kPatience),
                   StatusCode::kResourceExhausted, "4 MiB"));
  EXPECT_EQ(AskStats(*connection), absl::OkStatus());
}

TEST_F(SocketCallTest, WhateverAServerSendsEndsInAClearStatus) {
  const auto text = [](const std::string& step) { return ShortFrame(1, step); };
  const struct {
    std::string bytes;
    StatusCode code;
    std::string words;
  } cases[] = {
      {text(R"({"later":1})") + text(R"({"end":{"code":5,"message":"\u00e9"}})"),
       StatusCode::kNotFound, "\xc3\xa9"},
      {text(R"({"end":{"code":7}})"), StatusCode::kPermissionDenied, "PERMISSION_DENIED"},
      {text(R"({"end":{"code":4294967296}})"), StatusCode::kUnknown, "UNKNOWN"},
      {text(R"({"end":{}})"), StatusCode::kInternal, "no response"},
      {text(R"({"end":{"code":"x"}})"), StatusCode::kDataLoss, "can't be read"},
      {text("{"), StatusCode::kDataLoss, "can't be read"},
      {ShortFrame(2, "\xff"), StatusCode::kDataLoss, "can't be read"},
      {"\x82\x7f\0\0\0\0\x04\0\0\x01"s, StatusCode::kResourceExhausted, "more than 64 MiB"},
      {ShortFrame(8, "\x03\xe9gone fishing"), StatusCode::kUnavailable, "gone fishing"},
      {ShortFrame(3, ""), StatusCode::kUnavailable, "can't reach " + mock_.address()},
  };
  for (const auto& [bytes, code, words] : cases) {
    auto outcome = AskStatsAside(To(mock_.address()));
    const Socket client = AcceptWebSocket();
    client.Send(bytes);
    EXPECT_TRUE(Says(outcome.get(), code, words)) << bytes;
  }
}

}  // namespace
}  // namespace remora::test
