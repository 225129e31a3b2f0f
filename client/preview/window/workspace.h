// What the parts of the preview window share.
#pragma once

#include <optional>
#include <string>

#include "client/preview/image_file.h"
#include "client/preview/renderer.h"

namespace remora::preview {

class Editor;

// The range of the flying speed. Faster crosses any scene in a few frames, and slower seems stuck.
inline constexpr float kMinSpeedMPerS = 0.1f;
inline constexpr float kMaxSpeedMPerS = 100;

// The prop appears this share of the way to the surface in the middle of the picture, and no
// further than this. Larger values swing it through that surface, and smaller ones through the
// camera.
inline constexpr double kPropShareOfFocus = 0.55;
inline constexpr double kPropMaxDistanceM = 4;
// Its distance in its own radii. More make it too small to judge, and fewer hide the scene.
inline constexpr double kPropDistanceRadii = 11;

enum class Tab : uint8_t { kView, kLights, kSky, kNodes, kStream };
enum class Tool : uint8_t { kMove, kTurn };
enum class Compare : uint8_t { kNothing, kBefore, kReference };
enum class Muting : uint8_t { kMute, kSolo };

// What the artist has set, and asks for.
struct Workspace {
  Shot shot;
  bool auto_exposure = true;
  float brighten_stops = 0;  // Beyond the automatic exposure.
  bool auto_lux_scale = true;
  float speed_m_s = 2;
  float picture_scale = 1;  // Picture pixels a window pixel.

  std::optional<Prop> prop_home;  // What the moving object circles, while it is shown.
  bool prop_moves = true;

  bool show_sidebar = true;
  Tab tab = Tab::kView;
  // The selection, by id. Zero is none.
  uint32_t light = 0;
  uint32_t node = 0;
  uint32_t material = 0;
  uint64_t gesture = 0;  // Counts presses of the mouse. What one drag edits is undone as one.
  Tool tool = Tool::kMove;
  bool pointer_taken = false;  // In this frame, by a gizmo or the divider.
  Compare compare = Compare::kNothing;

  // Requests, which the viewer clears as it meets them.
  std::optional<ImageFormat> screenshot;
  std::optional<Compare> toggle_compare;
  std::optional<Muting> toggle_muting;  // Of the selected light.

  // A line that shows for a few seconds.
  std::string notice;
  bool notice_is_error = false;
  double notice_age_s = 0;

  void Notify(const absl::Status& status, std::string success = {}) {
    if (status.ok() && success.empty()) return;
    notice = status.ok() ? std::move(success) : std::string(status.message());
    notice_is_error = !status.ok();
    notice_age_s = 0;
  }
  void NotifySaved(const std::filesystem::path& path) {
    std::error_code error;
    Notify(absl::OkStatus(), "Saved " + absolute(path, error).lexically_normal().string());
  }

  [[nodiscard]] bool Shows(Tab panel) const { return show_sidebar && tab == panel; }
};

// What the panels read in this frame, and cannot change.
struct ViewerState {
  std::string source;
  RemoraClientState stream;
  absl::Status stream_error;  // Why the source is not delivering.
  Editor* editor = nullptr;   // Null for a baked file.
  const Renderer* renderer = nullptr;
  const RenderScene* scene = nullptr;  // Null until the first has loaded.
  bool edits_arrived = true;           // The scene has all that this window has sent.
  float progress = 1;
  absl::Status scene_error;
  vec2 picture_size{0};  // In the window's pixels, from its top left.
  double focus_m = 3;    // How far away the middle of the picture is.

  [[nodiscard]] bool can_edit() const {
    return editor != nullptr && scene != nullptr && stream.connected != 0;
  }
  // What the last picture shows at one of the window's pixels.
  [[nodiscard]] absl::StatusOr<SurfacePoint> SurfaceAt(vec2 pixel) const {
    return renderer->Pick(clamp(pixel / picture_size, -1.0f, 2.0f) * vec2(renderer->size()));
  }
  [[nodiscard]] float cell_size_m() const {
    return stream.cell_size_m > 0 ? stream.cell_size_m : Lattice{}.cell_size_m;
  }
};

// Shows the moving object in the air ahead of the camera, or hides it.
inline void ShowProp(bool show, const ViewerState& now, Workspace& workspace) {
  const Camera& camera = workspace.shot.camera;
  const double distance_m = std::min(now.focus_m * kPropShareOfFocus, kPropMaxDistanceM);
  workspace.prop_home.reset();
  if (!show) return;
  workspace.prop_home = {camera.position_m + camera.forward * distance_m,
                         distance_m / kPropDistanceRadii};
}

}  // namespace remora::preview
