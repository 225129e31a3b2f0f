// Direct light from the scene's lights, with shadows.
#include "brdf.glsl"
#include "shadows.glsl"

struct Direct {
  vec3 lux;
  vec3 highlight_nits;  // What the glossy layer sends to the eye.
};

// An edge's term in Lambert's formula for a polygon.
float EdgeIntegral(vec3 from, vec3 to) {
  // The difference keeps the precision of a small, distant edge.
  vec3 normal = cross(from, to - from);
  float sine = length(normal);
  return sine > 0.0 ? atan(sine, dot(from, to)) * normal.z / sine : 0.0;
}

// The share of a cosine lobe about z that a parallelogram covers.
float FormFactor(vec3 centre, vec3 half_width, vec3 half_height) {
  vec3 corners[4] = vec3[](centre - half_width - half_height, centre + half_width - half_height,
                           centre + half_width + half_height, centre - half_width + half_height);
  // Edges are cut at the horizon, and one more joins the places where the outline sets and rises.
  vec3 sets = vec3(0.0), rises = vec3(0.0);
  float sum = 0.0;
  for (int i = 0; i < 4; ++i) {
    vec3 from = corners[i], to = corners[(i + 1) & 3];
    if (from.z <= 0.0 && to.z <= 0.0) continue;
    if (from.z <= 0.0) from = rises = mix(from, to, from.z / (from.z - to.z));
    else if (to.z <= 0.0) to = sets = mix(from, to, from.z / (from.z - to.z));
    sum += EdgeIntegral(from, to);
  }
  return abs(sum + EdgeIntegral(sets, rises)) / (2.0 * kPi);
}

Direct FromRectangle(LightData light, vec3 position, vec3 shading, Brdf brdf) {
  Direct direct = Direct(vec3(0.0), vec3(0.0));
  mat3 shape = mat3(light.position - position, light.half_width, light.half_height);
  // How far its middle, and then its corners, are above the horizon.
  vec3 heights = shading * shape;
  float reach = abs(heights.y) + abs(heights.z);
  if (dot(shape[0], light.direction) >= 0.0 || heights.x + reach <= 0.0) return direct;

  vec3 nits = light.intensity / (4.0 * length(light.half_width) * length(light.half_height));
  vec3 x = Across(shading, light.direction);
  mat3 seen = transpose(mat3(x, cross(shading, x), shading)) * shape;
  direct.lux = kPi * nits * FormFactor(seen[0], seen[1], seen[2]);
  if (IsGlossy(brdf)) {
    seen = LobeToCosine(brdf) * shape;
    float risen = min(0.5 + 0.5 * heights.x / max(reach, 1e-9), 1.0);
    direct.highlight_nits =
        brdf.layer.albedo * nits * risen * FormFactor(seen[0], seen[1], seen[2]);
  }
  return direct;
}

// The mean of the clamped cosine over a round light, which may be partly below the horizon.
float MeanCosine(float cosine, float radius_rad) {
  if (abs(cosine) >= radius_rad) return max(cosine, 0.0);
  return (cosine + radius_rad) * (cosine + radius_rad) / (4.0 * radius_rad);
}

// Cones, ranges and units are those of KHR_lights_punctual.
Direct DirectLight(vec3 position, vec3 geometric, vec3 shading, Brdf brdf, vec2 pixel) {
  vec2 noise = fract(vec2(dot(pixel, vec2(0.7548777, 0.5698403)),
                          dot(pixel, vec2(0.4142136, 0.7320508))) + frame.shadow_jitter);
  Direct sum = Direct(vec3(0.0), vec3(0.0));
  for (int i = 0; i < frame.lights; ++i) {
    LightData light = lights[i];
    vec3 to_light = -light.direction;
    float distance_m = 1e30;
    float radius_rad = light.radius;
    float share = 1.0;
    if (light.kind != kLightDirectional) {
      distance_m = max(length(light.position - position), 1e-3);
      to_light = (light.position - position) / distance_m;
      radius_rad = min(light.radius / distance_m, 1.0);
      float cone =
          clamp(dot(light.direction, -to_light) * light.cone_scale + light.cone_offset, 0.0, 1.0);
      float reach = light.range_m > 0.0 ? distance_m / light.range_m : 0.0;
      share = cone * cone * max(1.0 - reach * reach * reach * reach, 0.0);
    }
    if (share <= 0.0) continue;

    Direct one = Direct(vec3(0.0), vec3(0.0));
    if (light.kind == kLightRectangle) {
      one = FromRectangle(light, position, shading, brdf);
    } else {
      if (light.kind != kLightDirectional) share /= pow(max(distance_m, light.radius), 2.0);
      one.lux = light.intensity * MeanCosine(dot(shading, to_light), radius_rad);
      if (IsGlossy(brdf)) {
        one.highlight_nits = light.intensity * RoundHighlight(brdf, to_light, radius_rad);
      }
    }
    if (one.lux == vec3(0.0)) continue;
    if (light.casts_shadow != 0) share *= PastProp(position, to_light, distance_m, radius_rad);
    vec3 arrives = share * Visibility(light, position, geometric, to_light, noise);
    sum.lux += one.lux * arrives;
    sum.highlight_nits += one.highlight_nits * arrives;
  }
  return sum;
}
