// What the mouse and the keyboard do outside the panels.
#pragma once

#include "client/preview/window/gui.h"
#include "client/preview/window/workspace.h"

namespace remora::preview {

class Controls {
 public:
  // Call it within a frame of the GUI, once there is a scene.
  absl::Status Update(const Keys& keys, const ViewerState& now, Workspace& workspace);

  // Zero unless the keys fly the camera.
  [[nodiscard]] vec3 velocity_m_s() const { return velocity_m_s_; }

 private:
  absl::Status UseMouse(const ViewerState& now, Workspace& workspace);
  void Drag(const ViewerState& now, Camera& camera) const;
  void Click(const ViewerState& now, Workspace& workspace) const;
  void FlyByKeys(const Keys& keys, Workspace& workspace);

  int button_ = -1;  // The one that went down on the picture.
  bool dragged_ = false;
  SurfacePoint grabbed_;  // What was under the pointer then.
  vec3 velocity_m_s_{0};
};

}  // namespace remora::preview
