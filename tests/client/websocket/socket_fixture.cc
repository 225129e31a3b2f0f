#include "tests/client/websocket/socket_fixture.h"

#include <openssl/sha.h>

#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "client/stream/websocket/web_connection.h"

namespace remora::test {

testing::AssertionResult Says(const absl::Status& status, StatusCode code,
                              const std::string& words) {
  if (status.code() == code && absl::StrContains(status.message(), words)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status;
}

std::string AddressOfPage(const std::string& url) {
  const size_t start = url.find("://") + 3;
  return url.substr(start, url.find('/', start) - start);
}

std::string PortOf(const std::string& address) { return address.substr(address.rfind(':')); }

SocketTimes EndlessTimes() {
  constexpr double kLong = 2 * kHangTimeoutS;
  return {kLong, kLong, kLong, kLong, kLong, kLong};
}

std::shared_ptr<Connection> ConnectTo(const ConnectionOptions& options, const SocketTimes& times) {
  return MakeWebConnection(options, times).value();
}

absl::Status AskStats(Connection& connection, Connection::Timeout timeout) {
  v1::Stats stats;
  return connection.Request("GetStats", v1::StatsRequest(), &stats, timeout);
}

std::future<absl::Status> AskStatsAside(const ConnectionOptions& options) {
  return std::async(std::launch::async,
                    [connection = ConnectTo(options)] { return AskStats(*connection); });
}

SocketTest::SocketTest() {
  for (const char* name :
       {"grpc_proxy", "https_proxy", "http_proxy", "no_grpc_proxy", "no_proxy", "SSL_CERT_FILE"}) {
    unsetenv(name);
  }
}

std::string SocketTest::ServeWeb(Arguments arguments, const std::string& web) {
  arguments.insert(arguments.end(), {box_, "--no-trace", "--web", web});
  Serve(std::move(arguments));
  return AddressOfPage(server_->out());
}

Socket SocketTest::AcceptWebSocket() const {
  Socket client = mock_.Accept();
  const std::string request = client.ReadUntil("\r\n\r\n");
  constexpr std::string_view kKey = "Sec-WebSocket-Key: ";
  const std::string proof =
      request.substr(request.find(kKey) + kKey.size(), 24) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const uint8_t*>(proof.data()), proof.size(),
       reinterpret_cast<uint8_t*>(digest.data()));
  client.Send(
      "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Protocol: remora.v1\r\nSec-WebSocket-Accept: " +
      absl::Base64Escape(digest) + "\r\n\r\n");
  return client;
}

}  // namespace remora::test
