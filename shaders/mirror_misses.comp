#version 450
// Looks at one pixel an invocation, and reports it if no cell of its footprint lights it.
#define REMORA_SET 0
#define REMORA_BINDING 0
#include "remora.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

// A pixel is a miss if it reads cells this many levels coarser than its footprint. Larger leaves
// blurred patches unreported. Smaller reports pixels that only blend into the next level.
const float kMissLevels = 0.5;
// A normal of this squared length or less is a cleared texel. Larger skips filtered normals, and
// smaller takes the rounding of a zero for a direction.
const float kMinSquaredNormal = 0.25;

layout(push_constant) uniform Push {
  mat4 position_from_clip;
  vec2 jitter;  // Where in its tile each invocation looks.
  float clear_depth;
  uint normals_biased;
};

struct Miss {
  vec3 position_m;
  float footprint_m;  // Negative for a pixel that is no miss.
  vec3 normal;
};

layout(binding = 1, std430) restrict writeonly buffer Misses { Miss misses[]; };
layout(binding = 2) uniform sampler2D depths;
layout(binding = 3) uniform sampler2D normals;

void main() {
  uvec2 grid = gl_NumWorkGroups.xy * gl_WorkGroupSize.xy;
  uint index = gl_GlobalInvocationID.y * grid.x + gl_GlobalInvocationID.x;
  misses[index].footprint_m = -1.0;

  ivec2 size = textureSize(depths, 0);
  vec2 spread = (vec2(gl_GlobalInvocationID.xy) + jitter) / vec2(grid);
  ivec2 pixel = min(ivec2(spread * vec2(size)), size - 1);
  float depth = texelFetch(depths, pixel, 0).x;
  vec3 normal = texelFetch(normals, pixel, 0).xyz;
  if (normals_biased != 0u) normal = 2.0 * normal - 1.0;
  if (depth == clear_depth || !(dot(normal, normal) > kMinSquaredNormal)) return;
  normal = normalize(normal);

  vec4 point = position_from_clip * vec4((vec2(pixel) + 0.5) / vec2(size) * 2.0 - 1.0, depth, 1.0);
  vec3 position_m = point.xyz / point.w;
  if (any(isnan(position_m)) || any(isinf(position_m))) return;
  float footprint_m = RemoraViewFootprint(position_m);
  RemoraLight light = RemoraSampleAt(position_m, normal, normal, footprint_m);
  float lod = RemoraLod(footprint_m, remora_table.header.cells_per_m);
  if (light.found && light.level < lod + kMissLevels) return;
  misses[index] = Miss(position_m, footprint_m, normal);
}
