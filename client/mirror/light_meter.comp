#version 450
// Reads the light at one point an invocation, as any user of the public header would.
#define REMORA_SET 0
#define REMORA_BINDING 0
#include "remora.glsl"

layout(local_size_x = 64) in;

struct Query {
  vec3 position_m;
  float footprint_m;  // Negative for the views' own.
  vec3 geometric_normal;
  vec3 shading_normal;
};

struct Answer {
  vec3 irradiance;
  uint found;
  float level;
  float confidence;
};

layout(binding = 1, std430) restrict readonly buffer Queries { Query queries[]; };
layout(binding = 2, std430) restrict writeonly buffer Answers { Answer answers[]; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= queries.length()) return;
  Query q = queries[i];
  float footprint_m = q.footprint_m < 0.0 ? RemoraViewFootprint(q.position_m) : q.footprint_m;
  RemoraLight light = RemoraSampleAt(q.position_m, q.geometric_normal, q.shading_normal, footprint_m);
  answers[i] = Answer(light.irradiance, uint(light.found), light.level, light.confidence);
}
