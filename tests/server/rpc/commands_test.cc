// remora stats, edit, push, pull and worlds, against a real server.
#include <numbers>

#include "absl/strings/str_split.h"
#include "tests/server/rpc/fixture.h"

namespace remora::test {
namespace {

class CommandsTest : public ServerTest {
 protected:
  // A bake that ends before it has lit a cell is repeated for longer.
  [[nodiscard]] Outcome Pull(const std::string& out, double seconds = 0.1) const {
    const Outcome outcome = Remora("pull", {"--out", out, "--seconds", std::to_string(seconds)});
    return FailsWith(outcome, "give it more time") && seconds < 60 ? Pull(out, 2 * seconds)
                                                                   : outcome;
  }
};

Arguments Words(const char* line) { return absl::StrSplit(line, ' '); }

v1::SceneState SceneAt(const Session& session, uint64_t revision) {
  const auto arrived = [&] { return session.scene() && session.scene()->revision() == revision; };
  return WaitUntil(arrived) ? *session.scene() : throw std::runtime_error("no such revision");
}

TEST_F(CommandsTest, StatsPrintsNumbers) {
  Serve({box_});
  const auto session = WatchFloor(To(address()));
  ASSERT_TRUE(FloorShows(*session, 100));
  EXPECT_THAT(
      Remora("stats", {"--json"}).out,
      testing::AllOf(testing::StartsWith(R"({"world":"default",)"), HasSubstr(R"("triangles":12,)"),
                     HasSubstr(R"("capacity":65536,)"), HasSubstr(R"("clients":1,)"),
                     testing::ContainsRegex(R"("bytes_sent":[1-9])")));
  EXPECT_THAT(Remora("stats").out, testing::ContainsRegex("clients +1\n"));
  EXPECT_TRUE(FailsWith(Remora("stats", {"--world", "nowhere"}), "no world 'nowhere'"));
  server_->Stop();
  EXPECT_TRUE(FailsWith(Remora("stats"), address()));
}

TEST_F(CommandsTest, EditMakesEveryKindOfChange) {
  Serve({box_});
  SessionOptions options;
  options.server = To(address());
  const auto session = Session::Open(options).value();
  uint64_t revision = 0;
  const auto edit = [&](const char* line) {
    const Outcome outcome = Remora("edit", Words(line));
    EXPECT_EQ(outcome.out, "revision " + std::to_string(++revision) + "\n") << outcome.err;
    return SceneAt(*session, outcome.status == 0 ? revision : revision - 1);
  };

  v1::SceneState scene = edit("--light Lamp --intensity 5 --position -0.25,0,0 --sky 1,2,3");
  EXPECT_EQ(scene.lights(0).values().intensity(), 5);
  EXPECT_EQ(scene.lights(0).values().position_m().x(), -0.25);
  EXPECT_EQ(scene.sky().radiance_nits().b(), 3);

  scene = edit("--add-light Torch --kind spot --outer-cone 90 --direction 0,-1,0 --baked on");
  ASSERT_EQ(scene.lights_size(), 2);
  EXPECT_EQ(scene.lights(1).values().kind(), v1::LIGHT_KIND_SPOT);
  EXPECT_NEAR(scene.lights(1).values().outer_cone_rad(), 1.5708, 1e-4);
  EXPECT_TRUE(scene.lights(1).values().baked());
  scene = edit("--light Torch --kind rectangle --width 2 --kelvin 2856 --shadow off --mute on");
  const v1::LightValues panel = scene.lights(1).values();
  EXPECT_EQ(panel.width_m(), 2);
  EXPECT_EQ(panel.up().z(), -1);
  EXPECT_TRUE(panel.no_shadow());
  EXPECT_FALSE(scene.lights(1).visible());
  // CIE illuminant A.
  EXPECT_NEAR(panel.color().r(), 1.845, 0.01);
  EXPECT_NEAR(panel.color().g(), 0.826, 0.01);
  EXPECT_NEAR(panel.color().b(), 0.233, 0.01);
  EXPECT_EQ(edit("--light Torch --remove").lights_size(), 1);

  scene = edit("--node Room --translation 1,2,3 --rotation 0,1,0,0 --scale 2,2,2 --hide");
  EXPECT_EQ(scene.nodes(0).values().translation_m().z(), 3);
  EXPECT_EQ(scene.nodes(0).values().rotation().y(), 1);
  EXPECT_FALSE(scene.nodes(0).visible());
  scene = edit("--node Room --copy Annex --show");
  ASSERT_EQ(scene.nodes_size(), 3);
  EXPECT_TRUE(scene.nodes(2).visible() && scene.nodes(2).name() == "Annex");
  EXPECT_EQ(edit("--node Annex --remove").nodes_size(), 2);

  EXPECT_EQ(edit("--material Glow --base-color 1,0.25,0").materials(0).base_color().g(), 0.25f);
  const std::string file = folder_.Write(
      "edits.json", R"({"version": 1, "edits": [{"setSky": {"radianceNits": {"r": 9}}}]})");
  EXPECT_EQ(edit(("--file " + file).c_str()).sky().radiance_nits().r(), 9);
}

TEST_F(CommandsTest, ARefusedEditChangesNothing) {
  Serve({box_});
  for (const auto& [line, cause] : {std::pair{"--light Lamb --intensity 1 --sky 1,1,1", "Lamp"},
                                    {"--light Lamp --intensity -1", "intensity"},
                                    {"--light Lamp --intensity nan", "finite"},
                                    {"--sky 1,2", "3 finite numbers"},
                                    {"--world  --sky 1,1,1", "--world: the value is empty"},
                                    {"--tls-ca  --sky 1,1,1", "--tls-ca: the value is empty"},
                                    {"--light Lamp --id 2.5 --intensity 1", "whole number"},
                                    {"--intensity 1", "--light"},
                                    {"--light Lamp", "needs a value"},
                                    {"--light Lamp --node Room --remove", "--remove"},
                                    {"--node Room --hide --show", "not both"}}) {
    EXPECT_TRUE(FailsWith(Remora("edit", Words(line)), cause)) << line;
  }
  const std::string utf16 = folder_.Write("edits.json", {"\xff\xfe{\0}\0", 6});
  EXPECT_TRUE(FailsWith(Remora("edit", {"--file", utf16}), "not text in UTF-8"));
  EXPECT_TRUE(FailsWith(Remora("edit", {"--file", folder_.path()}), "is a folder"));
  EXPECT_EQ(StatsOf(To(address())).revision(), 0u);
}

TEST_F(CommandsTest, PushSwapsTheSceneAndKeepsTheEditsThatStillApply) {
  Serve({box_});
  const auto session = WatchFloor(To(address()));
  ASSERT_EQ(Remora("edit", Words("--light Lamp --color 1,0,0 --sky 4,4,4")).status, 0);
  const Outcome pushed = Remora("push", {WriteGlowingBox(folder_, "dim", 10, "Candle")});
  EXPECT_THAT(pushed.out, HasSubstr("revision 2: 12 triangles; sent 2 of 2 files")) << pushed.err;
  EXPECT_THAT(pushed.err, testing::ContainsRegex("edit is skipped, and kept.*Lamp"));
  EXPECT_TRUE(FloorShows(*session, 10));
  EXPECT_EQ(SceneAt(*session, 2).sky().radiance_nits().r(), 4);
  EXPECT_EQ(session->state().connections, 1u);

  std::filesystem::remove(folder_ / "the box.bin");
  EXPECT_TRUE(FailsWith(Remora("push", {box_}), "box.bin"));
  const std::string nosy = folder_.Write("in/nosy.gltf", R"({"images": [{"uri": "../box.gltf"}]})");
  EXPECT_TRUE(FailsWith(Remora("push", {nosy}), "outside its folder"));
  EXPECT_EQ(StatsOf(To(address())).revision(), 2u);
}

TEST_F(CommandsTest, WatchSendsWhatChangedAndOutlastsABrokenExport) {
  Serve({box_});
  const auto session = WatchFloor(To(address()));
  Process watcher({"remora", "push", address(), box_, "--watch"});
  ASSERT_TRUE(watcher.WaitForOutput("sent 2 of 2 files")) << watcher.err();
  folder_.Write("box.gltf", ReadFile(box_).substr(0, 300));
  ASSERT_TRUE(watcher.WaitForOutput("the last good scene stays"));
  EXPECT_TRUE(FloorShows(*session, 100));
  WriteGlowingBox(folder_, "box", 30);
  EXPECT_TRUE(FloorShows(*session, 30));
  EXPECT_TRUE(watcher.WaitForOutput("sent 1 of 2 files")) << watcher.out();
  EXPECT_EQ(session->state().connections, 1u);
}

TEST_F(CommandsTest, PullBakesTheEditedWorld) {
  Serve({box_, "--cell-size", "0.25"});
  ASSERT_EQ(Remora("edit", Words("--material Glow --emission 40,40,40")).status, 0);
  SessionOptions options;
  options.file = folder_ / "pulled.remora";
  // A bake is bounded by time, so a slow machine is given longer until the light is right.
  float lux = 0;
  for (int seconds = 1; std::abs(lux / (2 * std::numbers::pi * 40) - 1) >= 0.05; seconds *= 2) {
    ASSERT_LE(seconds, 64) << lux << " lux";
    const Outcome pulled = Pull(options.file, seconds);
    ASSERT_EQ(pulled.status, 0) << pulled.err;
    const auto session = Session::Open(options).value();
    const SpotRequest floor{{0, -0.5, 0}, {0, 1, 0}, 0};
    ASSERT_EQ(session->SetSpots({&floor, 1}), absl::OkStatus());
    ASSERT_TRUE(WaitUntil([&] { return session->state().settled; }));
    lux = session->Sample(floor.position_m, floor.normal, floor.normal, 0).irradiance_lux.y;
  }
  EXPECT_TRUE(FailsWith(Remora("pull", {"--out", folder_ / "no/such/folder"}), "cannot write"));

  // A server that starts from the file keeps its meshes when it saves.
  Serve({box_, "--cache", options.file});
  ASSERT_EQ(Remora("edit", Words("--sky 1,1,1")).status, 0);
  EXPECT_THAT(server_->Stop().err, testing::AllOf(HasSubstr("starting warm"), HasSubstr("saved")));
  EXPECT_TRUE(CacheReader::Open(options.file).value()->ReadAttachment(kPreviewAttachment).ok());
}

TEST_F(CommandsTest, PullReplacesOnlyAnIntactFileOfTheSameScene) {
  Serve({box_, "--cell-size", "0.25"});
  const std::string out = folder_ / "pulled.remora";
  ASSERT_EQ(Pull(out).status, 0);
  ASSERT_EQ(Remora("edit", Words("--sky 1,1,1")).status, 0);
  ASSERT_EQ(Pull(out).status, 0);
  const std::string pulled = ReadFile(out);

  ASSERT_EQ(Remora("push", {WriteGlowingBox(folder_, "dim", 10)}).status, 0);
  EXPECT_TRUE(FailsWith(Pull(out), "another scene"));
  for (const std::string& path : {out, box_, folder_.Write("cut.remora", pulled.substr(0, 100))}) {
    const std::string before = ReadFile(path);
    EXPECT_TRUE(FailsWith(Pull(path), "pick another --out"));
    EXPECT_EQ(ReadFile(path), before);
  }
}

TEST_F(CommandsTest, WorldsAreCreatedKeptApartAndRemoved) {
  const std::string config = folder_.Write("worlds.toml", R"(
      [worlds.hall]
      scene = "box.gltf"
      emissive-scale = 0.5
      sky = [1, 2, 3.5]
      baked-light = ["Lamp"]
      cells = 4.096e+03)");
  Serve({"--config", config, "--scene-folder", folder_.path(), "--cache-folder", folder_.path(),
         "--max-worlds", "2"});
  for (const auto& [line, cause] : {std::pair{"--create hall", "already"},
                                    {"--create den --scene ../box.gltf", "inside the scene folder"},
                                    {"--create den --scene none.gltf", "no file 'none.gltf'"},
                                    {"--create den --scene worlds.toml", "worlds.toml"},
                                    {"--create den --cells 131072", "limit"},
                                    {"--create den --cell-size 0", "cell size"},
                                    {"--create Den", "name"},
                                    {"--remove den", "no world 'den'"}}) {
    EXPECT_TRUE(FailsWith(Remora("worlds", Words(line)), cause)) << line;
  }
  ASSERT_EQ(Remora("worlds", Words("--create den --scene box.gltf")).status, 0);
  EXPECT_TRUE(FailsWith(Remora("worlds", Words("--create third")), "limit of 2 worlds"));
  EXPECT_THAT(Remora("worlds").out, testing::ContainsRegex("\nden .*box.gltf\nhall .*box.gltf\n$"));

  const auto hall = WatchFloor(To(address(), "hall"));
  const auto den = WatchFloor(To(address(), "den"));
  ASSERT_EQ(Remora("edit", Words("--world den --material Glow --emission 9,9,9")).status, 0);
  EXPECT_TRUE(FloorShows(*den, 9));
  EXPECT_TRUE(FloorShows(*hall, 50));
  EXPECT_EQ(hall->scene()->sky().radiance_nits().b(), 3.5f);
  EXPECT_TRUE(hall->scene()->lights(0).values().baked());
  EXPECT_EQ(StatsOf(To(address(), "hall")).capacity(), 4096u);

  ASSERT_EQ(Remora("worlds", Words("--remove den")).status, 0);
  EXPECT_TRUE(WaitUntil([&] { return absl::IsNotFound(den->state().error); }));
  EXPECT_THAT(Remora("worlds", {"--json"}).out,
              testing::StartsWith(R"({"worlds":[{"name":"hall",)"));
  ASSERT_EQ(Remora("worlds", Words("--create den --scene box.gltf")).status, 0);
  EXPECT_THAT(server_->err(), HasSubstr("[den] starting warm"));
  EXPECT_EQ(hall->state().connections, 1u);
}

}  // namespace
}  // namespace remora::test
