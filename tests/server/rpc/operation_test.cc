// Starting, observing and stopping servers, alone and behind a proxy.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/server/rpc/fixture.h"

namespace remora::test {
namespace {

using OperationTest = ServerTest;
using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

std::string FreeLoopbackAddress() {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  const int holder = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT_EQ(bind(holder, reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(holder, reinterpret_cast<sockaddr*>(&address), &size);
  close(holder);
  return absl::StrCat("127.0.0.1:", ntohs(address.sin_port));
}

TEST_F(OperationTest, ABadStartIsOneLine) {
  Serve({box_});
  const auto config = [&](const char* name, const char* text) {
    return Arguments{"--config", folder_.Write(name, text)};
  };
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"--listen", address()}, "cannot listen on " + address()},
      {{"--listen", "7400"}, "HOST:PORT"},
      {{folder_ / "none.gltf"}, "none.gltf"},
      {{box_, "--cells", "-5"}, "--cells"},
      {{box_, "--cell-size", "nan"}, "cell size"},
      {{box_, "--cache", folder_ / "no/such/folder"}, "cannot keep a cache"},
      {{box_, "--cache", folder_.path()}, "not a file"},
      {{box_, "--tokens", folder_ / "none.toml"}, "none.toml"},
      {{box_, "--tokens", ""}, "--tokens: the value is empty"},
      {{box_, "--cache", ""}, "--cache: the value is empty"},
      {{box_, "--edits", ""}, "--edits: the value is empty"},
      {{box_, "--light-scale", ""}, "--light-scale: the value is empty"},
      {{box_, "--tls-cert", box_, "--tls-key", box_}, "no usable PEM certificate"},
      {config("a.toml", "\n[worlds.hall]\nskye = 1"), "a.toml:2: world 'hall': unknown key 'skye'"},
      {config("b.toml", "[worlds.Hall]"), "b.toml:1: a world's name"},
      {config("c.toml", "[worlds.a]\ncache = 'x'\n[worlds.b]\ncache = './x'"), "two worlds"},
      {config("empty.toml", ""), "has no [worlds.NAME]"},
      {config("d.toml", "[worlds.hall]\nscene = 'none.gltf'"), "world 'hall': "}};
  for (auto [arguments, cause] : cases) {
    if (arguments[0] != "--listen") arguments.insert(arguments.end(), {"--listen", "127.0.0.1:0"});
    arguments.insert(arguments.begin(), "remora-server");
    EXPECT_TRUE(FailsWith(RunProgram(arguments), cause)) << cause;
  }
}

TEST_F(OperationTest, AnEmptyListOverridesTheCommandLine) {
  Serve({"--baked-light", "Chandelier", "--config",
         folder_.Write("worlds.toml", "[worlds.hall]\nscene = 'box.gltf'\nbaked-light = []")});
  EXPECT_EQ(Remora("stats", {"--world", "hall"}).status, 0);
}

TEST_F(OperationTest, TheBackEndIsNamedOrRefused) {
  const Arguments no_gpu = {"CUDA_VISIBLE_DEVICES="};
  Arguments command = {"remora-server", box_, "--listen", "127.0.0.1:0", "--cells", "1024"};
  EXPECT_TRUE(Process(command, no_gpu).WaitForOutput("tracing on the CPU"));
  command.insert(command.end(), {"--backend", "cuda"});
  EXPECT_TRUE(FailsWith(RunProgram(command, no_gpu), "--backend cuda"));
}

TEST_F(OperationTest, SigtermEndsTheStreamsAndExitsCleanly) {
  Serve({box_});
  const auto connection = Connect();
  const std::unique_ptr<Call> stream = Greet(*connection).value();
  server_->Signal(SIGTERM);
  EXPECT_THAT(Drain(*stream).ToString(), testing::MatchesRegex("UNAVAILABLE.*world has stopped"));
  const Outcome outcome = server_->Wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "listening on " + address() + "\n");
}

TEST_F(OperationTest, SigtermWhileWorldsLoadExitsCleanly) {
  std::string worlds;
  for (int i = 0; i < 64; ++i) absl::StrAppend(&worlds, "[worlds.w", i, "]\n");
  Process server({"remora-server", "--listen", "127.0.0.1:0", "--cells", "1024", "--max-worlds",
                  "64", "--config", folder_.Write("worlds.toml", worlds)});
  ASSERT_TRUE(server.WaitForOutput("serving"));
  EXPECT_EQ(server.Stop().status, 0);
}

TEST_F(OperationTest, EachEventIsOneLineOfTheLog) {
  const std::string odd = WriteGlowingBox(folder_, "a \"b\"\n\xff\x1b{}%v");
  Serve({odd});
  EXPECT_THAT(server_->err(), HasSubstr("a \"b\"\\n\\xff\\u001b{}%v.gltf"));
  EXPECT_EQ(Remora("worlds").status, 0);
  Serve({odd, "--log-format", "json"});
  const Arguments lines = absl::StrSplit(server_->Stop().err, '\n', absl::SkipEmpty());
  EXPECT_GE(lines.size(), 3u);
  for (const std::string& line : lines) {
    google::protobuf::Struct event;
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(line, &event).ok()) << line;
    for (const char* field : {"time", "level", "message"})
      EXPECT_TRUE(event.fields().contains(field));
  }
}

TEST_F(OperationTest, AnswersProbesAndPrometheus) {
  const auto curl = FindTool("curl");
  if (!curl) GTEST_SKIP() << "needs curl";
  const std::string metrics = FreeLoopbackAddress();
  Serve({box_, "--metrics", metrics});
  const auto session = WatchFloor(To(address()));
  ASSERT_TRUE(FloorShows(*session, 100));
  EXPECT_EQ(Remora("stats", {"--world", "nowhere"}).status, 1);

  const auto get = [&](const std::string& url, Arguments arguments = {}) {
    arguments.insert(arguments.begin(), {*curl, "--silent", "--fail", "--noproxy", "*", url});
    return RunProgram(arguments).out;
  };
  EXPECT_EQ(get(metrics + "/healthz"), "ok\n");
  const std::string page = get(metrics + "/metrics");
  for (const char* line :
       {R"(remora_clients\{world="default"\} 1)", R"(remora_rays_total\{world="default"\} [1-9])",
        R"(remora_tick_seconds_bucket\{world="default",le="\+Inf"\} [1-9])",
        R"(remora_table_load_ratio\{world="default"\} [0-9.]*[1-9])", "remora_evictions_total",
        R"(remora_sent_bytes_total\{world="default"\} [1-9])", "remora_lag_seconds",
        R"(remora_refusals_total\{code="NOT_FOUND"\} 1)"}) {
    EXPECT_THAT(page, testing::ContainsRegex("\n"s + line));
  }

  const auto call = [&](const char* method, const std::string& frame) {
    return get(address() + method,
               {"--http2-prior-knowledge", "-H", "content-type: application/grpc", "-H",
                "te: trailers", "--data-binary", "@" + folder_.Write("frame", frame)});
  };
  const std::string serving = "\0\0\0\0\2\x08\1"s;
  EXPECT_EQ(call("/grpc.health.v1.Health/Check", "\0\0\0\0\0"s), serving);
  const char* reflect = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  const std::string list_services = "\0\0\0\0\2\x3a\0"s;
  EXPECT_THAT(call(reflect, list_services), HasSubstr("remora.v1.Remora"));
  // grpcurl calls only what reflection can describe.
  const auto describe = [&](const std::string& symbol) {
    const auto size = static_cast<char>(symbol.size());
    return call(reflect, "\0\0\0\0"s + static_cast<char>(size + 2) + '\x22' + size + symbol);
  };
  EXPECT_THAT(describe("remora.v1.Remora"), HasSubstr("StatsRequest"));
  EXPECT_THAT(describe("grpc.health.v1.Health"), HasSubstr("HealthCheckRequest"));
}

TEST_F(OperationTest, TwoServersBehindAProxyOutlastAKill) {
  const auto haproxy = FindTool("haproxy");
  const auto openssl = FindTool("openssl");
  const std::string proxy_config = ReadFile("deploy/haproxy.cfg");
  if (!haproxy || !openssl || proxy_config.empty())
    GTEST_SKIP() << "needs haproxy, openssl and deploy/";
  const std::string certificate = folder_ / "tls.crt";
  const std::string key = certificate + ".key";
  ASSERT_EQ(
      RunProgram({*openssl, "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-subj", "/CN=remora", "-addext",
                  "subjectAltName=DNS:remora,IP:127.0.0.1", "-keyout", key, "-out", certificate})
          .status,
      0);
  const std::string token = "secret-of-an-editor";
  const std::string tokens = folder_.Write(
      "tokens.toml", "[[token]]\nsecret = '" + token + "'\nrole = 'editor'\nworlds = ['*']");
  const auto start = [&](const std::string& world, const std::string& listen) {
    const std::string config =
        folder_.Write("worlds.toml", "[worlds." + world + "]\nscene = 'box.gltf'");
    return StartServer({"--config", config, "--listen", listen, "--tokens", tokens, "--tls-cert",
                        certificate, "--tls-key", key, "--cache-folder", folder_.path(),
                        "--save-interval", "0.1"});
  };
  const auto hall_server = start("hall", "127.0.0.1:0");
  auto den_server = start("den", "127.0.0.1:0");
  const std::string den_address = den_server->address();
  EXPECT_TRUE(FailsWith(RunProgram({"remora", "stats", den_address}), "does it need TLS?"));
  EXPECT_TRUE(FailsWith(RunProgram({"remora", "stats", den_address, "--tls-ca", key}),
                        "holds no PEM certificate"));
  const std::string front = FreeLoopbackAddress();
  const std::string local_config =
      absl::StrReplaceAll(proxy_config, {{"bind :443", "bind " + front},
                                         {"gpu-1.example.com:7400", hall_server->address()},
                                         {"gpu-2.example.com:7400", den_address},
                                         {"/etc/remora/ca.crt", certificate},
                                         {"/etc/remora/tls.crt", certificate}});
  ASSERT_THAT(local_config, testing::Not(testing::ContainsRegex("example\\.com|bind :")));
  Process proxy({*haproxy, "-db", "-f", folder_.Write("haproxy.cfg", local_config)});

  const auto through_proxy = [&](const std::string& world) {
    ConnectionOptions options = To(front, world, token);
    options.tls = true;
    options.root_certificates_pem = ReadFile(certificate);
    return options;
  };
  const auto glow = [&](const std::string& world, const std::string& nits) {
    return RunProgram(
               {"remora", "edit", front, "--world", world, "--tls-ca", certificate, "--material",
                "Glow", "--emission", absl::StrCat(nits, ",", nits, ",", nits)},
               {"REMORA_TOKEN=" + token})
               .status == 0;
  };
  const auto hall = WatchFloor(through_proxy("hall"));
  const auto den = WatchFloor(through_proxy("den"));
  ASSERT_TRUE(FloorShows(*hall, 100)) << proxy.err();
  ASSERT_TRUE(glow("den", "30"));
  ASSERT_TRUE(FloorShows(*den, 30));
  ASSERT_TRUE(WaitUntil([&] { return HasSavedEdits(folder_ / "den.remora"); }));
  const uint64_t hall_connections = hall->state().connections;
  const uint64_t den_epoch = den->state().epoch;

  den_server->Stop(SIGKILL);
  ASSERT_TRUE(WaitUntil([&] { return !den->state().connected; }));
  EXPECT_TRUE(FloorShows(*den, 30));
  EXPECT_TRUE(glow("hall", "60"));
  EXPECT_TRUE(FloorShows(*hall, 60));

  den_server = start("den", den_address);
  EXPECT_THAT(den_server->err(), HasSubstr("starting warm"));
  ASSERT_TRUE(WaitUntil([&] { return den->state().epoch != den_epoch && den->state().settled; }));
  EXPECT_TRUE(FloorShows(*den, 30));
  EXPECT_TRUE(glow("den", "5"));
  EXPECT_TRUE(FloorShows(*den, 5));
  EXPECT_EQ(hall->state().connections, hall_connections);
  EXPECT_EQ(hall->state().mismatches + den->state().mismatches, 0u);
}

}  // namespace
}  // namespace remora::test
