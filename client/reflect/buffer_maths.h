// The shaders' layout of a buffer of probes, for C++.
#pragma once

#include "shaders/probe_maths.h"

namespace remora {

#define unpackHalf2x16 UnpackHalves
#include "shaders/remora_probe_buffer.glsl"
#undef unpackHalf2x16

}  // namespace remora
