// A real server with a --web port, and a mock of one.
#pragma once

#include <future>

#include "client/stream/websocket/route.h"
#include "tests/server/uptime/running_server.h"
#include "tests/server/uptime/sockets.h"

namespace remora::test {

testing::AssertionResult Says(const absl::Status& status, StatusCode code,
                              const std::string& words);

// HOST:PORT of a page's address, which may follow other text.
std::string AddressOfPage(const std::string& url);
// :PORT.
std::string PortOf(const std::string& address);

// With these times, only a test's own choice of one makes anything late.
SocketTimes EndlessTimes();
std::shared_ptr<Connection> ConnectTo(const ConnectionOptions& options,
                                      const SocketTimes& times = EndlessTimes());

absl::Status AskStats(Connection& connection, Connection::Timeout timeout = kPatience);
// The same on another thread and a new connection, so that this thread can play the server.
std::future<absl::Status> AskStatsAside(const ConnectionOptions& options);

// It clears the machine's settings for proxies and authorities, so only its own can be reached.
class SocketTest : public RunningServerTest {
 protected:
  SocketTest();

  // Returns the address of its --web port. address() is that of gRPC.
  std::string ServeWeb(Arguments arguments = {}, const std::string& web = "127.0.0.1:0");

  // Takes a connection to the mock, and opens its WebSocket as a server does.
  [[nodiscard]] Socket AcceptWebSocket() const;

  const Socket mock_ = Socket::Listen();
};

}  // namespace remora::test
