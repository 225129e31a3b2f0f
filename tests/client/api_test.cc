#include <gmock/gmock.h>

#include <cmath>

#include "remora/remora.h"
#include "tests/client/glowing_box.h"
#include "tests/support/over_websocket.h"
#include "tests/support/server_process.h"

extern "C" RemoraCode RelightFromC(const char* address, float nits, double timeout_s,
                                   RemoraReading* reading, float* told_nits);

namespace remora::test {
namespace {

using testing::HasSubstr;

constexpr RemoraSpot kBoxFloor{.normal = {0, 1, 0}};

TEST(ClientApiTest, NamesWhatIsWrongWithItsOptions) {
  EXPECT_THAT(Client::Open({}).status().message(), HasSubstr("address"));
  const TemporaryFolder folder;
  const std::string absent = folder / "absent";
  const std::string empty = folder.Write("empty", "");
  const char* address = "127.0.0.1:1";  // Never dialled: each Open fails first.
  EXPECT_EQ(Client::Open({.baked_file = absent.c_str()}).status().code(), kRemoraNotFound);
  for (const std::string& roots : {absent, empty}) {
    EXPECT_THAT(Client::Open({.address = address, .ca_file = roots.c_str()}).status().message(),
                HasSubstr(roots));
  }
  EXPECT_THAT(Client::Open({.address = address, .table_slots = ~0u}).status().message(),
              HasSubstr("table_slots"));
}

TEST(ClientApiTest, CCallerEditsAndReadsTheNewLight) {
  const auto server = ServeScene(GlowingBox(10));
  RemoraReading reading;
  float told_nits = 0;
  ASSERT_EQ(RelightFromC(server->address().c_str(), 70, kHangTimeoutS, &reading, &told_nits),
            kRemoraOk)
      << remora_last_error();
  EXPECT_NEAR(reading.irradiance_lux.y / GlowingBoxLux(70), 1, 0.03);
  EXPECT_EQ(told_nits, 70);

  EXPECT_EQ(RelightFromC(server->address().c_str(), -1, kHangTimeoutS, &reading, &told_nits),
            kRemoraInvalidArgument);
  EXPECT_THAT(remora_last_error(), HasSubstr("emission"));
}

TEST(ClientApiTest, WaitCoversTheCallersOwnEditAndLightOutlivesTheServer) {
  const auto server = ServeScene(GlowingBox(10));
  Client client = Must(Client::Open({.address = server->address().c_str()}));
  EXPECT_EQ(client.Lookup(kBoxFloor).found, 0u);
  const RemoraSpot air{{0, 0.5, 0}};
  Must(client.SetSpots(std::vector{kBoxFloor, air}));
  Must(client.Wait(kHangTimeoutS));
  EXPECT_NEAR(client.Lookup(air).irradiance_lux.y / GlowingBoxLux(10), 1, 0.03);

  const uint64_t revision = Must(ApplyOne(client, {.kind = kRemoraSetMaterial,
                                                   .name = "Glow",
                                                   .fields = kRemoraFieldBaseColor,
                                                   .material = {.base_color = {0, 0, 0}}}));
  Must(client.Wait(kHangTimeoutS));
  EXPECT_EQ(client.state().lit_revision, revision);
  server->Stop();
  ASSERT_TRUE(WaitUntil([&] { return client.status().code() == kRemoraUnavailable; }));
  EXPECT_EQ(client.Wait(0).code(), kRemoraUnavailable);
  EXPECT_NEAR(client.Lookup(kBoxFloor).irradiance_lux.y / (GlowingBoxLux(10) / 2), 1, 0.03);
}

TEST(ClientApiTest, EveryKindOfEditReachesAnotherClientsScene) {
  const auto server = ServeScene(GlowingBox(10));
  Client editor = Must(Client::Open({.address = server->address().c_str()}));
  const Client watcher = Must(Client::Open({.address = server->address().c_str()}));
  const auto scene_at = [&](uint64_t revision) {
    EXPECT_TRUE(
        WaitUntil([&] { return watcher.scene() && watcher.scene()->revision == revision; }));
    return watcher.scene();
  };
  const std::vector<RemoraEdit> edits{
      {.kind = kRemoraAddLight,
       .new_name = "Torch",
       .fields = kRemoraFieldKind | kRemoraFieldPosition | kRemoraFieldOuterCone,
       .light = {.kind = kRemoraSpotLight, .position_m = {0.1, 0.2, 0.3}, .outer_cone_rad = 0.5f}},
      {.kind = kRemoraSetLight,
       .name = "Torch",
       .fields = kRemoraFieldIntensity | kRemoraFieldBaked,
       .light = {.intensity = 12, .baked = 1}},
      {.kind = kRemoraCopyNode,
       .name = "Box",
       .new_name = "Twin",
       .fields = kRemoraFieldTranslation,
       .node = {.translation_m = {5, 0, 0}}},
      {.kind = kRemoraSetNode, .name = "Box", .fields = kRemoraFieldHidden, .node = {.hidden = 1}},
      {.kind = kRemoraSetSky, .fields = kRemoraFieldRadiance, .sky = {{1, 2, 3}}}};
  std::vector<uint32_t> ids(edits.size());
  const auto scene = scene_at(Must(editor.Apply(edits, ids, kHangTimeoutS)));
  ASSERT_EQ(scene->light_count, 1u);
  const RemoraSceneLight& torch = scene->lights[0];
  EXPECT_EQ(torch.id, ids[0]);
  EXPECT_EQ(torch.values.kind, kRemoraSpotLight);
  EXPECT_EQ(torch.values.position_m.z, 0.3);
  EXPECT_EQ(torch.values.outer_cone_rad, 0.5f);
  EXPECT_EQ(torch.values.intensity, 12);
  EXPECT_EQ(torch.values.baked, 1u);
  ASSERT_EQ(scene->node_count, 2u);
  EXPECT_EQ(scene->nodes[0].visible, 0u);
  EXPECT_STREQ(scene->nodes[1].name, "Twin");
  EXPECT_EQ(scene->nodes[1].to_world[9], 5);
  EXPECT_EQ(scene->sky.radiance_nits.z, 3);

  const auto emptier =
      scene_at(Must(editor.Apply(std::vector<RemoraEdit>{{.kind = kRemoraRemoveLight, .id = ids[0]},
                                                         {.kind = kRemoraRemoveNode, .id = ids[2]}},
                                 {}, kHangTimeoutS)));
  EXPECT_EQ(emptier->light_count, 0u);
  EXPECT_EQ(emptier->node_count, 1u);
  EXPECT_STREQ(torch.name, "Torch") << "an earlier scene stays as it was";

  const auto refusal = [&](const RemoraEdit& edit) {
    return ApplyOne(editor, edit).status().message();
  };
  EXPECT_THAT(refusal({.kind = kRemoraRemoveNode, .name = "Bux"}), HasSubstr("Box"));
  EXPECT_THAT(refusal({.kind = kRemoraSetNode, .name = "Box"}), HasSubstr("no value"));
  EXPECT_THAT(refusal({.kind = kRemoraSetSky, .fields = kRemoraFieldScale}), HasSubstr("lacks"));
  EXPECT_THAT(editor.Apply(RemoraEdit{}).status().message(), HasSubstr("kind"));
}

TEST(ClientApiTest, SubmitsBatchesAndRefusesBadViews) {
  const auto server = ServeScene(GlowingBox(10));
  Client client = Must(Client::Open({.address = server->address().c_str()}));
  ASSERT_TRUE(WaitUntil([&] { return client.state().connected != 0; }));
  Must(client.SubmitRays(std::vector<RemoraRay>{{{0, 0.5, 0}, {0, -1, 0}, 0, kHangTimeoutS}, {}}));
  const std::vector<RemoraLightSample> samples{{{}, {0, 1, 0}, 0, {0, 1, 0}, {20, 20, 20}, 0.3f}};
  Must(client.SubmitSamples(samples, 0));
  Must(client.SubmitSamples(samples, 99));
  EXPECT_TRUE(WaitUntil([&] {
    const RemoraClientState state = client.state();
    return state.rays_accepted == 1 && state.rays_dropped == 1 && state.samples_accepted == 1 &&
           state.samples_dropped == 1 && client.Lookup(kBoxFloor).found != 0;
  }));

  EXPECT_EQ(client.SetView({.position_m = {NAN, 0, 0}}).code(), kRemoraInvalidArgument);
  EXPECT_EQ(client.SetViews(std::vector<RemoraView>(9)).code(), kRemoraResourceExhausted);
  EXPECT_EQ(client.FootprintAt({32, 0, 0}), 0) << "refused views change nothing";
  EXPECT_EQ(client.Lookup({.position_m = {NAN, 0, 0}}).found, 0u);
}

TEST(ClientApiTest, TheExampleDrawsStreamedLight) {
  if (over_websocket) GTEST_SKIP() << "the example links the library with gRPC";
  const auto server = ServeScene(GlowingBox(10));
  const TemporaryFolder folder;
  constexpr size_t kRow = size_t{256} * 3;
  std::string pixels(256 * kRow, '\0');
  const auto floor_is_lit = [&] {
    return static_cast<uint8_t>(pixels[128 * kRow + kRow / 2 + 1]) > 50;
  };
  // The example draws for as long as it is told, so it gets longer until the light is there.
  for (int seconds = 1; seconds < kHangTimeoutS / 2 && !floor_is_lit(); seconds *= 2) {
    const Outcome outcome = RunProgram(
        {"remora-example", server->address(), folder / "floor.ppm", std::to_string(seconds)});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const std::string picture = ReadFile(folder / "floor.ppm");
    ASSERT_GT(picture.size(), pixels.size());
    pixels = picture.substr(picture.size() - pixels.size());
  }
  EXPECT_TRUE(floor_is_lit());
  EXPECT_EQ(pixels[1], 0) << "the dark outside";

  const Outcome without_driver =
      RunProgram({"remora-example", server->address(), folder / "floor.ppm"},
                 {"VK_DRIVER_FILES=" + folder / "absent.json"});
  EXPECT_THAT(without_driver.err, HasSubstr("no Vulkan driver"));
}

}  // namespace
}  // namespace remora::test
