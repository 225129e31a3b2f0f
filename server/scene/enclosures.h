// Finds the two commonest reasons why a scene that is lit in a modelling tool is dark here.
#pragma once

#include <string>
#include <vector>

#include "server/scene/editor.h"

namespace remora {

// A warning, with the edit that cures it, for a dome that keeps the sky and the suns from the scene
// and for lamps that are shut in their own bulbs. It reads each instance's box, and the triangles
// of suspects up to a fixed number.
std::vector<std::string> WarnOfEnclosures(const SceneEditor& editor);

}  // namespace remora
