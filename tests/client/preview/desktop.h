// Real windows of `remora view` under Xvfb, driven by real input events and judged by their pixels.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tests/client/preview/pictures.h"
#include "tests/support/server_process.h"

namespace remora::test {

// The sidebar's layout, in pixels from its top left.
inline constexpr int kSidebarWidth = 330;
inline constexpr ivec2 kStatusDot(19, 17);
inline constexpr ivec2 kViewTab(40, 108);
inline constexpr ivec2 kLightsTab(102, 108);
inline constexpr ivec2 kNodesTab(226, 108);

class Desktop {
 public:
  // Null without the tools.
  static std::unique_ptr<Desktop> Start() {
    const auto xvfb = FindTool("Xvfb");
    const auto xdotool = FindTool("xdotool");
    return xvfb && xdotool ? std::make_unique<Desktop>(*xvfb, *xdotool) : nullptr;
  }

  Desktop(const std::string& xvfb, std::string xdotool)
      : xdotool_(std::move(xdotool)),
        server_({xvfb, "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0",
                 "1000x480x24", "-fbdir", folder_.path()}) {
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
             ivec2 picture_size, int x)
      : desktop_(desktop),
        corner_(x, 10),
        size_(picture_size),
        process_({"remora", "view", address, "--size",
                  absl::StrCat(size_.x + kSidebarWidth, "x", size_.y), "--ev", "8", "--screenshots",
                  folder.path(), "--save-edits", folder / "edits.json", "--export",
                  folder / "lights.gltf"},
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
  // From the sidebar's top left.
  [[nodiscard]] ivec2 InSidebar(ivec2 pixel) const { return pixel + ivec2(size_.x, 0); }
  void Click(ivec2 pixel) const { At(pixel, {"click", "1"}); }
  // In two steps, with a key between them so that the window takes them one by one.
  void Drag(ivec2 from, ivec2 to) const {
    At(from, {"mousedown", "1"});
    At((from + to) / 2, {"key", "Alt_L"});
    At(to, {"mouseup", "1"});
  }
  void Press(const std::string& keys) const { At(size_ / 2, {"key", keys}); }

  [[nodiscard]] preview::Bitmap Picture() const { return desktop_.Read(corner_, size_); }
  [[nodiscard]] vec3 ColorAt(ivec2 corner, ivec2 size) const {
    return MeanColor(desktop_.Read(corner_ + corner, size));
  }
  // Of the lower half, where no notice shows.
  [[nodiscard]] vec3 Color() const { return ColorAt({0, size_.y / 2}, {size_.x, size_.y / 2}); }
  [[nodiscard]] bool IsLit() const { return Color().r > 60; }
  [[nodiscard]] bool IsDark() const { return Color().r < 12; }
  [[nodiscard]] bool IsOffline() const {
    const vec3 dot = ColorAt(InSidebar(kStatusDot), {1, 1});
    return dot.r > 1.8f * dot.g;
  }
  Process& process() { return process_; }

 private:
  const Desktop& desktop_;
  ivec2 corner_;
  ivec2 size_;  // Of the picture.
  std::string id_;
  Process process_;
};

}  // namespace remora::test
