// What is drawn over the picture: light meters, the legend, notices and the state of the
// connection.
#pragma once

#include "client/preview/window/workspace.h"

namespace remora::preview {

// `drawn` is what the picture shows, if there is one.
void DrawOverlay(const ViewerState& now, const Workspace& workspace,
                 const std::optional<Shot>& drawn);

}  // namespace remora::preview
