#version 450
// Reads the light at one point an invocation, as any user of the public header would.
#include "meter.glsl"

Answer Measure(Query q, float footprint_m) {
  RemoraLight light = RemoraSampleAt(q.position_m, q.geometric_normal, q.direction, footprint_m);
  return Answer(light.irradiance, uint(light.found), light.level, light.confidence);
}
