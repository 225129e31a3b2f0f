// A scene as stages see it. Its BVHs are the back end's own.
#pragma once

#include "kernels/scene/lights.h"
#include "kernels/scene/surface.h"

namespace remora {

struct SceneView {
  SurfaceView surfaces;
  LightsView lights;
};

}  // namespace remora
