#version 450
#include "instance.glsl"

void main() { gl_Position = eye_to_clip * vec4(PositionFromEye(), 1.0); }
