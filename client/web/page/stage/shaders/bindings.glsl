// What the native preview's shaders expect of their bindings.glsl. Positions are relative to the eye.

// The members of FrameData that those shaders read, and then the page's own.
struct Frame {
  vec4 prop;
  vec2 shadow_jitter;
  int lights;
  int matte;
  int shadow_bands;
  int tone_map;
  float direct;
  float indirect;

  mat3 rays;  // The ray through a point of the clip plane is this times (x, y, 1).
  vec3 forward;
  vec2 size;  // Of the part of the targets that is used, in pixels.
  int view;
  float exposure;
};
uniform Frame frame;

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
  return frame.rays * vec3((vec2(pixel) + 0.5) / frame.size * 2.0 - 1.0, 1.0);
}

// Light is stored exposed, so that half floats hold both sunlight and a dark room.
vec3 ToUnits(vec3 nits) { return clamp(nits * frame.exposure, 0.0, kMostUnits); }

// The G-buffer has the two normals, the root of the base colour and the depth in `surfaces`, and
// the emission, metallic and roughness in `finishes`.
uniform usampler2D surfaces;
uniform usampler2D finishes;

// In metres along the axis of the view. Zero for the sky.
float DepthAt(ivec2 pixel) { return uintBitsToFloat(texelFetch(surfaces, pixel, 0).w); }
