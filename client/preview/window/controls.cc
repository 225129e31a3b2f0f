#include "client/preview/window/controls.h"

#include <GLFW/glfw3.h>

#include <algorithm>
#include <cmath>

#include "client/preview/window/editor.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

// The turn for a drag. More makes aiming hard, and less takes several drags to turn round.
constexpr double kRadiansPerPictureHeight = 2.5;

// The factors on the flying speed, for Shift and for a step of the wheel. Larger ones overshoot,
// and smaller ones go unnoticed.
constexpr float kShiftSpeedFactor = 4;
constexpr float kWheelSpeedFactor = 1.25f;
// The frame in which a key goes down flies for this long at most, since the time before was idle.
// Longer jumps at the start, and shorter makes a tap do nothing.
constexpr float kFirstFlightStepS = 0.016f;

// A step of the wheel leaves this share of the way to the surface. More is slow, and less jumps.
constexpr double kWheelRemainingShare = 0.88;
// The way counts as this long at least. Longer jumps near a surface, and shorter never passes it.
constexpr double kMinWheelDistanceM = 0.3;
// The steps that count in one frame. More fling the camera after a stall, and fewer lose steps.
constexpr double kMaxWheelSteps = 8;

// The surface under the pointer or, for the sky, a point at the distance of the picture's middle.
absl::StatusOr<SurfacePoint> UnderPointer(const ViewerState& now, const Camera& camera) {
  SurfacePoint point;
  REMORA_GET(point, now.SurfaceAt(FromImGui(ImGui::GetIO().MousePos)));
  if (point.object == kSkyObject)
    point.position_m = camera.position_m + camera.forward * now.focus_m;
  return point;
}

void NextCamera(const RenderScene& scene, Camera& camera) {
  const auto present = std::ranges::find(scene.cameras, camera.name, &Camera::name);
  const auto next = static_cast<size_t>(present - scene.cameras.begin()) + 1;
  camera = scene.cameras[next < scene.cameras.size() ? next : 0];
}

void UseShortcuts(const Keys& keys, const ViewerState& now, Workspace& workspace) {
  const ImGuiIO& io = ImGui::GetIO();
  Appearance& appearance = workspace.shot.appearance;
  if (io.KeyCtrl) {
    if (!now.can_edit()) return;
    if (keys.pressed[GLFW_KEY_Z] && !io.KeyShift) now.editor->Undo();
    if (keys.pressed[GLFW_KEY_Y] || (keys.pressed[GLFW_KEY_Z] && io.KeyShift)) now.editor->Redo();
    return;
  }
  for (size_t i = 0; i < kViewNames.size(); ++i) {
    if (keys.pressed[GLFW_KEY_1 + i]) appearance.view = static_cast<ViewMode>(i);
  }
  if (keys.pressed[GLFW_KEY_G]) appearance.indirect = !appearance.indirect;
  if (keys.pressed[GLFW_KEY_L]) workspace.auto_exposure = !workspace.auto_exposure;
  if (keys.pressed[GLFW_KEY_H]) workspace.show_sidebar = !workspace.show_sidebar;
  if (keys.pressed[GLFW_KEY_B]) ShowProp(!workspace.prop_home, now, workspace);
  if (keys.pressed[GLFW_KEY_C]) NextCamera(*now.scene, workspace.shot.camera);
  if (keys.pressed[GLFW_KEY_T]) workspace.tool = Tool::kMove;
  if (keys.pressed[GLFW_KEY_R]) workspace.tool = Tool::kTurn;
  if (keys.pressed[GLFW_KEY_M]) workspace.toggle_muting = Muting::kMute;
  if (keys.pressed[GLFW_KEY_I]) workspace.toggle_muting = Muting::kSolo;
  if (keys.pressed[GLFW_KEY_V]) workspace.toggle_compare = Compare::kBefore;
  if (keys.pressed[GLFW_KEY_P]) workspace.toggle_compare = Compare::kReference;
  if (keys.pressed[GLFW_KEY_ESCAPE]) workspace.shot.meters.clear();
  if (keys.pressed[GLFW_KEY_F12]) {
    workspace.screenshot = io.KeyShift ? ImageFormat::kExr : ImageFormat::kPng;
  }
}

}  // namespace

absl::Status Controls::Update(const Keys& keys, const ViewerState& now, Workspace& workspace) {
  velocity_m_s_ = vec3(0);
  if (!ImGui::GetIO().WantCaptureKeyboard) {
    UseShortcuts(keys, now, workspace);
    if (!ImGui::GetIO().KeyCtrl) FlyByKeys(keys, workspace);
  }
  return UseMouse(now, workspace);
}

void Controls::FlyByKeys(const Keys& keys, Workspace& workspace) {
  const auto axis = [&](int positive, int negative) {
    return static_cast<int>(keys.down[positive]) - static_cast<int>(keys.down[negative]);
  };
  const dvec3 heading(axis(GLFW_KEY_D, GLFW_KEY_A) + axis(GLFW_KEY_RIGHT, GLFW_KEY_LEFT),
                      axis(GLFW_KEY_E, GLFW_KEY_Q),
                      axis(GLFW_KEY_W, GLFW_KEY_S) + axis(GLFW_KEY_UP, GLFW_KEY_DOWN));
  if (heading == dvec3(0)) return;
  const ImGuiIO& io = ImGui::GetIO();
  const double elapsed_s =
      keys.pressed.any() ? std::min(io.DeltaTime, kFirstFlightStepS) : io.DeltaTime;
  Camera& camera = workspace.shot.camera;
  const dvec3 from_m = camera.position_m;
  Fly(camera, normalize(heading) *
                  (workspace.speed_m_s * (io.KeyShift ? kShiftSpeedFactor : 1) * elapsed_s));
  velocity_m_s_ = (camera.position_m - from_m) / elapsed_s;
}

absl::Status Controls::UseMouse(const ViewerState& now, Workspace& workspace) {
  const ImGuiIO& io = ImGui::GetIO();
  Camera& camera = workspace.shot.camera;
  if (button_ >= 0) {
    dragged_ = dragged_ || ImGui::IsMouseDragging(button_, kDragThresholdPixels);
    if (dragged_) Drag(now, camera);
    if (io.MouseWheel != 0) {
      workspace.speed_m_s =
          std::clamp(workspace.speed_m_s * std::pow(kWheelSpeedFactor, io.MouseWheel),
                     kMinSpeedMPerS, kMaxSpeedMPerS);
    }
    if (io.MouseDown[button_]) return absl::OkStatus();
    if (button_ == ImGuiMouseButton_Left && !dragged_) Click(now, workspace);
    button_ = -1;
  }
  if (io.WantCaptureMouse || !ImGui::IsMousePosValid()) return absl::OkStatus();
  for (int button = 0; button <= ImGuiMouseButton_Middle; ++button) {
    if (!ImGui::IsMouseClicked(button)) continue;
    if (button == ImGuiMouseButton_Left && workspace.pointer_taken) continue;
    button_ = button;
    dragged_ = false;
    REMORA_GET(grabbed_, UnderPointer(now, camera));
  }
  if (io.MouseWheel != 0) {
    SurfacePoint target;
    REMORA_GET(target, UnderPointer(now, camera));
    const double steps = std::clamp<double>(io.MouseWheel, -kMaxWheelSteps, kMaxWheelSteps);
    const dvec3 way_m = target.position_m - camera.position_m;
    camera.position_m += normalize(way_m) * std::max(length(way_m), kMinWheelDistanceM) *
                         (1 - std::pow(kWheelRemainingShare, steps));
  }
  return absl::OkStatus();
}

void Controls::Drag(const ViewerState& now, Camera& camera) const {
  const ImGuiIO& io = ImGui::GetIO();
  const glm::dvec2 drag = FromImGui(io.MouseDelta) / now.picture_size.y;
  if (drag == glm::dvec2(0)) return;
  if (button_ == ImGuiMouseButton_Right) {
    Look(camera, drag * kRadiansPerPictureHeight * std::min(camera.vertical_fov_rad, 1.0));
  } else if (button_ == ImGuiMouseButton_Middle || io.KeyShift) {
    Pan(camera, dot(grabbed_.position_m - camera.position_m, camera.forward), drag);
  } else {
    Orbit(camera, grabbed_.position_m, drag * kRadiansPerPictureHeight);
  }
}

void Controls::Click(const ViewerState& now, Workspace& workspace) const {
  std::vector<SurfacePoint>& meters = workspace.shot.meters;
  if (!ImGui::GetIO().KeyCtrl) meters.clear();
  const size_t index = grabbed_.object - kFirstInstance;
  if (grabbed_.object < kFirstInstance || index >= now.scene->instances.size()) return;
  if (meters.size() == kMaxMeters) meters.erase(meters.begin());
  // In the Nodes panel a meter would cover the gizmo.
  if (!workspace.Shows(Tab::kNodes) || ImGui::GetIO().KeyCtrl) meters.push_back(grabbed_);
  const Instance& instance = now.scene->instances[index];
  workspace.node = instance.node;
  workspace.material = now.scene->description->materials[instance.material].id;
}

}  // namespace remora::preview
