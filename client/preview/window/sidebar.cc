#include "client/preview/window/sidebar.h"

#include <GLFW/glfw3.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "client/preview/light_export.h"
#include "client/preview/window/editor.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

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

void DrawComparisonButtons(const ViewerState& now, Workspace& workspace) {
  const bool away = workspace.compare == Compare::kBefore && !workspace.shot.appearance.wipe;
  if (RowToggle(away ? "Go back" : "Before", 0, 3, workspace.compare == Compare::kBefore,
                now.scene != nullptr)) {
    workspace.toggle_compare = Compare::kBefore;
  }
  Tip("Holds this picture, to wipe between it and what you change next (V)");
  if (RowToggle("Reference", 1, 3, workspace.compare == Compare::kReference,
                now.scene != nullptr && now.editor != nullptr)) {
    workspace.toggle_compare = Compare::kReference;
  }
  Tip("Has the server path-trace this view, to wipe between that and the preview (P)");
  if (RowButton("Screenshot", 2, 3, now.scene != nullptr)) {
    workspace.screenshot = ImGui::GetIO().KeyShift ? ImageFormat::kExr : ImageFormat::kPng;
  }
  Tip("Saves the picture as a PNG, or with Shift as an EXR (F12)");
}

absl::Status WriteEdits(const RemoraScene& scene, const std::string& path, bool replace) {
  if (std::error_code error; !replace && std::filesystem::exists(path, error)) {
    return absl::AlreadyExistsError(path + " exists");
  }
  return ToAbsl(SaveEdits(scene, path.c_str()));
}

}  // namespace

Sidebar::Sidebar(std::string edits_path, std::string lights_path)
    : save_("Save edits", "The server and the baker load this file with --edits.",
            std::move(edits_path), WriteEdits),
      export_("Export lights", "All the lights as they are now, as a .gltf or a .glb.",
              std::move(lights_path), ExportLights) {}

void Sidebar::DrawHistory(const ViewerState& now) {
  const Editor::State history = now.can_edit() ? now.editor->state() : Editor::State{};
  if (RowButton("Undo", 0, 4, !history.undo.empty())) now.editor->Undo();
  Tip(absl::StrCat(history.undo, " (Ctrl+Z)"));
  if (RowButton("Redo", 1, 4, !history.redo.empty())) now.editor->Redo();
  Tip(absl::StrCat(history.redo, " (Ctrl+Y)"));
  if (RowButton("Save…", 2, 4, now.scene != nullptr)) save_.Ask();
  Tip("Saves all the edits to a file (Ctrl+S)");
  if (RowButton("Export…", 3, 4, now.scene != nullptr)) export_.Ask();
  Tip("Exports the lights as glTF (Ctrl+E)");
}

void Sidebar::DrawPanel(const ViewerState& now, const Plots& plots, Workspace& workspace) {
  constexpr std::array kTabs = {"View", "Lights", "Sky", "Nodes", "Stream"};
  ImGui::Separator();
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {2, ImGui::GetStyle().ItemSpacing.y});
  for (int i = 0; i < static_cast<int>(kTabs.size()); ++i) {
    const auto tab = static_cast<Tab>(i);
    if (RowToggle(kTabs[i], i, kTabs.size(), workspace.tab == tab)) workspace.tab = tab;
  }
  ImGui::PopStyleVar();
  // Only the panel scrolls, and each has its own place.
  ImGui::PushStyleColor(ImGuiCol_ChildBg, 0);
  ImGui::BeginChild(kTabs[static_cast<size_t>(workspace.tab)]);
  ImGui::PopStyleColor();
  if (workspace.tab == Tab::kStream) plots.Draw(now);
  if (now.scene != nullptr) {
    if (workspace.tab == Tab::kView) view_.Draw(now, workspace);
    if (workspace.tab == Tab::kLights) DrawLightsPanel(now, workspace, fields_);
    if (workspace.tab == Tab::kSky) DrawSkyPanel(now, fields_);
    if (workspace.tab == Tab::kNodes) nodes_.Draw(now, workspace, fields_);
  }
  ImGui::EndChild();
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
    DrawComparisonButtons(now, workspace);
    DrawPanel(now, plots, workspace);
    ImGui::End();
  }
  if (now.scene == nullptr) return;
  if (io.KeyCtrl && !ImGui::IsPopupOpen("", ImGuiPopupFlags_AnyPopup)) {
    if (keys.pressed[GLFW_KEY_S]) save_.WriteAgain();
    if (keys.pressed[GLFW_KEY_E]) export_.Ask();
  }
  save_.Draw(now, workspace);
  export_.Draw(now, workspace);
}

}  // namespace remora::preview
