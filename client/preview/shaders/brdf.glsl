// glTF's metallic-roughness material: a GGX layer over a Lambertian base.
#include "ggx.glsl"

struct Brdf {
  vec3 normal;  // The shading normal, turned if need be so that the eye sees its front.
  vec3 to_eye;
  float roughness;
  float single_albedo;  // Of a white layer, by the first scattering alone.
  GlossLayer layer;
};

Brdf MatteBrdf(vec3 normal) {
  return Brdf(normal, normal, 1.0, 1.0, GlossLayer(vec3(0.0), vec3(0.0), vec3(0.0), 1.0));
}

bool IsGlossy(Brdf brdf) { return brdf.layer.albedo != vec3(0.0); }

Brdf MakeBrdf(vec3 position, vec3 normal, vec3 color, float metallic, float roughness) {
  if (frame.matte != 0) return MatteBrdf(normal);
  vec3 to_eye = -normalize(position);
  normal = normalize(normal + to_eye * max(kLeastCosine - dot(normal, to_eye), 0.0));
  roughness = max(roughness, kLeastRoughness);
  vec2 place = vec2(sqrt(max(dot(normal, to_eye), 0.0)), roughness) * float(kAlbedoTableSide - 1);
  vec2 parts = textureLod(albedo_table, (place + 0.5) / float(kAlbedoTableSide), 0.0).xy;
  return Brdf(normal, to_eye, roughness, parts.x + parts.y, MakeGlossLayer(color, metallic, parts));
}

// The middle of the lobe. That of a rough surface leans from the mirror's direction to the normal
// (Lagarde and de Rousiers 2014).
vec3 LobeAxis(Brdf brdf) {
  float alpha = brdf.roughness * brdf.roughness;
  float share = (1.0 - alpha) * (sqrt(1.0 - alpha) + alpha);
  return normalize(mix(brdf.normal, reflect(-brdf.to_eye, brdf.normal), share));
}

// The mean over a disc of GGX's density of slopes, which has the form of the light on a floor under
// a round lamp. All three lengths are slopes, and are given squared.
float MeanSlopeDensity(float alpha2, float centre2, float radius2) {
  float a = alpha2 + centre2 - radius2;
  float r = sqrt(a * a + 4.0 * alpha2 * radius2);
  // The two forms are equal, and each keeps its precision on its own side.
  return a > 0.0 ? 2.0 * alpha2 / (kPi * r * (r + a)) : (r - a) / (2.0 * kPi * r * radius2);
}

// The cd/m² for each lux, measured facing the light, from a round light of this angular radius.
vec3 RoundHighlight(Brdf brdf, vec3 to_light, float radius_rad) {
  float cos_light = dot(brdf.normal, to_light);
  if (cos_light <= 0.0) return vec3(0.0);
  vec3 halfway = normalize(to_light + brdf.to_eye);
  vec3 tilt = cross(brdf.normal, halfway);
  float cos2 = max(1.0 - dot(tilt, tilt), 1e-6);
  float cos_half = clamp(dot(halfway, to_light), kLeastCosine, 1.0);
  float alpha = brdf.roughness * brdf.roughness;
  float density = MeanSlopeDensity(alpha * alpha, dot(tilt, tilt) / cos2,
                                   radius_rad * radius_rad / (4.0 * cos_half));
  vec3 fresnel = mix(brdf.layer.head_on, brdf.layer.grazing, SchlickShare(cos_half));
  return fresnel * density / (cos2 * cos2) * cos_light *
         SmithVisibility(alpha, dot(brdf.normal, brdf.to_eye), cos_light);
}

// Takes directions to a space in which the lobe is a cosine about z (Heitz et al. 2016). The widths
// give a smooth surface GGX's own lobe, and a rough one the right peak.
mat3 LobeToCosine(Brdf brdf) {
  vec3 axis = LobeAxis(brdf);
  vec3 side = Across(axis, brdf.normal);
  float alpha = brdf.roughness * brdf.roughness;
  float width = 2.0 * alpha * sqrt(brdf.single_albedo);
  float narrowing = mix(dot(brdf.normal, brdf.to_eye), 1.0, alpha);
  return transpose(mat3(side / (width * narrowing), cross(axis, side) / width, axis));
}
