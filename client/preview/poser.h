// Poses rigged geometry on the CPU, with the code that the server uses.
#pragma once

#include <map>
#include <memory>
#include <utility>

#include "client/preview/render_scene.h"
#include "proto/rig/rig.h"

namespace remora::preview {

// Null for geometry that has none.
std::shared_ptr<const Rig> DecodeRig(const RemoraGeometry& geometry);

// It keeps the last scene's results, so a mesh whose pose stays is neither posed nor uploaded
// again.
class Poser {
 public:
  // Call it before the Poses of each scene.
  void BeginScene() { last_ = std::exchange(present_, {}); }

  // The geometry itself, unless it has a rig and the node a pose.
  std::shared_ptr<const Geometry> Pose(const std::shared_ptr<const Geometry>& geometry,
                                       const RemoraSceneNode& node);

 private:
  struct Posed {
    Deformation deformation;
    std::shared_ptr<const Geometry> geometry;
  };
  using Results = std::map<std::pair<uint32_t, std::shared_ptr<const Geometry>>, Posed>;

  Results last_;
  Results present_;
};

}  // namespace remora::preview
