// The share of a light that reaches a point.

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

// The taps that look for what blocks a light of some size, and those that then measure its shadow.
// More take longer. Fewer of the first miss the outer penumbra, and of the second leave grain.
const int kSearchTaps = 32;
const int kFilterTaps = 16;
// The search reaches this far from the point: in a lamp's own radii, and for a directional light
// behind blockers this far away. Further misses small blockers, and nearer cuts off wide penumbras.
const float kMaxLampSpread = 3.0;
const float kMaxSunSpreadM = 30.0;
// A blocker counts if it is this share of the way to where the tap's ray would meet it. More lets
// light through between near and far blockers, and less darkens the foot of a wall.
const float kSearchTolerance = 0.7;
const float kFilterTolerance = 0.25;

float TexelSize(TileData tile, vec3 position) {
  return tile.rect.w * (tile.to_clip * vec4(position, 1.0)).w;
}

// The place in the atlas of a point of the tile's clip plane.
vec2 TexelAt(TileData tile, vec2 clip, int band) {
  return tile.rect.xy + vec2(0.0, band * kAtlasHeight) +
         clamp(clip * tile.rect.z, kShadowReach - tile.rect.z, tile.rect.z - kShadowReach);
}

float HardShadow(TileData tile, int band, vec3 position, vec3 geometric, vec3 to_light) {
  // The point is lifted until the whole filter lies in front of its own triangle, so it needs no
  // depth bias. A step towards the eye takes it clear of the other walls of a corner.
  mat4 rows = transpose(tile.to_clip);
  float texel_m = TexelSize(tile, position);
  float slope =
      abs(dot(geometric, normalize(rows[0].xyz))) + abs(dot(geometric, normalize(rows[1].xyz)));
  vec3 lift = geometric * (kShadowReach * slope + kNormalLiftTexels);
  if (dot(geometric, position) < 0.0) lift -= kEyeLiftTexels * normalize(position);
  vec4 clip = tile.to_clip * vec4(position + lift * texel_m, 1.0);
  vec3 p = clip.xyz / clip.w;
  vec2 texel = TexelAt(tile, p.xy, band);
  float lit = FilterShadow(texel + frame.shadow_jitter, max(p.z, 0.0));

  // The filter reaches round a thin wall, and would draw lines of light in a room's corners. So
  // there is none where something close by blocks the point itself.
  vec4 nearer = clip + tile.to_clip * vec4(to_light * texel_m * kContactTexels, 0.0);
  vec2 uv = texel / vec2(textureSize(shadow_atlas, 0));
  float contact = textureLod(shadow_atlas, vec3(uv, nearer.z / max(nearer.w, 1e-6)), 0.0) -
                  textureLod(shadow_atlas, vec3(uv, max(p.z, 0.0)), 0.0);
  return lit * (1.0 - smoothstep(0.0, 0.5, contact));
}

TileData TileAt(LightData light, vec3 position) {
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
  return tiles[tile];
}

// The metres from one depth to another in a directional light's tile.
float TowardsSun(TileData tile, float from, float to) {
  return (to - from) / length(transpose(tile.to_clip)[2].xyz);
}

// Soft shadows follow Fernando 2005. A blocker's spread is what the light's size is multiplied by
// to give the width of its penumbra. This is that of the first blocker on the way from the light to
// `tap`, or zero if none stands above the surface.
float SpreadAt(LightData light, int band, vec3 position, vec3 geometric, vec3 to_light, vec3 tap) {
  TileData tile = TileAt(light, tap);
  vec4 clip = tile.to_clip * vec4(tap, 1.0);
  float depth = texelFetch(shadow_depths, ivec2(TexelAt(tile, clip.xy / clip.w, band)), 0).r;
  if (depth == 0.0) return 0.0;
  bool is_sun = light.kind == kLightDirectional;
  vec3 blocker = is_sun ? tap + to_light * TowardsSun(tile, clip.z, depth)
                        : mix(light.position, tap, clip.z / (clip.w * depth));
  if (dot(blocker - position, geometric) < kShadowReach * TexelSize(tile, tap)) return 0.0;
  float along_m = max(dot(blocker - position, to_light), 0.0);
  return is_sun ? along_m : along_m / max(dot(light.position - blocker, to_light), 1e-6);
}

// Point `i` of `count` that cover the unit square evenly.
vec2 Lattice(int i, int count, vec2 noise) {
  return fract(vec2((float(i) + noise.x) / float(count), float(i) * 0.618034 + noise.y));
}

// A unit vector across `axis`, turned by a share of the circle.
vec3 Around(vec3 axis, float turn) {
  vec3 x = Across(axis, vec3(0.0, 1.0, 0.0));
  return cos(2.0 * kPi * turn) * x + sin(2.0 * kPi * turn) * cross(axis, x);
}

// From the light's middle, across `to_light`.
vec3 PointOfLight(LightData light, vec3 to_light, vec2 u) {
  if (light.kind != kLightRectangle) return light.radius * sqrt(u.x) * Around(to_light, u.y);
  vec3 point = (2.0 * u.x - 1.0) * light.half_width + (2.0 * u.y - 1.0) * light.half_height;
  return point - to_light * dot(point, to_light);
}

// The mean spread of what stands between the point and any part of the light, or zero.
float FindSpread(LightData light, int band, vec3 position, vec3 geometric, vec3 to_light,
                 vec2 noise) {
  float widest = kMaxLampSpread;
  if (light.kind == kLightDirectional) {
    TileData tile = tiles[light.first_tile];
    widest = min(TowardsSun(tile, (tile.to_clip * vec4(position, 1.0)).z, 1.0), kMaxSunSpreadM);
  }
  vec2 sum = vec2(0.0);
  for (int i = 0; i < kSearchTaps; ++i) {
    // Taps crowd towards the point, to find the blockers that are close to it.
    vec2 u = Lattice(i, kSearchTaps, noise);
    float reach = widest * u.x * sqrt(u.x);
    vec3 tap = position + reach * light.radius * Around(to_light, u.y);
    float spread = SpreadAt(light, band, position, geometric, to_light, tap);
    if (spread > kSearchTolerance * reach) sum += vec2(min(spread, widest), 1.0);
  }
  return sum.x / max(sum.y, 1.0);
}

float SoftShadow(LightData light, int band, vec3 position, vec3 geometric, vec3 to_light,
                 vec2 noise, float mean_spread) {
  float lit = 0.0;
  for (int i = 0; i < kFilterTaps; ++i) {
    vec3 offset = PointOfLight(light, to_light, Lattice(i, kFilterTaps, noise)) * mean_spread;
    float spread = SpreadAt(light, band, position, geometric, to_light, position + offset);
    if (spread * light.radius <= kFilterTolerance * length(offset)) lit += 1.0;
  }
  return lit / float(kFilterTaps);
}

// `noise` differs from pixel to pixel and from frame to frame.
vec3 Visibility(LightData light, vec3 position, vec3 geometric, vec3 to_light, vec2 noise) {
  if (light.tiles == 0) return vec3(1.0);
  TileData tile = TileAt(light, position);
  vec3 lit = vec3(0.0);
  for (int band = 0; band < frame.shadow_bands; ++band) {
    float share = HardShadow(tile, band, position, geometric, to_light);
    if (light.radius > 0.0) {
      // What hides the light's middle sets the width. A search from there would find blockers
      // further off, and their wider filter would reach round a room's corner.
      float spread = SpreadAt(light, band, position, geometric, to_light, position);
      if (spread == 0.0 && share > 0.0) {
        spread = FindSpread(light, band, position, geometric, to_light, noise);
      }
      // A penumbra that is narrower than the hard shadow's filter is left to that.
      if (spread * light.radius > kShadowReach * TexelSize(tile, position)) {
        share = SoftShadow(light, band, position, geometric, to_light, noise, spread);
      }
    }
    if (band == 0) lit = vec3(share);
    lit[ChannelOfBand(band)] = share;
  }
  return lit;
}

// The prop is a ball. Its shadow is worked out, so that moving it redraws no shadow map.
float PastProp(vec3 position, vec3 to_light, float distance_m, float light_radius_rad) {
  vec3 to_centre = frame.prop.xyz - position;
  float along = dot(to_centre, to_light);
  if (frame.prop.w == 0.0 || along < 0.0 || along > distance_m) return 1.0;
  float radii = length(to_centre - along * to_light) / frame.prop.w;
  float blur = along * light_radius_rad / frame.prop.w;
  // A light that looks larger than the ball is never all hidden.
  float darkest = 1.0 - 1.0 / max(blur * blur, 1.0);
  float outside = smoothstep(abs(kPropUmbraRadii - blur), kPropPenumbraRadii + blur, radii);
  return mix(darkest, 1.0, outside);
}
