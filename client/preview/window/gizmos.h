// The gizmos in the picture. They belong to the lights while the Lights panel is open, and to the
// selected node while the Nodes panel is.
#pragma once

#include "client/preview/window/handles.h"
#include "client/preview/window/workspace.h"

namespace remora::preview {

class Gizmos {
 public:
  // Both need a scene, and a frame of the GUI. The first follows the mouse and sends the edits.
  absl::Status Update(const ViewerState& now, Workspace& workspace);
  void Draw(const ViewerState& now, const Workspace& workspace, const Camera& camera) const;

 private:
  // The selection's. It has a light or a node.
  struct Gizmo {
    const RemoraSceneLight* light = nullptr;
    const RemoraSceneNode* node = nullptr;
    dmat4 parent{1};  // Of the node.
    dvec3 pivot{0};   // In the node's space.
    Placement place;
    double size_m = 0;
    double beam_m = 0;  // From a lamp to the dot that aims it.
    std::vector<Handle> handles;
  };

  [[nodiscard]] std::optional<Gizmo> Select(const ViewerState& now, const Workspace& workspace,
                                            const Viewport& view) const;
  void AddHandles(Tool tool, const Viewport& view, Gizmo& gizmo) const;
  void Hover(const ViewerState& now, const Viewport& view, Workspace& workspace);
  absl::Status Follow(const Gizmo& gizmo, const ViewerState& now, const Viewport& view,
                      const Workspace& workspace);

  std::optional<Drag> drag_;
  std::optional<Handle> hovered_;
  uint32_t hovered_light_ = 0;
  // Where the drag has put the selection, until the server's scene has it there too.
  std::optional<Placement> held_;
  // The lamp that was last aimed at a surface, and how far away that was.
  uint32_t aimed_light_ = 0;
  double aimed_m_ = 0;
};

}  // namespace remora::preview
