// The column of panels to the right of the picture.
#pragma once

#include "client/preview/window/file_dialog.h"
#include "client/preview/window/gui.h"
#include "client/preview/window/plots.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/view_panel.h"

namespace remora::preview {

inline constexpr float kSidebarWidth = 330;  // At a desktop scale of 1.

class Sidebar {
 public:
  // The names that the dialogs offer.
  Sidebar(std::string edits_path, std::string lights_path);

  void Draw(const Keys& keys, const ViewerState& now, const Plots& plots, Workspace& workspace);

 private:
  void DrawHistory(const ViewerState& now);
  void DrawPanel(const ViewerState& now, const Plots& plots, Workspace& workspace);

  Fields fields_;
  NodesPanel nodes_;
  ViewPanel view_;
  FileDialog save_;
  FileDialog export_;
};

}  // namespace remora::preview
