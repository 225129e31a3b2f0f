#version 450
// Reads the reflection at one point an invocation, as any user of the public header would.
#define REMORA_REFLECTION_BINDING 3
#include "meter.glsl"

Answer Measure(Query q, float footprint_m) {
  RemoraLight light =
      RemoraSampleAt(q.position_m, q.geometric_normal, q.geometric_normal, footprint_m);
  vec3 nits =
      RemoraReflectAt(q.position_m, q.geometric_normal, q.direction, q.roughness, footprint_m);
  return Answer(nits, uint(light.found || nits != vec3(0.0)), light.level, light.confidence);
}
