// Single rays, for host code that needs more of a hit than a stage returns.
#pragma once

#include "kernels/scene/scene_view.h"

namespace remora {

// The scene must lie on a CPU device. Any thread may call it.
Hit TraceOnHost(const SceneView& scene, const Ray& ray);

}  // namespace remora
