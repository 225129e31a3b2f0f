// The wipe: a held picture or the server's reference to the left of a divider, and the live picture
// to its right.
#pragma once

#include <optional>

#include "client/preview/window/workspace.h"
#include "remora/reference.h"

namespace remora::preview {

class Comparison {
 public:
  // Both must outlive it.
  Comparison(const Client& client, Renderer& renderer) : client_(client), renderer_(renderer) {}

  // Takes in what the server has traced. True if the renderer then holds another picture.
  absl::StatusOr<bool> Refine(double time_s);

  // These need a frame of the GUI.
  void DragDivider(const ViewerState& now, Workspace& workspace);
  // Does what the artist has asked for, and sets the shot's wipe. The renderer last drew `drawn`.
  absl::Status Update(const Shot& drawn, double time_s, Workspace& workspace);
  void Draw(const ViewerState& now, const Workspace& workspace) const;

 private:
  absl::Status Toggle(Compare asked, const Shot& drawn, Workspace& workspace);
  void FollowView(double time_s, Workspace& workspace);
  [[nodiscard]] bool Fits(const Shot& shot) const;

  const Client& client_;
  Renderer& renderer_;
  Shot shot_;  // What the left side is a picture of.
  float divider_ = 0.5f;
  bool hovered_ = false;
  bool dragging_ = false;

  std::optional<Reference> reference_;
  ivec2 size_{0};
  RemoraReferenceProgress progress_;  // Of the picture that the renderer holds.
  absl::Status trouble_;              // That the reference may get over.
  double next_step_s_ = 0;
};

}  // namespace remora::preview
