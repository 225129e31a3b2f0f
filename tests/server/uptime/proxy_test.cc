// Which connections go through an HTTP proxy, and what their errors say.
#include "client/stream/proxy.h"

#include <cstdlib>
#include <map>

#include "absl/strings/escaping.h"
#include "tests/server/rpc/fixture.h"
#include "tests/server/uptime/sockets.h"

namespace remora::test {
namespace {

// Without the machine's own settings, so that only the mock can be reached.
class ProxyTest : public ServerTest {
 protected:
  ProxyTest() {
    for (const char* name : kVariables) {
      if (const char* value = std::getenv(name)) saved_[name] = value;
      unsetenv(name);
    }
  }
  ~ProxyTest() override {
    for (const char* name : kVariables) unsetenv(name);
    for (const auto& [name, value] : saved_) setenv(name.c_str(), value.c_str(), 1);
  }

  const Socket mock_ = Socket::Listen();

 private:
  static constexpr std::array kVariables = {"grpc_proxy", "https_proxy", "http_proxy",
                                            "no_grpc_proxy", "no_proxy"};
  std::map<std::string, std::string> saved_;
};

TEST_F(ProxyTest, ThisMachineIsExemptInEveryForm) {
  setenv("http_proxy", "http://proxy.test:3128", 1);
  for (const std::string host :
       {"127.0.0.1", "127.255.3.4", "127.1", "2130706433", "0x7f.0.0.1", "localhost", "LocalHost.",
        "a.localhost", "[::1]", "[0:0:0:0:0:0:0:1]", "[::1%lo]", "[::ffff:127.0.0.1]",
        "[::FFFF:7f00:2]", "0.0.0.0", "[::]"}) {
    EXPECT_EQ(ProxyFor(host + ":7400"), std::nullopt) << host;
  }
  for (const std::string host : {"192.0.2.1", "127.0.0.1.test", "localhost.test", "notlocalhost",
                                 "[::2]", "[2001:db8::1]", "[::ffff:192.0.2.1]"}) {
    EXPECT_EQ(ProxyFor(host + ":7400"), "the proxy proxy.test:3128 (from http_proxy)") << host;
  }
}

TEST_F(ProxyTest, TheVariablesCountAsInGrpc) {
  EXPECT_EQ(DescribeRoute("gpu.test:1"), "gpu.test:1");
  setenv("http_proxy", "http://a.test", 1);
  setenv("https_proxy", "http://ada:p/w@d@b.test:8/", 1);
  EXPECT_EQ(DescribeRoute("gpu.test:1"),
            "gpu.test:1 through the proxy b.test:8 (from https_proxy)");
  setenv("no_proxy", "other.invalid, .Inside.test,192.0.2.0/25,2001:db8::/32", 1);
  for (const char* address : {"gpu.inside.test:1", "192.0.2.127:1", "[2001:db8::5]:1"}) {
    EXPECT_FALSE(ProxyFor(address)) << address;
  }
  EXPECT_TRUE(ProxyFor("192.0.2.128:1"));
  setenv("no_grpc_proxy", "", 1);
  EXPECT_TRUE(ProxyFor("gpu.inside.test:1"));
  for (const char* none : {"", "socks5://c.test", "c.test:8", "http://"}) {
    setenv("grpc_proxy", none, 1);
    EXPECT_FALSE(ProxyFor("gpu.test:1")) << none;
  }
}

TEST_F(ProxyTest, CommandsReachLoopbackDirectly) {
  Serve({box_});
  const std::string port = address().substr(address().rfind(':'));
  for (const auto& [variable, host] : {std::pair("http_proxy", "127.0.0.1"),
                                       {"https_proxy", "localhost"},
                                       {"grpc_proxy", "127.0.0.1"}}) {
    const Outcome outcome =
        RunProgram({"remora", "worlds", host + port}, {variable + ("=http://" + mock_.address())});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
  EXPECT_FALSE(mock_.readable());
}

TEST_F(ProxyTest, AnErrorNamesTheProxyWithoutItsPassword) {
  Process stats({"remora", "stats", "gpu.invalid:7400"},
                {"http_proxy=http://ada:hunter2@" + mock_.address()});
  std::string request;
  EXPECT_TRUE(WaitUntil([&] {
    if (!mock_.readable()) return !stats.Running();
    const Socket client = mock_.Accept();
    request += client.ReadUntil("\r\n\r\n");
    client.Send("HTTP/1.0 403 Forbidden\r\n\r\n");
    return false;
  }));
  EXPECT_THAT(request, HasSubstr("CONNECT gpu.invalid:7400 "));
  EXPECT_THAT(request, HasSubstr(absl::Base64Escape("ada:hunter2")));
  const Outcome outcome = stats.Wait();
  EXPECT_TRUE(FailsWith(outcome, "through the proxy " + mock_.address() + " (from http_proxy)"));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("hunter2")));
}

TEST_F(ProxyTest, AProxyThatNeverAnswersIsNamedToo) {
  const Outcome outcome =
      RunProgram({"remora", "probe", "gpu.invalid:7400", "--points",
                  folder_.Write("points.csv", "x,y,z,nx,ny,nz\n0,0,0,0,1,0\n"), "--timeout", "0.3"},
                 {"https_proxy=http://" + mock_.address()});
  EXPECT_TRUE(FailsWith(outcome, "through the proxy " + mock_.address()));
}

}  // namespace
}  // namespace remora::test
