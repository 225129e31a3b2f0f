// One state of a scene as stages see it: all that decides what a ray meets.
#pragma once

#include "kernels/scene/bvh.h"
#include "kernels/scene/foci.h"
#include "kernels/scene/lights.h"
#include "kernels/scene/surface.h"

namespace remora {

struct SceneView {
  SurfaceView surfaces;
  LightsView lights;
  BvhView bvh;
  FociView foci{};  // They change where paths are aimed, but not what they find on average.
};

}  // namespace remora
