// Reflections from the real programs, through the public API and the shader header.
#include <gmock/gmock.h>

#include "absl/strings/str_split.h"
#include "kernels/core/sampling.h"
#include "proto/files/probe_pages.h"
#include "remora/remora.h"
#include "server/scene/saved_edits.h"
#include "tests/client/glowing_box.h"
#include "tests/client/mirror/gpu_fixture.h"
#include "tests/client/reflect/rooms.h"

namespace remora::test {
namespace {

const GlowingRoom kRoom{{-0.9, 0, -0.8}, {0.9, 1.7, 0.9}};
constexpr RemoraSpot kFoot{{0.1, 0, 0.2}, {0, 1, 0}};

Scene Room() {
  Scene scene;
  kRoom.AddTo(scene, "Room");
  return scene;
}

vec3 Ceiling(const Client& client) { return ToGlm(client.Reflect(kFoot, {0, 1, 0}, 0.1f)); }

using ServedReflections = GpuFixture;

TEST_F(ServedReflections, ShadersAndTheCpuAgreeAndFollowAnEdit) {
  const auto server = ServeScene(Room());
  Client client = Must(Client::Open({.address = server->address().c_str(), .reflections = 1}));
  Mirror mirror = Must(Mirror::Create(client, gpu_->mirror_options()));
  const LightMeter meter = Must(LightMeter::ForReflections(*gpu_, mirror));
  Must(client.SetView(
      {.position_m = {0, 1, 0.5}, .forward = {0, -1, -1}, .resolution_scale = 0.25f}));
  Must(client.Wait(kHangTimeoutS));
  EXPECT_LT(ErrorOf(Ceiling(client), kRoom.nits[3]), 0.05f);

  Must(ApplyOne(client, {.kind = kRemoraSetMaterial,
                         .name = "Room3",
                         .fields = kRemoraFieldEmission,
                         .material = {.emission_nits = {300, 20, 200}}}));
  Must(client.Wait(kHangTimeoutS));
  EXPECT_LT(ErrorOf(Ceiling(client), {300, 20, 200}), 0.05f);

  const dvec3 origin_m(3, -2, 1);
  Must(CatchUp(*gpu_, mirror, origin_m));
  Random random(1);
  std::vector<MeterQuery> queries;
  for (int i = 0; i < 300; ++i) {
    const vec3 normal = AxisOf(i % 6 / 2) * (i % 2 == 0 ? 1.0f : -1.0f);
    queries.push_back({kRoom.PointOf(i % 6, random.Next3()) - vec3(origin_m), 0, normal,
                       Basis(normal).ToWorld(SampleCap(random.Next2(), 0)), random.Next()});
  }
  const std::vector<MeterAnswer> answers = Must(meter.Read(queries));
  for (size_t i = 0; i < queries.size(); ++i) {
    const MeterQuery& query = queries[i];
    const RemoraFloat3 nits = client.Reflect(
        {ToPublic(dvec3(query.position_m) + origin_m), ToPublic(query.geometric_normal)},
        ToPublic(query.shading_normal), query.roughness);
    EXPECT_LT(ErrorOf(answers[i].irradiance_lux, ToGlm(nits)), 0.005f) << "query " << i;
  }
}

TEST(ReflectionsInC, AreThoseOfTheClient) {
  const auto server = ServeScene(Room());
  const RemoraClientOptions options = {.address = server->address().c_str(), .reflections = 1};
  RemoraClient* client = nullptr;
  ASSERT_EQ(remora_client_open(&options, &client), kRemoraOk);
  EXPECT_EQ(remora_client_set_spots(client, &kFoot, 1), kRemoraOk);
  EXPECT_EQ(remora_client_wait(client, kHangTimeoutS), kRemoraOk);
  RemoraFloat3 nits;
  remora_client_reflect(client, &kFoot, {0, 2, 0}, 0.1f, &nits);
  EXPECT_LT(ErrorOf(ToGlm(nits), kRoom.nits[3]), 0.05f);
  remora_client_close(client);
}

TEST_F(ServedReflections, AClientThatDoesNotAskGetsNone) {
  const auto server = ServeScene(Room());
  Client asking = Must(Client::Open({.address = server->address().c_str(), .reflections = 1}));
  Client plain = Must(Client::Open({.address = server->address().c_str()}));
  for (Client* client : {&asking, &plain}) {
    Must(client->SetSpots({&kFoot, 1}));
    Must(client->Wait(kHangTimeoutS));
  }
  EXPECT_GT(asking.state().probe_bytes_received, 0);
  EXPECT_EQ(plain.state().probe_bytes_received, 0);

  Mirror mirror = Must(Mirror::Create(plain, gpu_->mirror_options()));
  EXPECT_LT(mirror.reflection_descriptor().range, 64);
  Must(CatchUp(*gpu_, mirror, dvec3(0)));
  const MeterQuery query{vec3(ToGlm(kFoot.position_m)), 0, {0, 1, 0}, {0, 1, 0}, 0.1f};
  const vec3 diffuse = ToGlm(plain.Lookup(kFoot).irradiance_lux) / kPi;
  const auto answers = Must(Must(LightMeter::ForReflections(*gpu_, mirror)).Read({&query, 1}));
  EXPECT_LT(ErrorOf(answers[0].irradiance_lux, diffuse), 0.005f);
  EXPECT_LT(ErrorOf(Ceiling(plain), diffuse), 0.005f);

  const Result<Client> refused =
      Client::Open({.address = server->address().c_str(), .reflections = 1, .probe_slots = 5000});
  EXPECT_THAT(refused.status().message(), testing::HasSubstr("probe_slots is 5000"));
}

TEST(BakedReflections, AreReadByRemoraProbeAndOutlastAServer) {
  const TemporaryFolder folder;
  const std::string scene = WriteGlb(Room(), folder / "room.glb");
  const std::string baked = folder / "room.remora";
  const Outcome bake =
      RunProgram({"remora-bake", scene, "--out", baked, "--sky", "0,0,0", "--cell-size", "0.25",
                  "--settled-error", "0.05", "--cells", "65536"});
  ASSERT_EQ(bake.status, 0) << bake.err;
  const std::string points = folder.Write(
      "points.csv", "x,y,z,nx,ny,nz,dx,dy,dz,roughness\n0.1,0,0.2,0,1,0,-1,0.8,-0.2,0.05\n");
  const Outcome probed = RunProgram(
      {"remora", "probe", baked, "--reflections", "--points", points, "--timeout", UntilSettled()});
  ASSERT_EQ(probed.status, 0) << probed.err;
  const std::vector<std::string> fields = absl::StrSplit(probed.out, absl::ByAnyChar(",\n"));
  EXPECT_THAT(probed.out,
              testing::StartsWith("x,y,z,nx,ny,nz,dx,dy,dz,roughness,r,g,b\n0.1,0,0.2,"));
  const vec3 nits(std::stof(fields.at(23)), std::stof(fields.at(24)), std::stof(fields.at(25)));
  EXPECT_LT(ErrorOf(nits, kRoom.nits[0]), 0.1f);

  const size_t probes = Must(ReadAllProbes(*Must(CacheReader::Open(baked)))).size();
  const auto server = Must(ServerProcess::Start({scene, "--sky", "0,0,0", "--cache", baked}));
  Client client = Must(Client::Open(
      {.address = server->address().c_str(), .baked_file = baked.c_str(), .reflections = 1}));
  Must(client.SetSpots({&kFoot, 1}));
  Must(client.Wait(kHangTimeoutS));
  EXPECT_LT(ErrorOf(Ceiling(client), kRoom.nits[3]), 0.1f);
  EXPECT_THAT(server->Stop().err, testing::HasSubstr("saved"));
  EXPECT_EQ(Must(ReadAllProbes(*Must(CacheReader::Open(baked)))).size(), probes);
}

TEST(BakedGlass, IsNotTakenForGlassOfAnotherMetal) {
  const auto glazed = [](float metallic, float roughness) {
    Scene scene = Room();
    scene.materials.at(0).transmission = 1;
    scene.materials.at(0).metallic = metallic;
    scene.materials.at(0).roughness = roughness;
    return SceneEditor(scene);
  };
  const TemporaryFolder folder;
  CacheWriter writer({});
  AttachEdits(glazed(1, 1), writer);
  Must(writer.Commit(folder / "room.remora"));
  const auto file = Must(CacheReader::Open(folder / "room.remora"));
  EXPECT_TRUE(HasSameGlass(glazed(1, 0.3f), *file));
  EXPECT_FALSE(HasSameGlass(glazed(0, 1), *file));
}

}  // namespace
}  // namespace remora::test
