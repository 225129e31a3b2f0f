#version 430
// Only compiled: remora.glsl under OpenGL's rules, as docs/shaders.md has it.
layout(std430, binding = 3) readonly buffer Table { uvec4 table[]; };
layout(std430, binding = 4) readonly buffer Probes { uint probes[]; };
#define REMORA_LOAD_ROW(i) table[i]
#define REMORA_LOAD_PROBE_WORD(i) probes[i]
#include "remora.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 nits;

void main() { nits = RemoraReflect(position, normal, normal, 0.3); }
