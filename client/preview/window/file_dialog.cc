#include "client/preview/window/file_dialog.h"

#include <utility>

#include "client/preview/window/editor.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {

FileDialog::FileDialog(const char* title, const char* hint, std::string path, Writer writer)
    : title_(title), hint_(hint), writer_(std::move(writer)), path_(std::move(path)) {}

void FileDialog::WriteAgain() {
  if (written_path_.empty()) return Ask();
  path_ = written_path_;
  step_ = Step::kWrite;
}

bool FileDialog::Write(const ViewerState& now, Workspace& workspace) {
  const bool replace = std::exchange(step_, Step::kIdle) == Step::kReplace;
  error_ = now.can_edit() && now.editor->state().solo
               ? absl::FailedPreconditionError(
                     "Leave solo first, or the file has the other lights muted.")
               : writer_(*now.scene->description, path_, replace || path_ == written_path_);
  if (!error_.ok()) return false;
  written_path_ = path_;
  workspace.NotifySaved(path_);
  return true;
}

void FileDialog::Draw(const ViewerState& now, Workspace& workspace) {
  bool done = false;
  if (step_ == Step::kOpen) {
    step_ = Step::kIdle;
    error_ = absl::OkStatus();
    ImGui::OpenPopup(title_);
  } else if (step_ != Step::kIdle && now.edits_arrived) {
    done = Write(now, workspace);
    if (!done && !ImGui::IsPopupOpen(title_)) ImGui::OpenPopup(title_);
  }
  ImGui::SetNextWindowPos(ToImGui(FromImGui(ImGui::GetIO().DisplaySize) / 2.0f), ImGuiCond_Always,
                          {0.5f, 0.5f});
  ImGui::SetNextWindowSize({26 * Em(), 0});
  if (!ImGui::BeginPopupModal(title_, nullptr, ImGuiWindowFlags_NoResize)) return;
  Hint(hint_);
  if (ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
  const std::string last_path = path_;
  // Enter alone never replaces a file that this window did not write.
  if (TextField("##path", "File name", path_)) step_ = Step::kWrite;
  if (path_ != last_path) error_ = absl::OkStatus();
  if (!error_.ok()) {
    ImGui::PushTextWrapPos(0);
    ImGui::TextColored(ImColor(kBadColor), "%s", std::string(error_.message()).c_str());
    ImGui::PopTextWrapPos();
  }
  const bool exists = absl::IsAlreadyExists(error_);
  if (RowButton(exists ? "Replace the file" : "Save", 0, 2)) {
    step_ = exists ? Step::kReplace : Step::kWrite;
  }
  if (RowButton("Cancel", 1, 2) || ImGui::IsKeyPressed(ImGui::GetKeyIndex(ImGuiKey_Escape)) ||
      done) {
    step_ = Step::kIdle;
    ImGui::CloseCurrentPopup();
  }
  ImGui::EndPopup();
}

}  // namespace remora::preview
