#version 450
// Lights the G-buffer, or paints one of the diagnostic views, and takes the readings.
#include "bindings.glsl"
#include "lighting.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(set = 1, binding = 0) uniform sampler2D depth_buffer;
layout(set = 1, binding = 1) uniform usampler2D surfaces;
layout(set = 1, binding = 2, rgba16f) uniform image2D radiance;  // Comes with the emission.
layout(set = 1, binding = 3) writeonly buffer Readings { ReadingData readings[]; };
layout(set = 1, binding = 8) uniform sampler2D metallic_roughness;

// A cell's outline fades out between these distances from its edge, in cells. Wider hides the
// colours of distant cells, and narrower aliases.
const float kOutlineInnerCells = 0.02;
const float kOutlineOuterCells = 0.06;
// The diagnostic views are shaded as if lit from here, and keep this share of their colour on the
// side that faces away. More hides shapes, and less makes colours hard to match with the legend.
const vec3 kReliefDirection = vec3(0.35, 0.8, 0.5);
const float kLuxReliefFloor = 0.75;
const float kReliefFloor = 0.05;

struct Surface {
  uint object;
  vec3 position;
  vec3 geometric;
  vec3 shading;
  vec3 albedo;
  vec3 emission;
};

vec3 Sky(vec3 d) {
  float u = 0.5 + (atan(d.x, -d.z + 1e-20) + frame.sky_nits.w) / (2.0 * kPi);
  return frame.sky_nits.rgb *
         textureLod(panorama, vec2(u, acos(clamp(d.y, -1.0, 1.0)) / kPi), 0.0).rgb;
}

Surface SurfaceAt(ivec2 pixel) {
  uvec4 texel = texelFetch(surfaces, pixel, 0);
  vec3 ray = RayThrough(pixel);
  if (texel.w == kSkyObject) {
    return Surface(kSkyObject, ray, vec3(0.0), vec3(0.0), vec3(0.0), Sky(normalize(ray)));
  }
  vec3 root = vec3(uvec3(texel.z, texel.z >> 10, texel.z >> 20) & 1023u) / 1023.0;
  return Surface(texel.w, ray * kNearM / texelFetch(depth_buffer, pixel, 0).r,
                 RemoraFromOctahedron(unpackSnorm2x16(texel.x)),
                 RemoraFromOctahedron(unpackSnorm2x16(texel.y)), root * root,
                 imageLoad(radiance, pixel).rgb * kNitsPerUnit);
}

Surface Meter(int i) {
  vec3 normal = frame.meter_normals[i].xyz;
  return Surface(kFirstInstance, frame.meter_positions[i].xyz, normal, normal, vec3(0.0),
                 vec3(0.0));
}

vec3 DecodeSrgb(vec3 c) {
  return mix(c / 12.92, pow((c + 0.055) / 1.055, vec3(2.4)), greaterThan(c, vec3(0.04045)));
}

vec3 PaletteAt(float place) {
  place = clamp(place, 0.0, float(kPaletteSize - 1));
  int stop = min(int(place), kPaletteSize - 2);
  return DecodeSrgb(mix(frame.palette[stop].rgb, frame.palette[stop + 1].rgb, place - float(stop)));
}

// A colour of its own for the cell that holds most of a point's light, darker along its edges.
vec3 CellColor(Surface s, int level) {
  RemoraHeader table = remora_table.header;
  RemoraPlace place = RemoraCoarsen(
      RemoraLocate(s.position, table.origin_cell, table.offset_m, table.cells_per_m), level);
  int facing = s.object == kPropObject ? kRemoraAir : RemoraFacing(s.geometric);
  uint hash = RemoraHash(RemoraKey(place.cell, level, facing));
  vec3 inside = 0.5 - abs(place.fraction - 0.5);
  if (facing != kRemoraAir) inside[facing / 2] = 0.5;
  float edge =
      smoothstep(kOutlineInnerCells, kOutlineOuterCells, min(inside.x, min(inside.y, inside.z)));
  return DecodeSrgb(mix(vec3(0.4), vec3(0.92), unpackUnorm4x8(hash).rgb)) * mix(0.5, 1.0, edge);
}

// The views that show no light as such. A little relief keeps shapes readable.
vec3 Diagram(Surface s, RemoraLight cached, vec3 lux) {
  if (s.object == kSkyObject) return vec3(0.015);
  float relief = 0.5 + 0.25 * dot(s.shading, normalize(kReliefDirection) - normalize(s.position));
  if (frame.view == kViewLux) {
    float decade = log2(max(dot(lux, kLuminance), 1e-12)) / log2(10.0);
    float place =
        (decade - frame.log_lux_range.x) / (frame.log_lux_range.y - frame.log_lux_range.x);
    return PaletteAt(place * float(kPaletteSize - 1)) * mix(kLuxReliefFloor, 1.0, relief);
  }
  if (!cached.found) return vec3(1.0, 0.0, 0.0);
  relief = mix(kReliefFloor, 1.0, relief);
  if (frame.view == kViewCells) return CellColor(s, int(cached.level + 0.5)) * relief;
  if (frame.view == kViewLevel) return PaletteAt(cached.level) * relief;
  if (frame.view == kViewConvergence) return PaletteAt(cached.confidence) * relief;
  return vec3(0.55 * relief * relief);
}

void Record(ivec2 pixel, ReadingData reading) {
  // In each square of the grid, the pixel at its middle.
  ivec2 grid = ivec2(kGridWidth, kGridHeight);
  ivec2 square = (2 * pixel + 1) * grid / (2 * frame.size);
  if (pixel == (2 * square + 1) * frame.size / (2 * grid)) {
    readings[square.y * kGridWidth + square.x] = reading;
  }
}

void main() {
  // The row below the picture takes the meters' readings, with the same code.
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  bool is_meter = pixel.y == frame.size.y && pixel.x < frame.meters;
  if (!is_meter && any(greaterThanEqual(pixel, frame.size))) return;
  Surface s = is_meter ? Meter(pixel.x) : SurfaceAt(pixel);

  RemoraLight cached = RemoraLight(vec3(0.0), 0.0, 0.0, true);
  Brdf brdf = MatteBrdf(s.shading);
  Direct direct = Direct(vec3(0.0), vec3(0.0));
  vec3 reflection = vec3(0.0);
  if (s.object != kSkyObject) {
    // A zero geometric normal reads air cells, as RemoraSampleAir does.
    cached = RemoraSample(s.position, s.object == kPropObject ? vec3(0.0) : s.geometric, s.shading);
    if (!is_meter && s.object != kPropObject) {
      vec2 finish = texelFetch(metallic_roughness, pixel, 0).xy;
      brdf = MakeBrdf(s.position, s.shading, s.albedo, finish.x, finish.y);
    }
    direct = DirectLight(s.position, s.geometric, s.shading, brdf, vec2(pixel));
    reflection = Reflection(s.position, s.geometric, brdf, cached);
  }
  vec3 diffuse = brdf.layer.base_share * s.albedo / kPi;
  vec3 direct_nits = diffuse * direct.lux + direct.highlight_nits;
  vec3 indirect_nits = diffuse * cached.irradiance + reflection;
  ReadingData reading =
      ReadingData(cached.irradiance, int(!cached.found), direct.lux, cached.confidence,
                  s.emission + direct_nits + indirect_nits,
                  s.object == kSkyObject ? 0.0 : length(s.position));
  if (is_meter) {
    readings[kGridReadings + pixel.x] = reading;
    return;
  }
  Record(pixel, reading);

  vec3 lux = frame.direct * direct.lux + frame.indirect * cached.irradiance;
  vec3 shown = s.emission + frame.direct * direct_nits + frame.indirect * indirect_nits;
  if (frame.view == kViewIrradiance) {
    shown = cached.irradiance;
  } else if (frame.view != kViewLit) {
    shown = frame.view == kViewLux && frame.physical != 0 ? lux : Diagram(s, cached, lux);
  }
  imageStore(radiance, pixel, vec4(ToUnits(shown), cached.found ? 0.0 : 1.0));
}
