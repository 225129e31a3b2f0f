// Direct light from punctual lights, with shadows.

// The mean of a box of 4 x 4 texels, slid smoothly: three bilinear taps a side.
float FilterShadow(vec2 texel, float depth) {
  // It touches five texels a side, of which the two outer ones share one weight.
  vec2 first = floor(texel) - 2.0;
  vec2 last = fract(texel);
  vec2 weights[3] = vec2[](2.0 - last, vec2(2.0), last);
  vec2 places[3] = vec2[](first + 1.0 / weights[0], first + 2.5, first + 4.0);
  vec2 scale = 1.0 / vec2(textureSize(shadow_atlas, 0));
  float sum = 0.0;
  for (int y = 0; y < 3; ++y) {
    for (int x = 0; x < 3; ++x) {
      vec3 tap = vec3((vec2(places[x].x, places[y].y) + 0.5) * scale, depth);
      sum += weights[x].x * weights[y].y * textureLod(shadow_atlas, tap, 0.0);
    }
  }
  return sum / 16.0;
}

// How far the filter reaches, jitter included, and the border that this needs, in texels. Larger
// values detach shadows from their casters, and smaller ones let a surface shadow itself.
const float kShadowReach = 3.0;
const float kShadowBorder = 8.0;

// A point is lifted this much further along its normal, and this much towards the eye, in texels.
// More leaks light under objects, and less speckles surfaces and darkens corners.
const float kNormalLiftTexels = 0.5;
const float kEyeLiftTexels = 2.0;

// A blocker this many texels away or nearer casts a hard shadow. More makes shadows jagged, and
// fewer draws lines of light in a room's corners.
const float kContactTexels = 24.0;

// A cascade serves this share of its width, and jitter moves that edge by up to half of the second
// share. A larger sum reads beyond the map. A smaller one wastes it, or shows a seam.
const float kCascadeUsedShare = 0.95;
const float kCascadeBlendShare = 0.1;

// The prop's shadow fades out between these distances from its axis, in radii. A wider range looks
// softer than the other shadows, and a narrower one aliases.
const float kPropUmbraRadii = 0.94;
const float kPropPenumbraRadii = 1.02;

float ReadTile(TileData tile, vec3 position, vec3 geometric, vec3 to_light) {
  // The point is lifted until the whole filter lies in front of its own triangle, so it needs no
  // depth bias. A step towards the eye takes it clear of the other walls of a corner.
  mat4 rows = transpose(tile.to_clip);
  float texel_m = tile.rect.w * dot(rows[3], vec4(position, 1.0));
  float slope =
      abs(dot(geometric, normalize(rows[0].xyz))) + abs(dot(geometric, normalize(rows[1].xyz)));
  vec3 lift = geometric * (kShadowReach * slope + kNormalLiftTexels);
  if (dot(geometric, position) < 0.0) lift -= kEyeLiftTexels * normalize(position);
  vec4 clip = tile.to_clip * vec4(position + lift * texel_m, 1.0);
  vec3 p = clip.xyz / clip.w;
  vec2 texel = tile.rect.xy +
               clamp(p.xy * tile.rect.z, kShadowReach - tile.rect.z, tile.rect.z - kShadowReach);
  float lit = FilterShadow(texel + frame.shadow_jitter, max(p.z, 0.0));

  // The filter reaches round a thin wall, and would draw lines of light in a room's corners. So
  // there is none where something close by blocks the point itself.
  vec4 nearer = clip + tile.to_clip * vec4(to_light * texel_m * kContactTexels, 0.0);
  vec2 uv = texel / vec2(textureSize(shadow_atlas, 0));
  float contact = textureLod(shadow_atlas, vec3(uv, nearer.z / max(nearer.w, 1e-6)), 0.0) -
                  textureLod(shadow_atlas, vec3(uv, max(p.z, 0.0)), 0.0);
  return lit * (1.0 - smoothstep(0.0, 0.5, contact));
}

float Visibility(LightData light, vec3 position, vec3 geometric, vec3 to_light) {
  if (light.tiles == 0) return 1.0;
  int tile = light.first_tile;
  if (light.is_cube != 0) {
    tile += RemoraFacing(position - light.position);
  } else {
    // The finest cascade that holds the point. Jitter blurs the step to the next.
    for (; tile < light.first_tile + light.tiles - 1; ++tile) {
      vec2 p = abs((tiles[tile].to_clip * vec4(position, 1.0)).xy);
      float inner = kCascadeUsedShare - kShadowBorder / tiles[tile].rect.z +
                    kCascadeBlendShare * frame.shadow_jitter.x;
      if (max(p.x, p.y) < inner) break;
    }
  }
  return ReadTile(tiles[tile], position, geometric, to_light);
}

// The prop is a ball. Its shadow is worked out, so that moving it redraws no shadow map.
float PastProp(vec3 position, vec3 to_light, float distance_m) {
  vec3 to_centre = frame.prop.xyz - position;
  float along = dot(to_centre, to_light);
  if (frame.prop.w == 0.0 || along < 0.0 || along > distance_m) return 1.0;
  float radii = length(to_centre - along * to_light) / frame.prop.w;
  return smoothstep(kPropUmbraRadii, kPropPenumbraRadii, radii);
}

// Irradiance in lux, as KHR_lights_punctual defines it.
vec3 DirectLight(vec3 position, vec3 geometric, vec3 shading) {
  vec3 lux = vec3(0.0);
  for (int i = 0; i < frame.lights; ++i) {
    LightData light = lights[i];
    vec3 to_light = -light.direction;
    float distance_m = 1e30;
    float share = 1.0;
    if (light.is_directional == 0) {
      distance_m = max(length(light.position - position), 1e-3);
      to_light = (light.position - position) / distance_m;
      float cone =
          clamp(dot(light.direction, -to_light) * light.cone_scale + light.cone_offset, 0.0, 1.0);
      float reach = light.range_m > 0.0 ? distance_m / light.range_m : 0.0;
      share =
          cone * cone * max(1.0 - reach * reach * reach * reach, 0.0) / (distance_m * distance_m);
    }
    share *= dot(shading, to_light);
    if (dot(shading, to_light) <= 0.0 || share <= 0.0) continue;
    share *= PastProp(position, to_light, distance_m);
    share *= Visibility(light, position, geometric, to_light);
    lux += light.intensity * share;
  }
  return lux;
}
