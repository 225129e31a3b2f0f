#version 450
// Exposes and tone-maps a frame, and averages it with those before, which anti-aliases it.
#include "bindings.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(set = 1, binding = 0) uniform sampler2D depth_buffer;
layout(set = 1, binding = 2, rgba16f) uniform readonly image2D radiance;
layout(set = 1, binding = 4, rgba32f) uniform readonly image2D history;
layout(set = 1, binding = 5, rgba32f) uniform writeonly image2D next_history;
layout(set = 1, binding = 6, rgba8) uniform writeonly image2D display;

const float kMiddleGrey = 0.18;

// The filmic curve's slope at middle grey, in stops a stop. Steeper crushes shadows, and flatter
// looks washed out.
const float kContrast = 1.3;
// The share of grey that is mixed in before the curve, and taken out after it. More before turns
// bright colours white too soon, and less skews their hue. More after oversaturates.
const float kDesaturation = 0.12;
const float kResaturation = 0.06;

// The neutral curve is linear up to this displayed value. Higher leaves no room for highlights, and
// lower changes ordinary colours.
const float kKnee = 0.6;
// A colour is half white where the square of its excess over the knee, in units of the room above
// the knee, is this. Larger keeps lamps saturated, and smaller bleaches sunlit surfaces.
const float kHalfWhiteExcessSquared = 150.0;

// The dither's range, in steps of an 8-bit colour. More shows as grain, and less leaves bands.
const float kDitherSteps = 0.8;

// A sigmoid in stops, through middle grey. It works on a paler colour, so that bright light fades
// to white as on film, and gives the colour back afterwards.
vec3 Filmic(vec3 c) {
  vec3 pale = mix(c, vec3(dot(c, vec3(1.0 / 3.0))), kDesaturation);
  vec3 curve = pow(max(pale, 1e-12) / kMiddleGrey, vec3(kContrast));
  c = curve / (curve + 1.0 / kMiddleGrey - 1.0);
  return mix(c, vec3(dot(c, vec3(1.0 / 3.0))), -kResaturation);
}

// Leaves colours as they are up to a knee, and keeps their hue above it.
vec3 Neutral(vec3 c) {
  float peak = max(c.r, max(c.g, c.b));
  if (peak <= kKnee) return c;
  float over = (peak - kKnee) / (1.0 - kKnee);
  float mapped = kKnee + (1.0 - kKnee) * over / (1.0 + over);
  return mix(c / peak, vec3(1.0), over * over / (over * over + kHalfWhiteExcessSquared)) * mapped;
}

// A pixel of this frame, as it is averaged. Alpha is 1 for a miss.
vec4 Fresh(ivec2 pixel) {
  vec4 texel = imageLoad(radiance, clamp(pixel, ivec2(0), frame.size - 1));
  vec3 c = texel.rgb * kNitsPerUnit;
  if (frame.physical != 0 || frame.view > kViewIrradiance) return vec4(c, texel.a);
  c *= frame.exposure;
  if (frame.tone_map == kToneFilmic) c = Filmic(c);
  if (frame.tone_map == kToneNeutral) c = Neutral(c);
  return vec4(clamp(c, 0.0, 1.0), texel.a);
}

vec4 Past(ivec2 pixel) { return imageLoad(history, clamp(pixel, ivec2(0), frame.size - 1)); }

// What the last picture had for this pixel's surface, held within the colours now around it.
vec4 Reproject(ivec2 pixel, vec4 fresh) {
  float depth = texelFetch(depth_buffer, pixel, 0).r;
  vec4 clip = frame.to_previous_clip * vec4(RayThrough(pixel) * kNearM, depth);
  if (clip.w <= 0.0 || any(greaterThan(abs(clip.xy), vec2(clip.w)))) return fresh;
  vec2 place = (clip.xy / clip.w * 0.5 + 0.5) * vec2(frame.size) - 0.5;
  ivec2 p = ivec2(floor(place));
  vec2 f = place - floor(place);
  vec4 past = mix(mix(Past(p), Past(p + ivec2(1, 0)), f.x),
                  mix(Past(p + ivec2(0, 1)), Past(p + 1), f.x), f.y);
  vec4 low = fresh, high = fresh;
  for (int i = 0; i < 4; ++i) {
    vec4 neighbour = Fresh(pixel + (i < 2 ? ivec2(2 * i - 1, 0) : ivec2(0, 2 * i - 5)));
    low = min(low, neighbour);
    high = max(high, neighbour);
  }
  return clamp(past, low, high);
}

vec3 EncodeSrgb(vec3 c) {
  return mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, greaterThan(c, vec3(0.0031308)));
}

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (any(greaterThanEqual(pixel, frame.size))) return;
  vec4 mean = Fresh(pixel);
  if (frame.sample_weight < 1.0) {
    vec4 past = frame.history_is_stale != 0 ? Reproject(pixel, mean) : Past(pixel);
    mean = mix(past, mean, frame.sample_weight);
  }
  imageStore(next_history, pixel, mean);
  // Under one step of dither hides the bands in soft light.
  float dither = fract(dot(vec2(pixel), vec2(0.7548777, 0.5698403))) - 0.5;
  imageStore(display, pixel,
             vec4(EncodeSrgb(clamp(mean.rgb, 1e-9, 1.0)) + dither * kDitherSteps / 255.0, 1.0));
}
