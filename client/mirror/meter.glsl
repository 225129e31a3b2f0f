// What the meters share. Each defines Measure.
#define REMORA_SET 0
#define REMORA_BINDING 0
#include "remora.glsl"

layout(local_size_x = 64) in;

struct Query {
  vec3 position_m;
  float footprint_m;  // Negative for the views' own.
  vec3 geometric_normal;
  vec3 direction;
  float roughness;
};

struct Answer {
  vec3 light;
  uint found;
  float level;
  float confidence;
};

layout(binding = 1, std430) restrict readonly buffer Queries { Query queries[]; };
layout(binding = 2, std430) restrict writeonly buffer Answers { Answer answers[]; };

Answer Measure(Query q, float footprint_m);

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= queries.length()) return;
  Query q = queries[i];
  answers[i] = Measure(q, q.footprint_m < 0.0 ? RemoraViewFootprint(q.position_m) : q.footprint_m);
}
