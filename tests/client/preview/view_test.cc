// `remora view`: two real windows under Xvfb, driven by real input events and judged by their
// pixels.
#include <gmock/gmock.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/scene/shapes.h"
#include "tests/client/preview/pictures.h"
#include "tests/support/server_process.h"
#include "tests/support/write_glb.h"

namespace remora::test {
namespace {

// The windows' layout, in pixels from their top left.
constexpr ivec2 kWindowSize(490, 300);
constexpr ivec2 kPictureSize(160, 300);
constexpr ivec2 kStatusDot(179, 17);
constexpr ivec2 kLightsTab(285, 77);
constexpr ivec2 kIntensityAtZero(265, 274);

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

class Desktop {
 public:
  Desktop(const std::string& xvfb, std::string xdotool)
      : xdotool_(std::move(xdotool)),
        server_({xvfb, "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0",
                 "1000x320x24", "-fbdir", folder_.path()}) {
    EXPECT_TRUE(WaitUntil([&] { return server_.out().ends_with('\n'); })) << server_.err();
    display_ = absl::StrCat("DISPLAY=:", absl::StripAsciiWhitespace(server_.out()));
  }
  Desktop(const Desktop&) = delete;
  Desktop& operator=(const Desktop&) = delete;
  ~Desktop() { server_.Stop(); }  // So that it removes its socket.

  [[nodiscard]] const std::string& display() const { return display_; }

  std::string Do(Arguments command) const {  // NOLINT(*-nodiscard)
    command.insert(command.begin(), xdotool_);
    return RunProgram(command, {display_}).out;
  }

  [[nodiscard]] preview::Bitmap Read(ivec2 corner, ivec2 size) const {
    return ReadScreen(folder_ / "Xvfb_screen0", corner, size);
  }

 private:
  std::string xdotool_;
  TemporaryFolder folder_;
  Process server_;
  std::string display_;
};

class ViewWindow {
 public:
  ViewWindow(const Desktop& desktop, const std::string& address, const TemporaryFolder& folder,
             int x)
      : desktop_(desktop),
        corner_(x, 10),
        process_(
            {"remora", "view", address, "--size", absl::StrCat(kWindowSize.x, "x", kWindowSize.y),
             "--ev", "8", "--screenshots", folder.path(), "--save-edits", folder / "edits.json"},
            {desktop.display(), "REMORA_VALIDATE=1"}) {}

  // False if the program ended instead.
  [[nodiscard]] bool Place() {
    const auto found = [&] {
      id_ = std::string(absl::StripAsciiWhitespace(
          desktop_.Do({"search", "--all", "--onlyvisible", "--pid", absl::StrCat(process_.id()),
                       "--name", "Remora"})));
      return !id_.empty() || !process_.Running();
    };
    if (!WaitUntil(found) || id_.empty()) return false;
    desktop_.Do({"windowmove", "--sync", id_, absl::StrCat(corner_.x), absl::StrCat(corner_.y)});
    return true;
  }

  // Takes the keyboard, points at a pixel, and runs more of xdotool's commands.
  void At(ivec2 pixel, Arguments then) const {
    pixel += corner_;
    then.insert(then.begin(), {"windowfocus", "--sync", id_, "mousemove", absl::StrCat(pixel.x),
                               absl::StrCat(pixel.y)});
    desktop_.Do(then);
  }
  void Press(const std::string& keys) const { At(kPictureSize / 2, {"key", keys}); }

  [[nodiscard]] preview::Bitmap Picture() const { return desktop_.Read(corner_, kPictureSize); }
  // Of the lower half, where no notice shows.
  [[nodiscard]] vec3 Color() const {
    const ivec2 half(0, kPictureSize.y / 2);
    return MeanColor(desktop_.Read(corner_ + half, kPictureSize - half));
  }
  [[nodiscard]] bool IsLit() const { return Color().r > 60; }
  [[nodiscard]] bool IsDark() const { return Color().r < 12; }
  [[nodiscard]] bool IsOffline() const {
    const vec3 dot = MeanColor(desktop_.Read(corner_ + kStatusDot, {1, 1}));
    return dot.r > 1.8f * dot.g;
  }
  Process& process() { return process_; }

 private:
  const Desktop& desktop_;
  ivec2 corner_;
  std::string id_;
  Process process_;
};

class ViewTest : public testing::Test {
 protected:
  void SetUp() override {
    const auto xvfb = FindTool("Xvfb");
    const auto xdotool = FindTool("xdotool");
    if (!xvfb || !xdotool) GTEST_SKIP() << "needs Xvfb and xdotool";
    desktop_ = std::make_unique<Desktop>(*xvfb, *xdotool);
    ASSERT_NO_FATAL_FAILURE(Serve({}));
    first_ = std::make_unique<ViewWindow>(*desktop_, server_->address(), folder_, 0);
    second_ = std::make_unique<ViewWindow>(*desktop_, server_->address(), folder_, 500);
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
    first_->At({10, 150}, {"mousedown", "3", "mousemove_relative", "200", "0", "mouseup", "3"});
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
    first_->At(kLightsTab, {"click", "1"});
    first_->At(kIntensityAtZero + ivec2(60, 0),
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
