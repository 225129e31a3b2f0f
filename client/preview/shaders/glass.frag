#version 450
// Lights what lets light through, and blends it over the picture.
#include "bindings.glsl"
#include "lighting.glsl"
#include "material.glsl"

layout(location = 0) out vec4 out_radiance;  // Premultiplied.

// Without gloss clear glass would be invisible, so it reflects this share of the mean light on it.
float MatteSheen(vec3 shading) {
  return mix(kDielectricReflectance, 1.0, SchlickShare(abs(dot(shading, normalize(position)))));
}

void main() {
  vec4 base = BaseColor();
  vec2 finish = MetallicRoughness();
  vec3 geometric = GeometricNormal();
  vec3 shading = ShadingNormal(geometric);
  vec3 emission = Emission();
  if (base.a < material.alpha_cutoff) discard;

  Brdf brdf = MakeBrdf(position, shading, base.rgb, finish.x, finish.y);
  RemoraLight cached = RemoraSample(position, geometric, shading);
  Direct direct = DirectLight(position, geometric, shading, brdf, gl_FragCoord.xy);
  vec3 lux = frame.direct * direct.lux + frame.indirect * cached.irradiance;

  float clear = frame.matte != 0 ? 1.0 - finish.x : brdf.layer.base_share;
  float sheen = frame.matte != 0 ? MatteSheen(shading) : 0.0;
  float transmitted = clear * material.transmission;
  vec3 nits = emission + (brdf.layer.base_share - transmitted) * base.rgb / kPi * lux +
              frame.direct * direct.highlight_nits +
              frame.indirect * (Reflection(position, geometric, brdf, cached) +
                                transmitted * sheen / kPi * cached.irradiance);
  out_radiance = vec4(ToUnits(Coverage(base.a) * nits),
                      1.0 - Most(Transmittance(base, clear * (1.0 - sheen))));
}
