// The scene that the server shows when it is given none.
#pragma once

#include <array>

#include "server/scene/scene.h"

namespace remora {

// A furnished house of three rooms, most of which only bounced light reaches. It has the lights
// "Sun" and "Lamp", a node "Door" that turns on its hinge, and cameras, the first "CameraMain".
Scene BuiltInScene();

struct NodeMotion {
  const char* name = "";
  Transform transform;
};

// Where its moving nodes stand at a time. The pouf glides through the sunlight and back, and the
// door shuts and opens, with rests between. At 0, and every 20 s, they are where the scene has
// them.
std::array<NodeMotion, 2> BuiltInMotion(double seconds);

}  // namespace remora
