#version 450
// A deferred renderer's indirect light: one look-up a pixel.
#define REMORA_SET 0
#define REMORA_BINDING 0
#include "remora.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant) uniform Push {
  uvec2 size;
  uint use_cache;
};

struct Surface {
  vec3 position_m;
  uint normal;  // Zero for the sky.
};

layout(binding = 1, std430) restrict readonly buffer Surfaces { Surface surfaces[]; };
layout(binding = 2, std430) restrict writeonly buffer Picture { uvec2 pixels[]; };

void main() {
  if (any(greaterThanEqual(gl_GlobalInvocationID.xy, size))) return;
  uint i = gl_GlobalInvocationID.y * size.x + gl_GlobalInvocationID.x;
  Surface surface = surfaces[i];
  vec4 color = vec4(0.0);  // Alpha marks a miss.
  if (surface.normal != 0u) {
    vec3 normal = normalize(unpackSnorm4x8(surface.normal).xyz);
    color.rgb = normal + surface.position_m;
    if (use_cache != 0u) {
      RemoraLight light = RemoraSample(surface.position_m, normal, normal);
      color = vec4(light.irradiance, light.found ? 0.0 : 1.0);
    }
  }
  pixels[i] = uvec2(packHalf2x16(color.rg), packHalf2x16(color.ba));
}
