// `remora view` through an artist's hour: add a lamp, aim it, warm it, compare, undo, export, and
// open the export again. A client of its own watches what the window does to the world.
#include <gmock/gmock.h>

#include "client/conversions.h"
#include "client/preview/window/viewport.h"
#include "remora/client.h"
#include "server/scene/shapes.h"
#include "tests/client/preview/desktop.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

constexpr ivec2 kArtistsPictureSize(300, 440);
constexpr ivec2 kTarget(120, 330);  // Where the artist aims.
// A gizmo's arrows are this long, and a lamp's aiming dot is this many of them away.
constexpr double kArrowPixels = 75;
constexpr double kBeamArrows = 1.7;
// In the sidebar.
constexpr ivec2 kUndoButton(45, 42);
constexpr ivec2 kAddSpotButton(203, 236);
constexpr ivec2 kWarmTemperature(170, 384);
constexpr ivec2 kDirectBox(121, 164);
constexpr ivec2 kCameraName(200, 375);

// The camera faces the back wall, half a metre away. A dim lamp is behind it.
constexpr double kWallZ = -0.3;
const preview::Camera kCamera{"Camera", {0, 0, 0.2}, {0, 0, -1}, {0, 1, 0}, 0.8};
const preview::Viewport kView(kCamera, kArtistsPictureSize);

Scene Room() {
  Scene scene;
  AddObject(scene, "Room",
            {Inverted(Box(vec3(-0.3f), vec3(0.3f), AddMaterial(scene, "Wall", vec3(0.4f))))});
  AddPointLight(scene, "Lamp", {0, 0.2, 0.25}, 20);
  AddCamera(scene, kCamera.name, kCamera.position_m, {0, 0, -1}, 0.8f);
  return scene;
}

const RemoraSceneLight* LightNamed(const RemoraScene& scene, std::string_view name) {
  const auto lights = preview::LightsOf(scene);
  const auto found = std::ranges::find(lights, name, &RemoraSceneLight::name);
  return found != lights.end() ? &*found : nullptr;
}

void ExpectSameLight(const RemoraSceneLight* light, const RemoraLightValues& wanted) {
  ASSERT_NE(light, nullptr);
  const RemoraLightValues& values = light->values;
  EXPECT_EQ(values.kind, wanted.kind);
  EXPECT_LT(distance(ToGlm(values.position_m), ToGlm(wanted.position_m)), 1e-9);
  EXPECT_LT(distance(ToGlm(values.direction), ToGlm(wanted.direction)), 1e-6);
  EXPECT_LT(
      distance(ToGlm(values.color) * values.intensity / wanted.intensity, ToGlm(wanted.color)),
      1e-6);
  EXPECT_EQ(values.inner_cone_rad, wanted.inner_cone_rad);
  EXPECT_EQ(values.outer_cone_rad, wanted.outer_cone_rad);
}

class ArtistTest : public testing::Test {
 protected:
  void SetUp() override {
    desktop_ = Desktop::Start();
    if (!desktop_) GTEST_SKIP() << "needs Xvfb and xdotool";
    ASSERT_NO_FATAL_FAILURE(Serve(WriteGlb(Room(), folder_ / "room.glb")));
    window_ = std::make_unique<ViewWindow>(*desktop_, server_->address(), folder_,
                                           kArtistsPictureSize, 0);
    ASSERT_TRUE(window_->Place()) << window_->process().err();
    ASSERT_TRUE(WaitUntil([&] { return window_->IsLit(); })) << window_->process().err();
  }

  void Serve(const std::string& path) {
    auto started = ServerProcess::Start({path, "--sky", "0,0,0", "--cell-size", "0.25"});
    ASSERT_EQ(started.status(), absl::OkStatus());
    server_ = *std::move(started);
    Result<Client> client = Client::Open({.address = server_->address().c_str()});
    ASSERT_TRUE(client.ok()) << client.status().message();
    client_ = *std::move(client);
  }

  // Keeps `scene_` up to date while it waits.
  [[nodiscard]] bool Await(const std::function<bool()>& condition) {
    return WaitUntil([&] {
      const auto scene = client_->WaitForScene(kHangTimeoutS);
      if (scene.ok()) scene_ = *scene;
      return scene_ && condition();
    });
  }

  [[nodiscard]] const RemoraLightValues& spot() const {
    return LightNamed(*scene_, "New spot 1")->values;
  }
  [[nodiscard]] dvec3 place_m() const { return ToGlm(spot().position_m); }
  [[nodiscard]] static ivec2 PixelOf(dvec3 point_m) { return round(*kView.Project(point_m)); }

  // Of a patch of the wall that the spot is aimed at, and no line of its gizmo crosses.
  [[nodiscard]] vec3 Patch() const { return window_->ColorAt(kTarget + ivec2(-30, 14), {8, 8}); }
  [[nodiscard]] bool IsWarm() const { return Patch().r > Patch().b + 30; }
  [[nodiscard]] bool IsWhite() const { return Patch().r > 130 && Patch().r < Patch().b + 8; }

  // The window has the scene that shows a lamp there once it draws the lamp's arrows.
  [[nodiscard]] bool AwaitGizmoAt(dvec3 point_m) const {
    return WaitUntil([&] {
      const vec3 arrow = window_->ColorAt(PixelOf(point_m) - ivec2(1, 70), {2, 2});
      return arrow.g > 1.3f * arrow.r && arrow.g > 2 * arrow.b;
    });
  }

  void AddALampAndMoveIt() {
    window_->Click(window_->InSidebar(kLightsTab));
    window_->Click(window_->InSidebar(kAddSpotButton));
    ASSERT_TRUE(Await([&] { return scene_->light_count == 2; }));
    const dvec3 from_m = place_m();
    ASSERT_TRUE(AwaitGizmoAt(from_m));
    // The pointer strays from the arrow, and the lamp does not.
    const ivec2 arrow = PixelOf(from_m) + ivec2(60, 0);
    window_->Drag(arrow, arrow + ivec2(50, 20));
    const dvec3 to_m = from_m + dvec3(50 * kView.PixelAt(from_m), 0, 0);
    ASSERT_TRUE(Await([&] { return distance(place_m(), to_m) < 1e-5; }));
  }

  void AimIt() {
    const double beam_m = kBeamArrows * kArrowPixels * kView.PixelAt(place_m());
    const RemoraDouble3 before = spot().direction;
    window_->Drag(PixelOf(place_m() + ToGlm(before) * beam_m), kTarget);
    const dvec3 target_m = kView.OnPlane(kTarget, {0, 0, kWallZ}, {0, 0, 1}).value();
    const auto is_aimed = [&] {
      return distance(ToGlm(spot().direction), normalize(target_m - place_m())) < 0.02;
    };
    ASSERT_TRUE(Await([&] { return is_aimed() && IsWhite(); }));
    // The whole drag is one step.
    window_->Click(window_->InSidebar(kUndoButton));
    ASSERT_TRUE(Await([&] { return ToGlm(spot().direction) == ToGlm(before) && !IsWhite(); }));
    window_->Press("ctrl+y");
    ASSERT_TRUE(Await([&] { return is_aimed() && IsWhite(); }));
  }

  void WarmItAndCompare() {
    window_->Press("v");
    window_->Click(window_->InSidebar(kWarmTemperature));
    ASSERT_TRUE(Await([&] { return spot().color.x > 3 * spot().color.z; }));
    // The patch is left of the divider, until that is dragged past it.
    const ivec2 divider(kArtistsPictureSize.x / 2, 30);
    const ivec2 aside(20, divider.y);
    window_->Drag(divider, aside);
    ASSERT_TRUE(WaitUntil([&] { return IsWarm(); }));
    window_->Drag(aside, divider);
    ASSERT_TRUE(WaitUntil([&] { return IsWhite(); }));

    window_->Press("F12");
    preview::Bitmap saved;
    ASSERT_TRUE(WaitUntil([&] {
      for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
        if (file.path().extension() == ".png") saved = ReadPng(file.path());
      }
      return saved.size == kArtistsPictureSize;
    }));
    const ivec3 left = saved.at(divider.x - 10, kTarget.y);
    const ivec3 right = saved.at(divider.x + 10, kTarget.y);
    EXPECT_GT(right.r - right.b, left.r - left.b + 20);

    window_->Press("v");
    ASSERT_TRUE(WaitUntil([&] { return IsWarm(); }));
  }

  // Without its direct light the preview is dim, and the server's picture is as bright as ever.
  void AskForTheReference() {
    const float lit = Patch().r;
    window_->Click(window_->InSidebar(kViewTab));
    window_->Click(window_->InSidebar(kDirectBox));
    ASSERT_TRUE(WaitUntil([&] { return Patch().r < lit - 40; }));
    window_->Press("p");
    ASSERT_TRUE(WaitUntil([&] { return std::abs(Patch().r - lit) < 15; }));
    window_->Press("p");
    ASSERT_TRUE(WaitUntil([&] { return Patch().r < lit - 40; }));
    window_->Click(window_->InSidebar(kDirectBox));
  }

  void SoloItAndUndo() {
    const auto lamp_shines = [&] { return LightNamed(*scene_, "Lamp")->visible != 0; };
    window_->Press("i");
    ASSERT_TRUE(Await([&] { return !lamp_shines(); }));
    window_->Press("m");
    ASSERT_TRUE(WaitUntil([&] { return Patch().r < 12; }));
    window_->Press("ctrl+z");
    window_->Press("ctrl+z");
    ASSERT_TRUE(Await([&] { return lamp_shines() && spot().muted == 0; }));
  }

  void SaveTheCameraAndExport() {
    window_->Click(window_->InSidebar(kCameraName));
    window_->At(window_->InSidebar(kCameraName), {"type", "Hero ##1"});
    window_->Press("Return");
    ASSERT_TRUE(Await([&] { return scene_->camera_count == 2; }));
    EXPECT_STREQ(scene_->cameras[1].name, "Hero ##1");
    window_->Press("ctrl+e");
    window_->Press("Return");
    ASSERT_TRUE(WaitUntil([&] { return std::filesystem::exists(folder_ / "lights.gltf"); }));
  }

  void CloseDuringASolo() {
    window_->Press("i");
    ASSERT_TRUE(Await([&] { return LightNamed(*scene_, "Lamp")->visible == 0; }));
    window_->Press("ctrl+q");
    const Outcome outcome = window_->process().Wait();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("Validation")));
    ASSERT_TRUE(Await([&] { return LightNamed(*scene_, "Lamp")->visible != 0; }));
  }

  void OpenTheExportAgain() {
    const RemoraLightValues wanted = spot();
    const std::string path = folder_ / "lights.gltf";
    const Outcome again = RunProgram({"remora", "export", server_->address(), "--out", path});
    EXPECT_THAT(again.err, testing::HasSubstr("--replace"));
    RunProgram({"remora", "export", server_->address(), "--out", folder_ / "again.gltf"});
    EXPECT_EQ(ReadFile(folder_ / "again.gltf"), ReadFile(path));

    const Outcome added =
        RunProgram({"remora", "edit", server_->address(), "--reset", "--add-model", path});
    ASSERT_EQ(added.status, 0) << added.err;
    ASSERT_TRUE(Await([&] { return scene_->light_count == 3; }));
    ExpectSameLight(LightNamed(*scene_, "New spot 1"), wanted);

    ASSERT_NO_FATAL_FAILURE(Serve(path));
    ASSERT_TRUE(Await([&] { return scene_->light_count == 2; }));
    ExpectSameLight(LightNamed(*scene_, "New spot 1"), wanted);
  }

  TemporaryFolder folder_;
  std::unique_ptr<Desktop> desktop_;
  std::unique_ptr<ServerProcess> server_;
  std::optional<Client> client_;
  std::shared_ptr<const RemoraScene> scene_;
  std::unique_ptr<ViewWindow> window_;
};

// One story, as opening the window takes longer than any step of it.
TEST_F(ArtistTest, LightsARoomAndTakesTheLightsAway) {
  ASSERT_NO_FATAL_FAILURE(AddALampAndMoveIt());
  ASSERT_NO_FATAL_FAILURE(AimIt());
  ASSERT_NO_FATAL_FAILURE(WarmItAndCompare());
  ASSERT_NO_FATAL_FAILURE(AskForTheReference());
  ASSERT_NO_FATAL_FAILURE(SoloItAndUndo());
  ASSERT_NO_FATAL_FAILURE(SaveTheCameraAndExport());
  ASSERT_NO_FATAL_FAILURE(CloseDuringASolo());
  ASSERT_NO_FATAL_FAILURE(OpenTheExportAgain());
}

}  // namespace
}  // namespace remora::test
