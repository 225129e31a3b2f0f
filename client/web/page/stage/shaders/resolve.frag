// Tone-maps a frame and averages it with those before, which anti-aliases it.
uniform sampler2D radiance;
uniform sampler2D history;
uniform vec2 history_size;      // Of the part that is used, in pixels.
uniform mat4 to_previous_clip;  // The last frame's, with this frame's jitter.
uniform float weight;
uniform bool stale;

out vec4 out_color;

vec3 Shown(ivec2 pixel) {
  vec3 c = texelFetch(radiance, clamp(pixel, ivec2(0), ivec2(frame.size) - 1), 0).rgb;
  // Blended glass may have overflowed.
  return frame.view > kViewIrradiance ? c : ToneMapped(min(c, kMostUnits));
}

// What the last picture had for this pixel's surface, held within the colours now around it.
vec3 Reprojected(ivec2 pixel, vec3 fresh) {
  float depth = DepthAt(pixel);
  vec4 clip = to_previous_clip * vec4(RayThrough(pixel), depth > 0.0 ? 1.0 / depth : 0.0);
  if (clip.w <= 0.0 || any(greaterThan(abs(clip.xy), vec2(clip.w)))) return fresh;
  vec2 place = clamp((clip.xy / clip.w * 0.5 + 0.5) * history_size, vec2(0.5), history_size - 0.5);
  vec3 low = fresh, high = fresh;
  for (int i = 0; i < 4; ++i) {
    vec3 neighbour = Shown(pixel + (i < 2 ? ivec2(2 * i - 1, 0) : ivec2(0, 2 * i - 5)));
    low = min(low, neighbour);
    high = max(high, neighbour);
  }
  return clamp(textureLod(history, place / vec2(textureSize(history, 0)), 0.0).rgb, low, high);
}

// A GPU may round down when it stores half floats, and a mean of many frames would then darken.
vec3 NearestHalves(vec3 value) {
  return uintBitsToFloat((floatBitsToUint(value) + 0x1000u) & ~0x1fffu);
}

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  vec3 mean = Shown(pixel);
  if (weight < 1.0) {
    mean = mix(stale ? Reprojected(pixel, mean) : texelFetch(history, pixel, 0).rgb, mean, weight);
  }
  out_color = vec4(NearestHalves(mean), 1.0);
}
