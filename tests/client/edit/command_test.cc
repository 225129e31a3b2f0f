// The flags of `remora edit` for content, access and skies, and `remora probe --direct`.
#include "absl/strings/str_split.h"
#include "tests/client/edit/live.h"
#include "tests/support/gltf_file.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

class EditCommandTest : public testing::Test {
 protected:
  Outcome Run(Arguments flags) {
    flags.insert(flags.begin(), {"remora", "edit", server_->address()});
    return RunProgram(flags);
  }

  // The scene after the command, which must succeed.
  std::shared_ptr<const RemoraScene> Edit(const Arguments& flags) {
    const Outcome outcome = Run(flags);
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    warnings_ = outcome.err;
    return SceneAt(client_, std::stoull(outcome.out.substr(outcome.out.find(' '))));
  }

  TemporaryFolder folder_;
  const std::unique_ptr<ServerProcess> server_ = ServeScene(LampOverFloor(), "10,10,10");
  Client client_ = Join(server_->address());
  std::string warnings_;
};

TEST_F(EditCommandTest, AddsAModelWithItsFilesGrantsItAndRemovesIt) {
  GltfFile model(GlowingBox(1));
  const std::vector<vec3> offsets(model.json["accessors"][0]["count"], vec3(5, 0, 0));
  model.json["meshes"][0]["primitives"][0]["targets"] = {
      {{"POSITION", model.AddAccessor(offsets, "VEC3")}}};
  model.json["buffers"] = {{{"uri", "data/box.bin"}, {"byteLength", model.buffer.size()}}};
  model.json["images"] = {{{"uri", "absent.png"}}};
  model.json["textures"] = {{{"source", 0}}};
  model.json["materials"][0]["emissiveTexture"] = {{"index", 0}};
  folder_.Write("data/box.bin", model.buffer);
  auto scene = Edit({"--add-model", folder_.Write("box.gltf", model.json.dump()), "--name", "Crate",
                     "--parent", "Floor", "--translation", "0,0.5,0"});
  EXPECT_THAT(warnings_, HasSubstr("absent.png"));
  EXPECT_EQ(NodeNamed(*scene, "Crate")->parent, NodeNamed(*scene, "Floor")->id);
  EXPECT_EQ(NodeNamed(*scene, "Box")->to_world[10], 0.5);
  EXPECT_EQ(DirectAtCentre(client_), 0);

  Edit({"--node", "Box", "--morph-weights", "1"});
  EXPECT_NEAR(DirectAtCentre(client_), 100, 0.1);
  scene = Edit({"--node", "Crate", "--grant", "ada", "--access", "own"});
  EXPECT_STREQ(NodeNamed(*scene, "Crate")->owner, "ada");
  scene = Edit({"--node", "Crate", "--remove", "--with-content"});
  EXPECT_EQ(scene->content->mesh_count, 1u);
}

TEST_F(EditCommandTest, ChangesTheSkyAndResets) {
  const std::string hdr = folder_.Write(
      "sky.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n" + std::string(8, '\x81'));
  auto scene = Edit({"--panorama-file", hdr, "--sky-turn", "90"});
  EXPECT_EQ(scene->sky.panorama, 1u);
  EXPECT_FLOAT_EQ(scene->sky.rotation_rad, std::numbers::pi / 2);
  scene = Edit({"--haze", "3", "--ground-albedo", "0.1,0.2,0.1"});
  EXPECT_EQ(scene->physical_sky.haze, 3);
  EXPECT_EQ(scene->physical_sky.ground_albedo.y, 0.2f);
  scene = Edit({"--reset"});
  EXPECT_EQ(scene->physical_sky.on, 0u);
  EXPECT_EQ(scene->sky.radiance_nits.x, 10);
}

TEST_F(EditCommandTest, NamesFlagsAndFilesThatItCannotUse) {
  const std::pair<Arguments, const char*> cases[] = {
      {{"--add-model", folder_ / "absent.glb"}, "absent.glb"},
      {{"--add-model", folder_.Write("text.glb", "no model")}, "text.glb"},
      {{"--name", "Crate"}, "--add-model"},
      {{"--node", "Floor", "--hide", "--with-content"}, "--remove"},
      {{"--node", "Floor", "--morph-weights", "1,x"}, "finite numbers"},
      {{"--grant", "ada"}, "just one of"},
      {{"--access", "own"}, "--grant"},
      {{"--file", folder_.Write("e.json", R"({"version": 1, "assets": [{"frame": "AAAA"}]})")},
       "damaged"}};
  for (const auto& [flags, cause] : cases) {
    const Outcome outcome = Run(flags);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(EditCommandTest, ProbeAddsTheDirectLightAndTheTotal) {
  const Outcome outcome =
      RunProgram({"remora", "probe", server_->address(), "--direct", "--timeout", UntilSettled(),
                  "--points", folder_.Write("points.csv", "x,y,z,nx,ny,nz\n0,0,0,0,1,0\n")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::vector<std::string> rows = absl::StrSplit(outcome.out, '\n');
  EXPECT_EQ(rows[0], "x,y,z,nx,ny,nz,r,g,b,direct_r,direct_g,direct_b,total_lux");
  const std::vector<std::string> fields = absl::StrSplit(rows[1], ',');
  ASSERT_EQ(fields.size(), 13u);
  EXPECT_NEAR(std::stod(fields[10]), 100, 0.1);
  EXPECT_NEAR(std::stod(fields[12]), 100 + 10 * std::numbers::pi, 1);
}

}  // namespace
}  // namespace remora::test
