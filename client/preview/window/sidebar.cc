#include "client/preview/window/sidebar.h"

#include <GLFW/glfw3.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "client/preview/window/editor.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

constexpr const char* kSaveDialog = "Save edits";

void DrawStatus(const ViewerState& now) {
  ImU32 color = kGoodColor;
  const char* state = now.editor == nullptr ? "Baked" : "Settled";
  if (now.editor != nullptr && !now.stream.connected) {
    color = kBadColor;
    state = "Offline";
  } else if (!now.stream.settled) {
    color = kBusyColor;
    state = now.editor == nullptr ? "Loading" : "Refining";
  }
  const vec2 corner = FromImGui(ImGui::GetCursorScreenPos());
  ImGui::GetWindowDrawList()->AddCircleFilled(ToImGui(corner + Em() / 2), Em() / 3, color);
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + 1.3f * Em());
  ImGui::TextUnformatted(state);
  ImGui::SameLine(kLabelWidthEm * Em());
  ImGui::TextDisabled("%s", now.source.c_str());
}

template <typename Enum>
void Choice(const char* label, Enum& value, std::span<const char* const> names) {
  const auto title = [&](size_t i) {
    return absl::ascii_toupper(names[i][0]) + std::string(names[i] + 1);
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
  ImGui::Checkbox("Streamed light", &appearance.indirect);
  Tip("G");
  ImGui::SameLine();
  ImGui::Checkbox("Direct light", &appearance.direct);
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

void DrawCameraSettings(const RenderScene& scene, Workspace& workspace) {
  Camera& camera = workspace.shot.camera;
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

void DrawViewPanel(const ViewerState& now, Workspace& workspace) {
  DrawPictureSettings(workspace);
  DrawExposure(workspace);
  DrawCameraSettings(*now.scene, workspace);

  Heading("Test ball");
  if (bool shown = workspace.prop_home.has_value(); ImGui::Checkbox("Show##prop", &shown)) {
    ShowProp(shown, now, workspace);
  }
  Tip("B. The server doesn't know it, so it is lit as a character would be");
  ImGui::SameLine(kLabelWidthEm * Em());
  ImGui::Checkbox("Moving", &workspace.prop_moves);

  Heading("Screenshot");
  if (RowButton("PNG", 0, 2)) workspace.screenshot = ImageFormat::kPng;
  if (RowButton("EXR", 1, 2)) workspace.screenshot = ImageFormat::kExr;
  ImGui::Spacing();
  Hint(
      "Drag to orbit, right-drag to look, Shift+drag to pan. W A S D Q E fly, and the wheel "
      "approaches. Click a surface for its lux, Ctrl+click for more. H hides this panel.");
}

}  // namespace

void Sidebar::Save(const ViewerState& now, Workspace& workspace) {
  const absl::Status saved =
      ToAbsl(SaveEdits(*now.scene->description, workspace.edits_path.c_str()));
  workspace.Notify(saved, absl::StrCat("Saved ", workspace.edits_path));
  if (saved.ok()) saved_path_ = workspace.edits_path;
}

void Sidebar::DrawSaveDialog(const ViewerState& now, Workspace& workspace) {
  ImGui::SetNextWindowPos(ToImGui(now.picture_size / 2.0f), ImGuiCond_Always, {0.5f, 0.5f});
  ImGui::SetNextWindowSize({26 * Em(), 0});
  if (!ImGui::BeginPopupModal(kSaveDialog, nullptr, ImGuiWindowFlags_NoResize)) return;
  Hint("The server and the baker load this file with --edits.");
  if (ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
  const bool entered = TextField("##path", "File name", workspace.edits_path);
  std::error_code error;
  const bool replaces =
      workspace.edits_path != saved_path_ && std::filesystem::exists(workspace.edits_path, error);
  // Enter alone never replaces a file that this window did not write.
  if (RowButton(replaces ? "Replace the file" : "Save", 0, 2) || (entered && !replaces)) {
    Save(now, workspace);
    ImGui::CloseCurrentPopup();
  }
  if (RowButton("Cancel", 1, 2)) ImGui::CloseCurrentPopup();
  ImGui::EndPopup();
}

void Sidebar::DrawHistory(const ViewerState& now) {
  const Editor::State history = now.can_edit() ? now.editor->state() : Editor::State{};
  if (RowButton("Undo", 0, 3, !history.undo.empty())) now.editor->Undo();
  Tip(absl::StrCat(history.undo, " (Ctrl+Z)"));
  if (RowButton("Redo", 1, 3, !history.redo.empty())) now.editor->Redo();
  Tip(absl::StrCat(history.redo, " (Ctrl+Y)"));
  ask_for_path_ = RowButton("Save edits…", 2, 3, now.scene != nullptr);
  Tip("Ctrl+S");
}

void Sidebar::DrawPanel(const ViewerState& now, const Plots& plots, Workspace& workspace) {
  constexpr std::array kTabs = {"View", "Lights", "Nodes", "Stream"};
  ImGui::Spacing();
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {2, ImGui::GetStyle().ItemSpacing.y});
  for (int i = 0; i < static_cast<int>(kTabs.size()); ++i) {
    const bool open = workspace.tab == static_cast<Tab>(i);
    ImGui::PushStyleColor(ImGuiCol_Button,
                          ImGui::GetColorU32(open ? ImGuiCol_TabActive : ImGuiCol_Tab));
    ImGui::PushStyleColor(ImGuiCol_ButtonHovered,
                          ImGui::GetColorU32(open ? ImGuiCol_TabActive : ImGuiCol_TabHovered));
    if (RowButton(kTabs[i], i, kTabs.size())) workspace.tab = static_cast<Tab>(i);
    ImGui::PopStyleColor(2);
  }
  ImGui::PopStyleVar();
  ImGui::Spacing();
  if (workspace.tab == Tab::kStream) plots.Draw(now);
  if (now.scene == nullptr) return;
  if (workspace.tab == Tab::kView) DrawViewPanel(now, workspace);
  if (workspace.tab == Tab::kLights) DrawLightsPanel(now, workspace, fields_);
  if (workspace.tab == Tab::kNodes) nodes_.Draw(now, workspace, fields_);
}

void Sidebar::Draw(const Keys& keys, const ViewerState& now, const Plots& plots,
                   Workspace& workspace) {
  const ImGuiIO& io = ImGui::GetIO();
  fields_.Begin(now, workspace);
  if (workspace.show_sidebar) {
    ImGui::SetNextWindowPos({now.picture_size.x, 0});
    ImGui::SetNextWindowSize({io.DisplaySize.x - now.picture_size.x, io.DisplaySize.y});
    ImGui::Begin("sidebar", nullptr,
                 ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoResize);
    DrawStatus(now);
    DrawHistory(now);
    DrawPanel(now, plots, workspace);
    ImGui::PushID("handles");
    if (workspace.tab == Tab::kLights) DrawLightHandles(now, workspace, fields_);
    ImGui::PopID();
    ImGui::End();
  }
  if (now.scene == nullptr) return;
  const bool shortcut = io.KeyCtrl && keys.pressed[GLFW_KEY_S];
  if (shortcut && !saved_path_.empty()) {
    workspace.edits_path = saved_path_;
    Save(now, workspace);
  } else if (std::exchange(ask_for_path_, false) || shortcut) {
    ImGui::OpenPopup(kSaveDialog);
  }
  DrawSaveDialog(now, workspace);
}

}  // namespace remora::preview
