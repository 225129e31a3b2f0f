// The server inside a program that links the two shared libraries, and inside `remora`.
#include "remora/local_server.h"

#include <gmock/gmock.h>

#include <numbers>

#include "remora/client.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

RemoraCode AnswerTo(const LocalServer& server, const std::string& token) {
  const Result<Client> client = Client::Open({.address = server.address(), .token = token.c_str()});
  return client->WaitForSource(kHangTimeoutS).code();
}

TEST(LocalServer, LightsAnEmptyWorldAndSavesItsEdits) {
  const TemporaryFolder folder;
  const Arguments arguments = {"--empty", "--cells", "65536", "--cache", folder / "world.remora"};
  const RemoraSpot spot{.position_m = {0, 1, 0}, .footprint_m = 1};
  for (int run = 0; run < 2; ++run) {
    Result<LocalServer> server = LocalServer::Start(arguments);
    ASSERT_TRUE(server.ok()) << server.status().message();
    Result<Client> client = Client::Open({.address = server->address(), .token = server->token()});
    if (run == 0) {
      ASSERT_TRUE(client
                      ->Apply({.kind = kRemoraSetSky,
                               .fields = kRemoraFieldRadiance,
                               .sky = {.radiance_nits = {10, 10, 10}}})
                      .ok());
    }
    ASSERT_TRUE(client->SetSpots({&spot, 1}).ok());
    ASSERT_TRUE(client->Wait(kHangTimeoutS).ok());
    EXPECT_NEAR(client->Lookup(spot).irradiance_lux.y, 10 * std::numbers::pi, 1);
    EXPECT_EQ((*client->WaitForScene(kHangTimeoutS))->node_count, 0u);
    EXPECT_TRUE(std::move(*server).Stop().ok());
  }
}

TEST(LocalServer, AcceptsOnlyItsOwnTokens) {
  const Result<LocalServer> first = LocalServer::Start({"--empty", "--cells", "1024"});
  const Result<LocalServer> second = LocalServer::Start({"--empty", "--cells", "1024"});
  ASSERT_TRUE(first.ok() && second.ok());
  EXPECT_EQ(AnswerTo(*first, *first->MintToken("player", "ada", 600)), kRemoraOk);
  EXPECT_EQ(AnswerTo(*first, second->token()), kRemoraUnauthenticated);
  EXPECT_EQ(AnswerTo(*first, ""), kRemoraUnauthenticated);
  EXPECT_THAT(first->MintToken("player", nullptr, 600).status().message(), HasSubstr("subject"));
  EXPECT_THAT(first->MintToken("king", "ada", 600).status().message(), HasSubstr("a role is"));
}

TEST(LocalServer, SaysWhyItCannotStart) {
  EXPECT_THAT(LocalServer::Start({"missing.glb"}).status().message(), HasSubstr("missing.glb"));
  EXPECT_THAT(LocalServer::Start({"--sly"}).status().message(), HasSubstr("--sly"));
  EXPECT_THAT(LocalServer::Start({"--listen", "0.0.0.0:0"}).status().message(),
              HasSubstr("--tls-cert"));
}

TEST(LocalServer, TheCommandsLightASceneFile) {
  const TemporaryFolder folder;
  const std::string scene = folder.Write("My House.GLTF", R"({"asset": {"version": "2.0"}})");
  const Outcome probed =
      RunProgram({"remora", "probe", "--server-flag=--cells=65536", scene, "--points",
                  folder.Write("points.csv", "x,y,z,nx,ny,nz\n0,0,0,0,1,0\n"),
                  "--server-flag=--sky=100,100,100", "--timeout", UntilSettled()});
  EXPECT_EQ(probed.status, 0) << probed.err;
  EXPECT_THAT(probed.out, testing::ContainsRegex(",31[0-9]"));

  const Outcome broken =
      RunProgram({"remora", "render", folder.Write("a.glb", "text"), "--out", folder / "a.png"});
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.err, HasSubstr("a.glb"));
}

}  // namespace
}  // namespace remora::test
