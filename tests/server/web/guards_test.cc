// Who may ask for the page and open a socket, and what HTTP gets.
#define ZLIB_CONST
#include <zlib.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "server/rpc/server.h"
#include "server/web/guard.h"
#include "tests/server/uptime/sockets.h"
#include "tests/server/web/web_fixture.h"
#include "tests/support/paths.h"

namespace remora::test {
namespace {

using testing::AllOf;
using testing::Not;

std::string Gunzip(const std::string& packed) {
  std::string plain(1 << 20, '\0');
  z_stream stream{};
  inflateInit2(&stream, MAX_WBITS + 16);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = packed.size();
  stream.next_out = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_out = plain.size();
  plain.resize(inflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0);
  inflateEnd(&stream);
  return plain;
}

class GuardsTest : public WebTest {
 protected:
  // The refusal of a page and of a socket with these headers, or empty if both are served.
  [[nodiscard]] std::string Refusal(Headers headers) const {
    const HttpAnswer page = Browser().Http("GET", "/", headers);
    headers.insert({{"Connection", "Upgrade"},
                    {"Upgrade", "websocket"},
                    {"Sec-WebSocket-Key", "MDEyMzQ1Njc4OWFiY2RlZg=="},
                    {"Sec-WebSocket-Version", "13"},
                    {"Sec-WebSocket-Protocol", "other, remora.v1"}});
    const HttpAnswer socket = Browser().Http("GET", "/ws", headers);
    if (page.status == 200 && socket.status == 101) return "";
    EXPECT_EQ(page.status, socket.status);
    EXPECT_EQ(page.body, socket.body);
    return absl::StrCat(socket.status, " ", socket.body);
  }

  [[nodiscard]] Outcome TryToStart(Arguments arguments) const {
    arguments.insert(arguments.begin(),
                     {"remora-server", box_, "--listen", "127.0.0.1:0", "--cells", "1024"});
    return RunProgram(arguments);
  }
};

TEST_F(GuardsTest, OnlyItsOwnAndListedOriginsGetIn) {
  ServeWeb({"--web-origin", "https://Friend.example:443/", "--web-origin", "http://[::1]:5173"});
  EXPECT_EQ(page_url_, "http://" + web_ + "/");
  EXPECT_EQ(Refusal({}), "");
  for (const std::string& origin :
       Arguments{"http://" + web_, "https://friend.example", "http://[::1]:5173"}) {
    EXPECT_EQ(Refusal({{"Origin", origin}}), "") << origin;
  }
  for (const std::string& origin : Arguments{
           "null", "", "file://", "https://" + web_, "http://127.0.0.1:1", "http://127.0.0.1",
           "http://friend.example", "https://friend.example:444", "https://friend.example.example",
           "https://a.friend.example", "http://" + web_ + "@other.example", "http://" + web_ + "/x",
           "http://" + web_ + "\r\nOrigin: http://other.example", "http://<b>x</b>"}) {
    EXPECT_THAT(Refusal({{"Origin", origin}}),
                AllOf(testing::StartsWith("403"), HasSubstr("--web-origin"), Not(HasSubstr("<"))))
        << origin;
  }
}

TEST_F(GuardsTest, AnotherNameForThisMachineIsRefused) {
  ServeWeb();
  for (const std::string host : {"localhost", "LocalHost:80", "192.0.2.1:9", "[::1]:9", "[::1]"}) {
    EXPECT_EQ(Refusal({{"Host", host}, {"Origin", "http://" + host}}), "") << host;
  }
  for (const std::string host :
       {"rebound.example:7401", "localhost.example", "127.0.0.1.example", "2130706433"}) {
    EXPECT_THAT(Refusal({{"Host", host}, {"Origin", "http://" + host}}),
                AllOf(testing::StartsWith("403"), HasSubstr("--web-url http://" + host)));
  }
  for (const std::string host : {"", "<b>", "localhost/x", "a@localhost", "localhost:x", "[x]",
                                 "localhost:99999", "localhost\r\nHost: localhost"}) {
    EXPECT_THAT(Refusal({{"Host", host}}), AllOf(testing::StartsWith("400"), Not(HasSubstr("<"))))
        << host;
  }
  EXPECT_EQ(HttpStatus(web_, "/"), 400);  // It has no Host.
}

TEST_F(GuardsTest, ThePublicAddressIsAHostAnOriginAndAPrefix) {
  ServeWeb({"--web-url", "https://studio.example/light"});
  EXPECT_EQ(page_url_, "https://studio.example/light/");
  EXPECT_EQ(Refusal({{"Host", "studio.example"}, {"Origin", "https://studio.example"}}), "");
  EXPECT_EQ(Refusal({{"Origin", "https://studio.example"}}), "");
  EXPECT_THAT(Refusal({{"Host", "other.example"}}), HasSubstr("403"));
  EXPECT_EQ(Browser().Http("GET", "/light/").body, kPageText);
  EXPECT_EQ(Browser().Http("GET", "/light?x").headers["location"], "/light/");
  EXPECT_EQ(Browser().Upgrade({}, "/light/ws").status, 101);
  EXPECT_THAT(Remora("share").out, testing::StartsWith(page_url_ + "#world=default&token="));
}

TEST_F(GuardsTest, ThePageComesWithItsPolicyAndIsRevalidated) {
  const std::string script(100'000, ';');
  folder_.Write("page/parts/a b.js", script);
  ServeWeb();
  WebClient browser = Browser();  // One connection carries them all.
  for (const char* target : {"/", "/missing"}) {
    Headers headers = browser.Http("GET", target).headers;
    EXPECT_THAT(headers["content-security-policy"],
                AllOf(HasSubstr("default-src 'self';"), HasSubstr("frame-ancestors 'none'"),
                      HasSubstr("script-src 'self' 'wasm-unsafe-eval';")));
    EXPECT_EQ(headers["referrer-policy"], "no-referrer");
    EXPECT_EQ(headers["x-content-type-options"], "nosniff");
    EXPECT_EQ(headers["cache-control"], "no-cache");
  }
  const std::string path = "/parts/a%20b.js?v=1";
  HttpAnswer plain = browser.Http("GET", path, {{"Accept-Encoding", "br, gzip;q=0"}});
  EXPECT_EQ(plain.body, script);
  EXPECT_THAT(plain.headers["content-type"], HasSubstr("text/javascript"));
  HttpAnswer packed = browser.Http("GET", path, {{"Accept-Encoding", "br, gzip"}});
  EXPECT_EQ(packed.headers["content-encoding"], "gzip");
  EXPECT_EQ(Gunzip(packed.body), script);
  EXPECT_EQ(browser.Http("HEAD", path).headers["content-length"], "100000");
  EXPECT_EQ(browser.Http("GET", path, {{"If-None-Match", plain.headers["etag"]}}).status, 304);
  EXPECT_EQ(browser.Http("GET", path, {{"If-None-Match", packed.headers["etag"]}}).status, 200);
  EXPECT_EQ(browser.Http("GET", "/", {{"If-None-Match", plain.headers["etag"]}}).body, kPageText);
}

TEST_F(GuardsTest, NothingButThePageIsServedAndNoAddressIsLogged) {
  folder_.Write("page/.hidden/notes", "x");
  ServeWeb();
  folder_.Write("page/late.txt", "x");
  for (const char* target : {"/../box.gltf", "/%2e%2e/box.gltf", "/.hidden/notes", "/late.txt",
                             "/%", "/index.html%00", "/<b>?token=in-the-query", "/in-the-path"}) {
    const HttpAnswer answer = Browser().Http("GET", target);
    EXPECT_EQ(answer.status, 404) << target;
    EXPECT_THAT(answer.body, Not(HasSubstr("<")));
  }
  for (const char* method : {"POST", "PUT", "OPTIONS", "CONNECT"}) {
    HttpAnswer answer = Browser().Http(method, "/?token=in-the-query", {{"Content-Length", "9"}});
    EXPECT_EQ(answer.status, 405);
    EXPECT_EQ(answer.headers["connection"], "close");
  }
  EXPECT_EQ(Browser().Http("GET", "/", {{"Cookie", std::string(16 << 10, 'c')}}).status, 200);
  EXPECT_EQ(Browser().Http("GET", "/", {{"Cookie", std::string(64 << 10, 'c')}}).status, 431);
  EXPECT_EQ(Browser().Http("GET", "/ x").status, 400);
  EXPECT_THAT(Browser().Http("GET", "/ws").body, HasSubstr("subprotocol remora.v1"));
  EXPECT_EQ(Browser().Upgrade({{"Sec-WebSocket-Protocol", "remora.v2"}}).status, 0);
  EXPECT_EQ(Browser().Upgrade().headers["sec-websocket-protocol"], "remora.v1");
  EXPECT_THAT(server_->err(), AllOf(HasSubstr("refused web:"), Not(HasSubstr("in-the-"))));
}

TEST_F(GuardsTest, TheDefaultPageLiesBesideTheProgram) {
  std::filesystem::create_directory(folder_ / "bin");
  const std::filesystem::path program = ProgramPath("remora-server");
  std::filesystem::copy_file(program, folder_ / "bin/remora-server");
  // A bundle's programs find their libraries there.
  std::filesystem::create_directory_symlink(program.parent_path() / "../lib", folder_ / "lib");
  for (const bool installed : {false, true}) {
    if (installed) folder_.Write("share/remora/web/index.html", kPageText);
    Process server({folder_ / "bin/remora-server", box_, "--listen", "127.0.0.1:0", "--web",
                    "127.0.0.1:0", "--cells", "1024"});
    ASSERT_TRUE(server.WaitForOutput("page on"));
    const std::string address = LoopbackOf(server.out());
    EXPECT_THAT(WebClient(address).Http("GET", "/").body,
                HasSubstr(installed ? kPageText : "installed without its page"));
    EXPECT_EQ(server.err().find("web/index.html is missing") == std::string::npos, installed);
    EXPECT_EQ(OpenSocket(address).Request(CallOf("GetStats"), v1::StatsRequest()),
              absl::OkStatus());
  }
}

TEST_F(GuardsTest, BadFlagsStopTheStart) {
  const auto with = [&](const std::string& flag, const std::string& value) {
    return TryToStart({"--web", "127.0.0.1:0", flag, value});
  };
  for (const char* origin : {"*", "null", "friend.example", "https://*.example", "http://a/b"}) {
    EXPECT_TRUE(FailsWith(with("--web-origin", origin), "--web-origin must be like"));
  }
  for (const char* url : {"studio.example", "ftp://a/", "http://a/#token=x", "http://u:p@a/"}) {
    EXPECT_TRUE(FailsWith(with("--web-url", url), "--web-url must be like"));
  }
  EXPECT_TRUE(FailsWith(with("--web-page", folder_.path()), "index.html is missing"));
  std::filesystem::resize_file(folder_.Write("large/index.html", ""), 65 << 20);
  EXPECT_TRUE(FailsWith(with("--web-page", folder_ / "large"), "too large for a page"));
  EXPECT_TRUE(FailsWith(TryToStart({"--web-origin", "http://a"}), "requires --web"));
  EXPECT_TRUE(FailsWith(TryToStart({"--web", "7401"}), "is not HOST:PORT"));
  const Socket taken = Socket::Listen();
  EXPECT_TRUE(FailsWith(TryToStart({"--web", taken.address()}), "the port is in use"));
}

TEST_F(GuardsTest, BeyondLoopbackItNeedsTlsAndTokens) {
  ServerOptions options;
  options.web.listen = "0.0.0.0:7401";
  EXPECT_TRUE(Is(CheckExposure(options), StatusCode::kFailedPrecondition, "0.0.0.0:7401 is open"));
  options.tokens = "tokens.toml";
  EXPECT_TRUE(Is(CheckExposure(options), StatusCode::kFailedPrecondition, "--tls-cert"));
  options.tls_certificates = "crt";
  EXPECT_EQ(CheckExposure(options), absl::OkStatus());
  options.tokens.clear();
  EXPECT_TRUE(Is(CheckExposure(options), StatusCode::kFailedPrecondition, "--tokens"));
  options.insecure = true;
  EXPECT_EQ(CheckExposure(options), absl::OkStatus());
}

TEST_F(GuardsTest, OnAllAddressesALinkNamesAHostThatGetsIn) {
  const ListenAddress all{"0.0.0.0", "0.0.0.0", 7401, false};
  const Guard plain = Guard::Create({}, all, false).value();
  const Guard tls = Guard::Create({}, all, true).value();
  EXPECT_EQ(plain.PageUrl("192.0.2.1:7400", "192.0.2.2"), "http://192.0.2.1:7401/");
  EXPECT_EQ(plain.PageUrl("gpu.example:7400", "192.0.2.2"), "http://192.0.2.2:7401/");
  EXPECT_EQ(plain.PageUrl("0.0.0.0:7400", "127.0.0.1"), "http://127.0.0.1:7401/");
  EXPECT_EQ(plain.PageUrl("", ""), "http://localhost:7401/");
  EXPECT_EQ(tls.PageUrl("gpu.example:7400", "192.0.2.2"), "https://gpu.example:7401/");
  EXPECT_EQ(tls.PageUrl("gpu.example/<b>", "[2001:db8::1]"), "https://[2001:db8::1]:7401/");

  const Guard named = Guard::Create({}, {"Gpu.example", "192.0.2.2", 7401, false}, false).value();
  EXPECT_EQ(named.PageUrl("192.0.2.1", ""), "http://Gpu.example:7401/");
  EXPECT_EQ(named.Check("gpu.example:7401", "http://gpu.example:7401"), absl::OkStatus());
}

}  // namespace
}  // namespace remora::test
