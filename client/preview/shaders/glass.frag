#version 450
// Lights what lets light through, and blends it over the picture.
#include "bindings.glsl"
#include "remora.glsl"

#include "direct.glsl"
#include "material.glsl"

layout(location = 0) out vec4 out_radiance;  // Premultiplied.

// The share of light that glass reflects head on, for a refractive index of 1.5.
const float kGlassReflectance = 0.04;

void main() {
  vec4 base = BaseColor();
  vec3 geometric = GeometricNormal();
  vec3 shading = ShadingNormal(geometric);
  vec3 emission = Emission();
  if (base.a < material.alpha_cutoff) discard;

  vec3 cached = frame.indirect * RemoraSample(position, geometric, shading).irradiance;
  vec3 lux = cached + frame.direct * DirectLight(position, geometric, shading);
  float coverage = material.blends != 0 ? base.a : 1.0;
  float opacity = Opacity(base.a);
  // Clear glass would be invisible, so it reflects the mean light on it, by Schlick's formula.
  float grazing = max(1.0 - abs(dot(shading, normalize(position))), 1e-6);
  float fresnel = kGlassReflectance + (1.0 - kGlassReflectance) * pow(grazing, 5.0);
  float sheen = coverage * material.transmission * fresnel;
  vec3 nits = coverage * emission + (opacity * base.rgb * lux + sheen * cached) / kPi;
  out_radiance = vec4(ToUnits(nits), opacity + sheen);
}
