// The column of panels to the right of the picture.
#pragma once

#include "client/preview/window/gui.h"
#include "client/preview/window/plots.h"
#include "client/preview/window/scene_panels.h"

namespace remora::preview {

inline constexpr float kSidebarWidth = 330;  // At a desktop scale of 1.

class Sidebar {
 public:
  void Draw(const Keys& keys, const ViewerState& now, const Plots& plots, Workspace& workspace);

 private:
  void DrawHistory(const ViewerState& now);
  void DrawSaveDialog(const ViewerState& now, Workspace& workspace);
  void Save(const ViewerState& now, Workspace& workspace);
  void DrawPanel(const ViewerState& now, const Plots& plots, Workspace& workspace);

  Fields fields_;
  NodesPanel nodes_;
  bool ask_for_path_ = false;
  std::string saved_path_;  // Where Ctrl+S writes without asking.
};

}  // namespace remora::preview
