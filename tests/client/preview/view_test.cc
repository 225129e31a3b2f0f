// `remora view`: two windows on one world, through edits, a new scene and a lost server.
#include <gmock/gmock.h>

#include "server/scene/shapes.h"
#include "tests/client/preview/desktop.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

constexpr ivec2 kPictureSize(160, 400);
constexpr ivec2 kIntensityAtZero(105, 327);  // In the sidebar.

// A small room with a lamp, and a red wall to the right.
Scene LampRoom(vec3 wall_color) {
  Scene scene;
  const int wall = AddMaterial(scene, "Wall", wall_color);
  const int red = AddMaterial(scene, "Red", {0.6f, 0.05f, 0.05f});
  AddObject(scene, "Room",
            {Inverted(Box(vec3(-0.3f), vec3(0.3f), wall)),
             Quad({0.29f, -0.3f, -0.3f}, {0, 0, 0.6f}, {0, 0.6f, 0}, red)});
  AddPointLight(scene, "Lamp", {0, 0.2, 0.2}, 20);
  AddCamera(scene, "Camera", {0, 0, 0.2}, {0, 0, -1}, 0.8f);
  return scene;
}

class ViewTest : public testing::Test {
 protected:
  void SetUp() override {
    desktop_ = Desktop::Start();
    if (!desktop_) GTEST_SKIP() << "needs Xvfb and xdotool";
    ASSERT_NO_FATAL_FAILURE(Serve({}));
    first_ = std::make_unique<ViewWindow>(*desktop_, server_->address(), folder_, kPictureSize, 0);
    second_ =
        std::make_unique<ViewWindow>(*desktop_, server_->address(), folder_, kPictureSize, 500);
    ASSERT_TRUE(first_->Place()) << first_->process().err();
    ASSERT_TRUE(second_->Place()) << second_->process().err();
  }

  void Serve(Arguments more) {
    more.insert(more.begin(), {WriteGlb(LampRoom(vec3(0.5f)), folder_ / "room.glb"), "--sky",
                               "0,0,0", "--cell-size", "0.25"});
    auto started = ServerProcess::Start(more);
    ASSERT_EQ(started.status(), absl::OkStatus());
    server_ = *std::move(started);
  }

  [[nodiscard]] bool BothBecome(bool (ViewWindow::*state)() const) const {
    return WaitUntil([&] { return (*first_.*state)() && (*second_.*state)(); });
  }

  void CompareWithoutTheStreamedLight() {
    // Direct light alone makes the wall grey. The red one tints what is streamed.
    const auto tint = [&] { return first_->Color().r - first_->Color().g; };
    ASSERT_TRUE(WaitUntil([&] { return tint() > 3; }));
    first_->Press("g");
    ASSERT_TRUE(WaitUntil([&] { return std::abs(tint()) < 0.5f; }));
    first_->Press("g");
    ASSERT_TRUE(WaitUntil([&] { return tint() > 3; }));
  }

  void Move() {
    first_->At({10, 200}, {"mousedown", "3", "mousemove_relative", "267", "0", "mouseup", "3"});
    ASSERT_TRUE(WaitUntil([&] { return first_->Color().r > 2 * first_->Color().g; }));
    EXPECT_LT(second_->Color().r, 1.5f * second_->Color().g);
    // Flying backwards, it leaves the room.
    first_->At(kPictureSize / 2, {"keydown", "s"});
    const bool left = WaitUntil([&] { return first_->IsDark(); });
    first_->At(kPictureSize / 2, {"keyup", "s", "key", "c"});
    ASSERT_TRUE(left);
    ASSERT_TRUE(
        WaitUntil([&] { return MeanDifference(first_->Picture(), second_->Picture()) < 3; }));
  }

  void ReadAMeterAndTakeAScreenshot() {
    first_->At({40, 200}, {"click", "1"});
    ASSERT_TRUE(WaitUntil([&] { return CountColor(first_->Picture(), ivec3(255)) > 10; }));
    first_->Press("Escape");
    first_->Press("F12");
    ASSERT_TRUE(WaitUntil([&] {
      for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
        if (ReadPng(file.path()).size == kPictureSize) return true;
      }
      return false;
    }));
  }

  void SwitchTheLampOffSaveAndUndo() {
    first_->Click(first_->InSidebar(kLightsTab));
    first_->At(first_->InSidebar(kIntensityAtZero) + ivec2(60, 0),
               {"mousedown", "1", "mousemove_relative", "--", "-30", "0", "mousemove_relative",
                "--", "-60", "0", "mouseup", "1"});
    ASSERT_TRUE(BothBecome(&ViewWindow::IsDark));
    first_->Press("ctrl+s");
    first_->Press("Return");
    ASSERT_TRUE(WaitUntil([&] { return std::filesystem::exists(folder_ / "edits.json"); }));
    // The whole drag is one step.
    first_->Press("ctrl+z");
    ASSERT_TRUE(BothBecome(&ViewWindow::IsLit));
  }

  void SwapTheScene() {
    const Outcome pushed =
        RunProgram({"remora", "push", server_->address(),
                    WriteGlb(LampRoom({0.5f, 0.1f, 0.9f}), folder_ / "blue.glb")});
    ASSERT_EQ(pushed.status, 0) << pushed.err;
    ASSERT_TRUE(WaitUntil([&] { return second_->Color().b > 1.5f * second_->Color().g; }));
  }

  void LoseTheServerAndGetItBackWithTheSavedEdits() {
    EXPECT_FALSE(first_->IsOffline());
    const std::string address = server_->address();
    server_->Stop();
    ASSERT_TRUE(BothBecome(&ViewWindow::IsOffline));
    EXPECT_TRUE(first_->IsLit());
    ASSERT_NO_FATAL_FAILURE(Serve({"--listen", address, "--edits", folder_ / "edits.json"}));
    ASSERT_TRUE(WaitUntil([&] { return !first_->IsOffline() && !second_->IsOffline(); }));
    ASSERT_TRUE(BothBecome(&ViewWindow::IsDark));
  }

  TemporaryFolder folder_;
  std::unique_ptr<Desktop> desktop_;
  std::unique_ptr<ServerProcess> server_;
  std::unique_ptr<ViewWindow> first_;
  std::unique_ptr<ViewWindow> second_;
};

// One story, as opening the windows takes longer than any step of it.
TEST_F(ViewTest, AnArtistWorksInOneWindowAndASecondFollows) {
  ASSERT_TRUE(BothBecome(&ViewWindow::IsLit)) << first_->process().err();
  ASSERT_NO_FATAL_FAILURE(CompareWithoutTheStreamedLight());
  ASSERT_NO_FATAL_FAILURE(Move());
  ASSERT_NO_FATAL_FAILURE(ReadAMeterAndTakeAScreenshot());
  ASSERT_NO_FATAL_FAILURE(SwitchTheLampOffSaveAndUndo());
  ASSERT_NO_FATAL_FAILURE(SwapTheScene());
  ASSERT_NO_FATAL_FAILURE(LoseTheServerAndGetItBackWithTheSavedEdits());
  for (ViewWindow* window : {first_.get(), second_.get()}) {
    window->Press("ctrl+q");
    const Outcome outcome = window->process().Wait(kHangTimeoutS);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("Validation")));
  }
}

}  // namespace
}  // namespace remora::test
