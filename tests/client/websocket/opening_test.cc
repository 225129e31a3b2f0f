// How a WebSocket finds its server, and what it says when it can't.
#include <poll.h>
#include <sys/socket.h>

#include <cstdlib>

#include "absl/strings/escaping.h"
#include "tests/client/websocket/fake_names.h"
#include "tests/client/websocket/socket_fixture.h"

namespace remora::test {
namespace {

using testing::Not;

testing::AssertionResult CannotReach(const ConnectionOptions& server, const std::string& words) {
  const absl::Status status = AskStats(*ConnectTo(server));
  if (!std::string(status.message()).starts_with("can't reach " + server.address)) {
    return testing::AssertionFailure() << status;
  }
  return Says(status, StatusCode::kUnavailable, words);
}

// Until either ends.
void Tunnel(const Socket& one, const Socket& other) {
  std::array<pollfd, 2> ends = {{{one.descriptor(), POLLIN, 0}, {other.descriptor(), POLLIN, 0}}};
  std::array<char, 4096> bytes{};
  while (poll(ends.data(), ends.size(), kHangTimeoutS * 1000) > 0) {
    const bool first = ends[0].revents != 0;
    const ssize_t count = recv(ends[first ? 0 : 1].fd, bytes.data(), bytes.size(), 0);
    if (count <= 0) return;
    (first ? other : one).Send(std::string(bytes.data(), count));
  }
}

class OpeningTest : public SocketTest {
 protected:
  // Has the mock be a proxy that leads to `web`, whatever it is asked for.
  absl::Status AskThroughProxy(const ConnectionOptions& server, const std::string& web) {
    auto outcome = AskStatsAside(server);
    const Socket client = mock_.Accept();
    proxy_request_ = client.ReadUntil("\r\n\r\n");
    client.Send("HTTP/1.1 200 OK\r\nVia: mock\r\n\r\n");
    auto tunnel = std::async(std::launch::async, [&] { Tunnel(client, Socket::Connect(web)); });
    absl::Status status = outcome.get();
    shutdown(client.descriptor(), SHUT_RDWR);
    return status;
  }

  std::string proxy_request_;
};

TEST_F(OpeningTest, TriesEachAddressOfAName) {
  const std::string port = PortOf(ServeWeb());
  EXPECT_EQ(AskStats(*ConnectTo(To("localhost" + port))), absl::OkStatus());
  EXPECT_TRUE(CannotReach(To("absent.test" + port), "the name absent.test is not known"));
  // Only the second address has a server, which was not told this name.
  EXPECT_TRUE(CannotReach(To(kTwofoldName + port),
                          "HTTP 403: the server does not answer to the "
                          "name twofold.test: use its IP address"));
}

TEST_F(OpeningTest, SpeaksIpv6) {
  const auto server = ServerProcess::Start({"--empty", "--web", "[::1]:0"});
  if (!server.ok()) GTEST_SKIP() << "needs IPv6: " << server.status();
  EXPECT_EQ(AskStats(*ConnectTo(To(AddressOfPage((*server)->out())))), absl::OkStatus());
}

TEST_F(OpeningTest, NamesAPortThatIsClosedOrForGrpc) {
  const std::string web = ServeWeb();
  EXPECT_TRUE(CannotReach(To(address()), "--web port"));
  server_.reset();
  EXPECT_TRUE(CannotReach(To(web), "refused"));
}

TEST_F(OpeningTest, NamesWhatElseAnswers) {
  using namespace std::string_literals;
  for (const auto& [answer, words] : std::initializer_list<std::pair<std::string, std::string>>{
           {"\0\0\0\x04\0\0\0\0\0"s, "that is a gRPC port"},
           {"\x15\x03\x01\0\x02\x02\x46"s, "it needs TLS"},
           {"SSH-2.0\r\n\r\n", "not that of a Remora server"},
           {"HTTP/1.1 101 OK\r\n\r\n", "not that of a Remora server"},
           {"HTTP/1.1 404 No\r\nContent-Length: 3\r\n\r\n<p>", "HTTP 404; is that the server's"},
           {"HTTP/1.1 502 No\r\nContent-Type: text/plain\r\nContent-Length: 4\r\n\r\na\nb\n",
            "HTTP 502: a\\nb"}}) {
    auto outcome = AskStatsAside(To(mock_.address()));
    const Socket client = mock_.Accept();
    EXPECT_THAT(client.ReadUntil("\r\n\r\n"), Not(HasSubstr("Origin")));
    client.Send(answer);
    shutdown(client.descriptor(), SHUT_WR);
    EXPECT_TRUE(Says(outcome.get(), StatusCode::kUnavailable, words));
  }
}

TEST_F(OpeningTest, TunnelsThroughAProxyButNotToThisMachine) {
  const std::string web = ServeWeb();
  setenv("https_proxy", ("http://ada:p%40ss@" + mock_.address()).c_str(), 1);
  EXPECT_EQ(AskStats(*ConnectTo(To(web))), absl::OkStatus());
  ASSERT_FALSE(mock_.readable());

  EXPECT_TRUE(Says(AskThroughProxy(To("gpu.test:7401"), web), StatusCode::kUnavailable,
                   "--web-url http://gpu.test:7401"));
  EXPECT_THAT(proxy_request_, testing::StartsWith("CONNECT gpu.test:7401 HTTP/1.1\r\n"));
  EXPECT_THAT(proxy_request_, HasSubstr("Basic " + absl::Base64Escape("ada:p@ss") + "\r\n"));
}

TEST_F(OpeningTest, NamesAProxyThatRefusesWithoutItsPassword) {
  setenv("http_proxy", ("http://ada:hunter2@" + mock_.address()).c_str(), 1);
  for (const auto& [answer, words] : {std::pair("HTTP/1.0 407 Who\r\n\r\n", "answered 407 Who"),
                                      {"hello\r\n\r\n", "not HTTP"},
                                      {"", "the proxy hung up"}}) {
    auto outcome = AskStatsAside(To("gpu.test:7401"));
    {
      const Socket client = mock_.Accept();
      EXPECT_THAT(client.ReadUntil("\r\n\r\n"), HasSubstr("CONNECT"));
      client.Send(answer);
    }
    const absl::Status status = outcome.get();
    EXPECT_TRUE(Says(status, StatusCode::kUnavailable, words));
    EXPECT_THAT(status.ToString(),
                HasSubstr("the proxy " + mock_.address() + " (from http_proxy)"));
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hunter2")));
  }
}

class SecureOpeningTest : public OpeningTest {
 protected:
  void SetUp() override {
    if (!FindTool("openssl")) GTEST_SKIP() << "needs openssl";
  }

  // Writes NAME.crt and NAME.key, and returns the first's text.
  std::string MakeCertificate(const std::string& name, const std::string& names) {
    EXPECT_EQ(RunProgram({FindTool("openssl").value_or(""), "req", "-x509", "-newkey", "ec",
                          "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name,
                          "-addext", "subjectAltName=" + names, "-keyout",
                          folder_ / (name + ".key"), "-out", folder_ / (name + ".crt")})
                  .status,
              0);
    return ReadFile(folder_ / (name + ".crt"));
  }

  // Returns options that trust its certificate.
  ConnectionOptions ServeTls(const std::string& names) {
    const std::string pem = MakeCertificate("own", names);
    return Secure(ServeWeb({"--tls-cert", folder_ / "own.crt", "--tls-key", folder_ / "own.key"}),
                  pem);
  }

  static ConnectionOptions Secure(const std::string& address, const std::string& roots_pem = "",
                                  const std::string& server_name = "") {
    return {address, "", "", true, roots_pem, server_name};
  }
};

TEST_F(SecureOpeningTest, CarriesLongMessagesBothWays) {
  const auto connection = ConnectTo(ServeTls("IP:127.0.0.1"));
  v1::SceneRequest request = LargeDownload(*connection);
  request.mutable_asset_ids()->DeleteSubrange(3, request.asset_ids_size() - 3);
  const std::unique_ptr<Call> call = Begin(*connection, "GetScene", request);
  call->CloseWrites();
  size_t bytes = 0;
  for (v1::SceneChunk chunk; call->Read(&chunk);) bytes += chunk.ByteSizeLong();
  EXPECT_EQ(call->Finish(), absl::OkStatus());
  EXPECT_GT(bytes, 3'000'000);
}

TEST_F(SecureOpeningTest, TheCertificateMustBeForTheNameOrAddress) {
  const ConnectionOptions server = ServeTls("DNS:twofold.test,DNS:*.gpu.test");
  const std::string& pem = server.root_certificates_pem;
  const std::string port = PortOf(server.address);
  EXPECT_EQ(AskStats(*ConnectTo(Secure(kTwofoldName + port, pem))), absl::OkStatus());
  EXPECT_EQ(AskStats(*ConnectTo(Secure(server.address, pem, "a.gpu.test"))), absl::OkStatus());
  EXPECT_TRUE(CannotReach(server, "its certificate is not for 127.0.0.1"));
  EXPECT_TRUE(CannotReach(Secure("localhost" + port, pem), "is not for localhost"));
  EXPECT_TRUE(CannotReach(Secure(kTwofoldName + port, pem, "gpu.test"), "is not for gpu.test"));
  EXPECT_TRUE(CannotReach(Secure(server.address, pem, ".test"), "no certificate can be for"));

  setenv("https_proxy", ("http://" + mock_.address()).c_str(), 1);
  EXPECT_EQ(AskThroughProxy(Secure("b.gpu.test:443", pem), server.address), absl::OkStatus());
  EXPECT_THAT(proxy_request_, Not(HasSubstr("Authorization")));
}

TEST_F(SecureOpeningTest, TrustsTheGivenAuthoritiesOrElseTheSystems) {
  const ConnectionOptions server = ServeTls("IP:127.0.0.1");
  const std::string other = MakeCertificate("other", "IP:127.0.0.1");
  const std::string broken = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
  EXPECT_TRUE(CannotReach(Secure(server.address), "its certificate is not trusted"));
  const std::string bundle = other + broken + server.root_certificates_pem;
  setenv("SSL_CERT_FILE", folder_.Write("bundle", bundle).c_str(), 1);
  EXPECT_EQ(AskStats(*ConnectTo(Secure(server.address))), absl::OkStatus());
  EXPECT_TRUE(CannotReach(Secure(server.address, other), "its certificate is not trusted"));

  EXPECT_TRUE(Says(Connection::Create(Secure(server.address, broken)).status(),
                   StatusCode::kInvalidArgument, "no certificate"));
  EXPECT_TRUE(Says(Connection::Create(Secure(server.address, "", "a\r\nOrigin: b")).status(),
                   StatusCode::kInvalidArgument, "server_name"));
}

TEST_F(SecureOpeningTest, AnnouncesANameButNoAddress) {
  for (const std::string name : {"gpu.test", "127.0.0.1"}) {
    auto outcome = AskStatsAside(Secure(mock_.address(), "", name));
    const Socket client = mock_.Accept();
    shutdown(client.descriptor(), SHUT_WR);
    EXPECT_EQ(client.ReadUntil(name).ends_with(name), name == "gpu.test");
    EXPECT_TRUE(Says(outcome.get(), StatusCode::kUnavailable, "hung up"));
  }
}

TEST_F(SecureOpeningTest, NamesTlsOnOneSideAndTheWrongPort) {
  const ConnectionOptions server = ServeTls("IP:127.0.0.1");
  EXPECT_TRUE(CannotReach(To(server.address), " TLS"));
  EXPECT_TRUE(CannotReach(To(address()), "--web port"));
  EXPECT_TRUE(CannotReach(Secure(address(), server.root_certificates_pem), "--web port"));

  EXPECT_TRUE(CannotReach(Secure(ServeWeb()), "it does not use TLS"));
  EXPECT_TRUE(CannotReach(Secure(address()), "--web port"));
}

}  // namespace
}  // namespace remora::test
