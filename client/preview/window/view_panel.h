// The panel for how the picture is shown, and for the cameras.
#pragma once

#include <string>

#include "client/preview/window/workspace.h"

namespace remora::preview {

class ViewPanel {
 public:
  // It needs a scene.
  void Draw(const ViewerState& now, Workspace& workspace);

 private:
  void DrawSavedCameras(const ViewerState& now, Camera& camera);

  std::string camera_name_;
};

}  // namespace remora::preview
