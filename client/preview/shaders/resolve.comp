#version 450
// Exposes and tone-maps a frame, and averages it with those before, which anti-aliases it.
#include "bindings.glsl"
#include "tone_map.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(set = 1, binding = 0) uniform sampler2D depth_buffer;
layout(set = 1, binding = 2, rgba16f) uniform readonly image2D radiance;
layout(set = 1, binding = 4, rgba32f) uniform readonly image2D history;
layout(set = 1, binding = 5, rgba32f) uniform writeonly image2D next_history;
layout(set = 1, binding = 6, rgba8) uniform writeonly image2D display;
layout(set = 1, binding = 7, rgba32f) uniform image2D mean_radiance;

// The dither's range, in steps of an 8-bit colour. More shows as grain, and less leaves bands.
const float kDitherSteps = 0.8;

vec4 Radiance(ivec2 pixel) { return imageLoad(radiance, clamp(pixel, ivec2(0), frame.size - 1)); }

// A texel of radiance, as it is averaged. Alpha is 1 for a miss.
vec4 Exposed(vec4 texel) {
  vec3 c = texel.rgb * kNitsPerUnit;
  if (frame.physical != 0 || frame.view > kViewIrradiance) return vec4(c, texel.a);
  return vec4(ToneMapped(c * frame.exposure), texel.a);
}

vec4 Past(ivec2 pixel) { return imageLoad(history, clamp(pixel, ivec2(0), frame.size - 1)); }

ivec2 Neighbour(ivec2 pixel, int i) {
  return pixel + (i < 2 ? ivec2(2 * i - 1, 0) : ivec2(0, 2 * i - 5));
}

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
    vec4 neighbour = Exposed(Radiance(Neighbour(pixel, i)));
    low = min(low, neighbour);
    high = max(high, neighbour);
  }
  return clamp(past, low, high);
}

// The picture before exposure, for Renderer::HoldPicture. Pictures are held while the camera
// rests, so this mean needs no reprojection.
void AverageRadiance(ivec2 pixel) {
  vec4 mean = Radiance(pixel);
  if (frame.sample_weight < 1.0) {
    vec4 past = imageLoad(mean_radiance, pixel);
    if (frame.history_is_stale != 0) {
      vec4 low = mean, high = mean;
      for (int i = 0; i < 4; ++i) {
        low = min(low, Radiance(Neighbour(pixel, i)));
        high = max(high, Radiance(Neighbour(pixel, i)));
      }
      past = clamp(past, low, high);
    }
    mean = mix(past, mean, frame.sample_weight);
  }
  imageStore(mean_radiance, pixel, mean);
}

// Whatever its size, it has the picture's middle and its vertical field of view.
vec4 Held(ivec2 pixel) {
  vec2 size = vec2(textureSize(held_picture, 0));
  vec2 uv = (vec2(pixel) + 0.5 - 0.5 * vec2(frame.size)) / float(frame.size.y) * size.y / size;
  return abs(uv.x) > 0.5 ? vec4(0.0) : textureLod(held_picture, uv + 0.5, 0.0);
}

vec3 EncodeSrgb(vec3 c) {
  return mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, greaterThan(c, vec3(0.0031308)));
}

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (any(greaterThanEqual(pixel, frame.size))) return;
  AverageRadiance(pixel);
  vec4 mean = Exposed(Radiance(pixel));
  if (frame.sample_weight < 1.0) {
    vec4 past = frame.history_is_stale != 0 ? Reproject(pixel, mean) : Past(pixel);
    mean = mix(past, mean, frame.sample_weight);
  }
  imageStore(next_history, pixel, mean);
  if (float(pixel.x) + 0.5 < frame.wipe * float(frame.size.x)) mean = Exposed(Held(pixel));
  // Under one step of dither hides the bands in soft light.
  float dither = fract(dot(vec2(pixel), vec2(0.7548777, 0.5698403))) - 0.5;
  imageStore(display, pixel,
             vec4(EncodeSrgb(clamp(mean.rgb, 1e-9, 1.0)) + dither * kDitherSteps / 255.0, 1.0));
}
