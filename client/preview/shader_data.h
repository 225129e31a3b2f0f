// The structures that the preview's shaders read and write, for C++.
#pragma once

#include "shaders/maths.h"

namespace remora::preview {

using glm::dmat4, glm::dvec4, glm::mat4;  // NOLINT: GLSL's own names.

#include "client/preview/shaders/frame.glsl"

}  // namespace remora::preview
