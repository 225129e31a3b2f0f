#version 450
#include "frame.glsl"

layout(push_constant) uniform Draw { DrawData draw; };
layout(location = 0) in vec3 position;

void main() { gl_Position = draw.to_clip * vec4(position, 1.0); }
