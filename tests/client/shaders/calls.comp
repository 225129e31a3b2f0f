#version 450
// Calls each of the look-ups for one query an invocation. calls.hlsl and calls.metal do the same,
// and languages_test.cc has the layout of the rows.
#define REMORA_SET 0
#define REMORA_BINDING 0
#define REMORA_REFLECTION_BINDING 1
#include "remora.glsl"

layout(local_size_x = 64) in;
layout(binding = 2, std430) readonly buffer Queries { vec4 queries[]; };
layout(binding = 3, std430) writeonly buffer Answers { vec4 answers[]; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  vec4 at = queries[3 * i];
  vec3 normal = queries[3 * i + 1].xyz;
  vec4 towards = queries[3 * i + 2];
  RemoraLight light = RemoraSample(at.xyz, normal, towards.xyz);
  answers[7 * i] = vec4(light.irradiance, 0);
  answers[7 * i + 1] = vec4(light.found, light.level, light.confidence, RemoraViewFootprint(at.xyz));
  answers[7 * i + 2] = vec4(RemoraSampleAt(at.xyz, normal, towards.xyz, at.w).irradiance, 0);
  answers[7 * i + 3] = vec4(RemoraSampleAir(at.xyz, towards.xyz).irradiance, 0);
  answers[7 * i + 4] = vec4(RemoraReflect(at.xyz, normal, towards.xyz, towards.w), 0);
  answers[7 * i + 5] = vec4(RemoraReflectAt(at.xyz, normal, towards.xyz, towards.w, at.w), 0);
  answers[7 * i + 6] = vec4(RemoraReflectLit(at.xyz, normal, towards.xyz, towards.w, light), 0);
}
