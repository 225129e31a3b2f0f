// The scene that the server shows when it is given none.
#pragma once

#include "server/scene/scene.h"

namespace remora {

// A furnished house of three rooms, most of which only bounced light reaches. It has the lights
// "Sun" and "Lamp", a node "Door" that turns on its hinge, and cameras, the first "CameraMain".
Scene BuiltInScene();

}  // namespace remora
