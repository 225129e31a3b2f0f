// Set 0, which every pass shares.
#include "frame.glsl"

layout(set = 0, binding = 0) uniform Frame { FrameData frame; };
layout(set = 0, binding = 1) readonly buffer Lights { LightData lights[]; };
layout(set = 0, binding = 2) readonly buffer Tiles { TileData tiles[]; };
layout(set = 0, binding = 3) uniform sampler2DShadow shadow_atlas;
layout(set = 0, binding = 4) uniform sampler2D panorama;
layout(set = 0, binding = 5) uniform sampler2D held_picture;
layout(set = 0, binding = 6) uniform sampler2D shadow_depths;  // The atlas again.
layout(set = 0, binding = 7) uniform sampler2D albedo_table;
#define REMORA_SET 0
#define REMORA_BINDING 8
#define REMORA_REFLECTION_BINDING 9

const float kPi = 3.14159265;
const vec3 kLuminance = vec3(0.2126, 0.7152, 0.0722);

// A unit vector across the unit vector `a`, and across `b` too unless they are parallel.
vec3 Across(vec3 a, vec3 b) {
  vec3 across = cross(a, b);
  if (dot(across, across) > 1e-8) return normalize(across);
  return normalize(abs(a.x) > 0.5 ? vec3(a.y, -a.x, 0.0) : vec3(0.0, a.z, -a.y));
}

// The ray through a pixel's centre, scaled to 1 along the axis of the view.
vec3 RayThrough(ivec2 pixel) {
  vec2 clip = (vec2(pixel) + 0.5) / vec2(frame.size) * 2.0 - 1.0;
  return frame.forward.xyz + clip.x * frame.right.xyz + clip.y * frame.down.xyz;
}

vec3 ToUnits(vec3 nits) { return clamp(nits / kNitsPerUnit, 0.0, kMostUnits); }
