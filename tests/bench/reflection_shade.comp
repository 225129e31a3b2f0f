#version 450
// A deferred renderer's indirect light, with a reflection in every pixel.
#define REMORA_SET 0
#define REMORA_BINDING 0
#define REMORA_REFLECTION_BINDING 3
#include "remora.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant) uniform Push {
  uvec2 size;
  float roughness;  // Negative for no reflection.
};

struct Surface {
  vec3 position_m;  // From the eye.
  uint normal;      // Zero for the sky.
};

layout(binding = 1, std430) restrict readonly buffer Surfaces { Surface surfaces[]; };
layout(binding = 2, std430) restrict writeonly buffer Picture { uvec2 pixels[]; };

void main() {
  if (any(greaterThanEqual(gl_GlobalInvocationID.xy, size))) return;
  uint i = gl_GlobalInvocationID.y * size.x + gl_GlobalInvocationID.x;
  Surface surface = surfaces[i];
  vec3 color = vec3(0.0);
  if (surface.normal != 0u) {
    vec3 normal = normalize(unpackSnorm4x8(surface.normal).xyz);
    RemoraLight light = RemoraSample(surface.position_m, normal, normal);
    color = light.irradiance;
    if (roughness >= 0.0) {
      vec3 direction = reflect(normalize(surface.position_m), normal);
      color += RemoraReflectLit(surface.position_m, normal, direction, roughness, light);
    }
  }
  pixels[i] = uvec2(packHalf2x16(color.rg), packHalf2x16(color.bb));
}
