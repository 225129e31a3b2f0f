#include "client/preview/window/view_panel.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/preview/window/editor.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

template <typename Enum>
void Choice(const char* label, Enum& value, std::span<const char* const> names) {
  const auto title = [&](size_t i) {
    const std::string name = names[i];
    return name == "agx" ? "AgX" : absl::ascii_toupper(name[0]) + name.substr(1);
  };
  Label(label);
  if (!ImGui::BeginCombo(absl::StrCat("##", label).c_str(),
                         title(static_cast<size_t>(value)).c_str())) {
    return;
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (ImGui::Selectable(title(i).c_str(), static_cast<size_t>(value) == i)) {
      value = static_cast<Enum>(i);
    }
  }
  ImGui::EndCombo();
}

void DrawPictureSettings(Workspace& workspace) {
  constexpr std::array kMeanings = {"",
                                    "The streamed light alone, as on white clay.",
                                    "Each cell of the cache in a colour of its own.",
                                    "The size of the cells that light each point.",
                                    "Red where no light has arrived.",
                                    "How far each cell is from its final value.",
                                    "Direct and streamed light together."};
  Appearance& appearance = workspace.shot.appearance;
  Choice("Show", appearance.view, kViewNames);
  Tip("Keys 1 to 7");
  if (appearance.view != ViewMode::kLit) Hint(kMeanings[static_cast<size_t>(appearance.view)]);
  if (appearance.view == ViewMode::kLux) {
    ivec2& decades = appearance.lux_decades;
    Label("Scale");
    const std::string low = absl::StrCat(DecadeLabel(decades.x), " lx");
    const std::string high = absl::StrCat(DecadeLabel(decades.y), " lx");
    if (ImGui::DragIntRange2("##decades", &decades.x, &decades.y, 0.03f, -3, 7, low.c_str(),
                             high.c_str(),
                             ImGuiSliderFlags_AlwaysClamp | ImGuiSliderFlags_NoInput)) {
      decades.y = std::max(decades.y, decades.x + 1);
      workspace.auto_lux_scale = false;
    }
    ImGui::Checkbox("Fit the scale to the picture", &workspace.auto_lux_scale);
  }
  ImGui::Checkbox("Streamed", &appearance.indirect);
  Tip("The light that the server streams (G)");
  ImGui::SameLine();
  ImGui::Checkbox("Direct", &appearance.direct);
  ImGui::SameLine();
  ImGui::Checkbox("Matte", &appearance.matte);
  Tip("Draws every surface like chalk, with no reflections");
}

void DrawExposure(Workspace& workspace) {
  Appearance& appearance = workspace.shot.appearance;
  Heading("Exposure");
  Label("EV100");
  if (ImGui::SliderFloat("##ev", &appearance.ev100, -10, 24, "%.1f",
                         ImGuiSliderFlags_AlwaysClamp)) {
    workspace.auto_exposure = false;
  }
  ImGui::Checkbox("Auto", &workspace.auto_exposure);
  Tip("L. Switch it off to judge a change of brightness");
  ImGui::SameLine(kLabelWidthEm * Em());
  ImGui::SetNextItemWidth(ImGui::GetContentRegionAvail().x);
  ImGui::BeginDisabled(!workspace.auto_exposure);
  ImGui::SliderFloat("##stops", &workspace.brighten_stops, -4, 4, "%+.1f stops",
                     ImGuiSliderFlags_AlwaysClamp);
  ImGui::EndDisabled();
  Choice("Tone map", appearance.tone_map, kToneMapNames);
}

void DrawCameraList(const RenderScene& scene, Camera& camera) {
  Heading("Camera");
  Label("Go to");
  if (ImGui::BeginCombo("##camera", camera.name.c_str())) {
    for (const Camera& other : scene.cameras) {
      ImGui::PushID(&other);
      if (ListRow(other.name, other == camera)) camera = other;
      ImGui::PopID();
    }
    ImGui::EndCombo();
  }
  Tip("C for the next");
}

void DrawCameraSettings(Workspace& workspace) {
  Camera& camera = workspace.shot.camera;
  Label("Lens");
  if (auto fov = static_cast<float>(camera.vertical_fov_rad);
      ImGui::SliderAngle("##fov", &fov, 10, 120, "%.0f° high", ImGuiSliderFlags_AlwaysClamp)) {
    camera.vertical_fov_rad = fov;
  }
  Label("Speed");
  ImGui::SliderFloat("##speed", &workspace.speed_m_s, kMinSpeedMPerS, kMaxSpeedMPerS, "%.1f m/s",
                     ImGuiSliderFlags_Logarithmic | ImGuiSliderFlags_AlwaysClamp);
  Label("Resolution");
  if (int quarters = static_cast<int>(workspace.picture_scale * 4);
      ImGui::SliderInt("##scale", &quarters, 1, 4, absl::StrCat(quarters * 25, "%%").c_str(),
                       ImGuiSliderFlags_NoInput)) {
    workspace.picture_scale = static_cast<float>(quarters) / 4;
  }
}

std::string UnusedCameraName(std::span<const Camera> cameras) {
  for (int number = 1;; ++number) {
    std::string name = absl::StrCat("View ", number);
    if (std::ranges::find(cameras, name, &Camera::name) == cameras.end()) return name;
  }
}

bool IsSaved(const RemoraScene& description, const std::string& name) {
  return std::ranges::any_of(
      std::span(description.cameras, description.camera_count),
      [&](const RemoraSceneCamera& camera) { return camera.saved != 0 && camera.name == name; });
}

}  // namespace

void ViewPanel::DrawSavedCameras(const ViewerState& now, Camera& camera) {
  const RemoraScene& description = *now.scene->description;
  ImGui::BeginDisabled(!now.can_edit());
  Label("Save as");
  const std::string unused = UnusedCameraName(now.scene->cameras);
  const bool entered = TextField("##camera name", unused.c_str(), camera_name_);
  ImGui::SetCursorPosX(kLabelWidthEm * Em());
  if (RowButton(IsSaved(description, camera_name_) ? "Replace" : "Save", 0, 2) || entered) {
    camera.name = camera_name_.empty() ? unused : std::exchange(camera_name_, "");
    const RemoraSceneCamera saved = SceneCameraOf(camera);
    now.editor->Submit({.kind = kRemoraSaveCamera, .camera = &saved}, "Save " + camera.name);
  }
  Tip("Saves this view as a camera, for everyone");
  if (RowButton("Remove", 1, 2, IsSaved(description, camera.name))) {
    now.editor->Submit({.kind = kRemoraRemoveCamera, .name = camera.name.c_str()},
                       "Remove " + camera.name);
  }
  Tip("Removes the saved camera that you last went to");
  ImGui::EndDisabled();
}

void ViewPanel::Draw(const ViewerState& now, Workspace& workspace) {
  DrawPictureSettings(workspace);
  DrawExposure(workspace);
  DrawCameraList(*now.scene, workspace.shot.camera);
  DrawSavedCameras(now, workspace.shot.camera);
  DrawCameraSettings(workspace);

  Heading("Test ball");
  if (bool shown = workspace.prop_home.has_value(); ImGui::Checkbox("Show##prop", &shown)) {
    ShowProp(shown, now, workspace);
  }
  Tip("B. The server doesn't know it, so it is lit as a character would be");
  ImGui::SameLine(kLabelWidthEm * Em());
  ImGui::Checkbox("Moving", &workspace.prop_moves);

  ImGui::Spacing();
  Hint(
      "Drag to orbit, right-drag to look, Shift+drag to pan. W A S D Q E fly, and the wheel "
      "approaches. Click a surface for its lux, Ctrl+click for more. H hides this panel.");
}

}  // namespace remora::preview
