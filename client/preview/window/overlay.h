// What is drawn over the picture: light meters, the legend, notices and the state of the
// connection.
#pragma once

#include "client/preview/window/workspace.h"

namespace remora::preview {

// `drawn` is what the picture shows, if there is one.
void DrawOverlay(const ViewerState& now, const Workspace& workspace,
                 const std::optional<Shot>& drawn);

// The window's pixel that shows a point. Empty if the point is out of the picture.
std::optional<vec2> Project(const ViewerState& now, const Camera& camera, dvec3 point_m);

}  // namespace remora::preview
