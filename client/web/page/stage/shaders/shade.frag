// Lights the G-buffer, paints a diagram of it, or takes readings on a grid over it.
uniform bool metering;
uniform vec3 palette[kPaletteSize];
uniform vec2 lux_decades;

out vec4 out_color;

// These are as in the native preview, whose shade.comp says what each does.
const vec2 kOutlineCells = vec2(0.02, 0.06);
const vec3 kReliefDirection = vec3(0.35, 0.8, 0.5);
const float kLuxReliefFloor = 0.75;
const float kReliefFloor = 0.05;

struct Surface {
  vec3 position;
  vec3 geometric;
  vec3 shading;
  vec3 albedo;
  vec3 emission;
  vec2 metallic_roughness;
};

Surface SurfaceAt(ivec2 pixel) {
  uvec4 texel = texelFetch(surfaces, pixel, 0);
  uvec2 finish = texelFetch(finishes, pixel, 0).xy;
  vec3 root = vec3(uvec3(texel.z, texel.z >> 10, texel.z >> 20) & 1023u) / 1023.0;
  return Surface(RayThrough(pixel) * uintBitsToFloat(texel.w),
                 RemoraFromOctahedron(unpackSnorm2x16(texel.x)),
                 RemoraFromOctahedron(unpackSnorm2x16(texel.y)), root * root,
                 uintBitsToFloat(uvec3(finish.x, finish.x >> 16, finish.y) << 16),
                 vec2(uvec2(finish.y >> 16, finish.y >> 24) & 255u) / 255.0);
}

vec3 DecodeSrgb(vec3 c) {
  return mix(c / 12.92, pow((c + 0.055) / 1.055, vec3(2.4)), greaterThan(c, vec3(0.04045)));
}

vec3 FalseColor(vec3 lux) {
  float decade = log2(max(dot(lux, kLuminance), 1e-12)) / log2(10.0);
  float share = clamp((decade - lux_decades.x) / (lux_decades.y - lux_decades.x), 0.0, 1.0);
  float place = share * float(kPaletteSize - 1);
  int stop = min(int(place), kPaletteSize - 2);
  return DecodeSrgb(mix(palette[stop], palette[stop + 1], place - float(stop)));
}

// A colour of its own for the cell that holds most of a point's light, darker along its edges.
vec3 CellColor(Surface s, int level) {
  uvec4 origin = RemoraLoadRow(0u);
  vec4 offset = uintBitsToFloat(RemoraLoadRow(1u));
  RemoraPlace place =
      RemoraCoarsen(RemoraLocate(s.position, ivec3(origin.xyz), offset.xyz, offset.w), level);
  int facing = RemoraFacing(s.geometric);
  uvec3 bytes = (uvec3(RemoraHash(RemoraKey(place.cell, level, facing))) >> uvec3(0, 8, 16)) & 255u;
  vec3 inside = 0.5 - abs(place.fraction - 0.5);
  inside[facing / 2] = 0.5;
  float edge = smoothstep(kOutlineCells.x, kOutlineCells.y, Least(inside));
  return DecodeSrgb(mix(vec3(0.4), vec3(0.92), vec3(bytes) / 255.0)) * mix(0.5, 1.0, edge);
}

// A little relief keeps shapes readable.
vec3 Diagram(Surface s, RemoraLight cached, vec3 lux) {
  float relief = 0.5 + 0.25 * dot(s.shading, normalize(kReliefDirection) - normalize(s.position));
  if (frame.view == kViewLux) return FalseColor(lux) * mix(kLuxReliefFloor, 1.0, relief);
  if (!cached.found) return vec3(1.0, 0.0, 0.0);
  return CellColor(s, int(cached.level + 0.5)) * mix(kReliefFloor, 1.0, relief);
}

// The base 2 logarithm of a luminance, in two bytes: whole stops from -128, and 256ths.
vec2 Reading(vec3 light) {
  float stops = clamp(log2(max(dot(light, kLuminance), 1e-30)), -127.0, 127.0) + 128.0;
  return vec2(floor(stops), floor(fract(stops) * 256.0)) / 255.0;
}

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy * (metering ? frame.size / vec2(kGridWidth, kGridHeight)
                                                  : vec2(1.0)));
  bool is_sky = DepthAt(pixel) == 0.0;
  Surface s = SurfaceAt(pixel);
  RemoraLight cached = RemoraLight(vec3(0.0), 0.0, 0.0, true);
  vec3 lux = vec3(0.0), direct_nits = vec3(0.0), indirect_nits = vec3(0.0);
  if (is_sky) {
    s.emission = SkyAlong(normalize(RayThrough(pixel)));
  } else {
    cached = RemoraSample(s.position, s.geometric, s.shading);
    Brdf brdf =
        MakeBrdf(s.position, s.shading, s.albedo, s.metallic_roughness.x, s.metallic_roughness.y);
    Direct direct = DirectLight(s.position, s.geometric, s.shading, brdf, vec2(pixel));
    vec3 diffuse = brdf.layer.base_share * s.albedo / kPi;
    lux = direct.lux + cached.irradiance;
    direct_nits = diffuse * direct.lux + direct.highlight_nits;
    indirect_nits = diffuse * cached.irradiance + Reflection(s.position, s.geometric, brdf, cached);
  }

  bool shows_lux = frame.view == kViewIrradiance;
  if (metering) {
    vec3 all_nits = s.emission + direct_nits + indirect_nits;
    out_color = vec4(Reading(shows_lux ? cached.irradiance : all_nits), Reading(lux));
  } else if (frame.view > kViewIrradiance) {
    out_color = vec4(is_sky ? vec3(0.015) : Diagram(s, cached, lux), 1.0);
  } else {
    vec3 nits = s.emission + direct_nits + frame.indirect * indirect_nits;
    out_color = vec4(ToUnits(shows_lux ? cached.irradiance : nits), 1.0);
  }
}
