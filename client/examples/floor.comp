#version 450
// Draws the light on the floor, y = 0, as a plan of the 16 m around the origin.
#define REMORA_SET 0
#define REMORA_BINDING 0
#include "remora.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1, std430) writeonly buffer Picture { uint pixels[]; };

void main() {
  uvec2 size = gl_NumWorkGroups.xy * gl_WorkGroupSize.xy;
  uvec2 pixel = gl_GlobalInvocationID.xy;
  vec2 plan = ((vec2(pixel) + 0.5) / vec2(size) - 0.5) * 16.0;
  vec3 up = vec3(0.0, 1.0, 0.0);

  RemoraLight light = RemoraSample(vec3(plan.x, 0.0, plan.y), up, up);
  vec3 lux = light.found ? light.irradiance : vec3(0.0);

  // Brightness is logarithmic, with white at 100,000 lux.
  float peak = max(max(lux.r, lux.g), max(lux.b, 1.0e-6));
  vec3 color = sqrt(lux / peak) * log(1.0 + peak) / log(1.0e5);
  pixels[pixel.y * size.x + pixel.x] = packUnorm4x8(vec4(color, 1.0));
}
