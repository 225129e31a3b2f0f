// The glossy layer of glTF's metallic-roughness material, as the preview and the server's reference
// pictures both have it. Written in the subset that GLSL, C++ and CUDA all compile.

// The share of light that a dielectric reflects head on, for glTF's refractive index of 1.5.
REMORA_CONST float kDielectricReflectance = 0.04f;
// Smaller makes a lamp's highlight too small to be found, and larger blurs a mirror.
REMORA_CONST float kLeastRoughness = 0.045f;

// The eye or the light sees the share 2 c / (c + this) of the facets that face it.
REMORA_FN float SmithRoot(float alpha, float cosine) {
  return sqrt(mix(cosine * cosine, 1.0f, alpha * alpha));
}

// Smith's height-correlated masking and shadowing, over 4 times both cosines.
REMORA_FN float SmithVisibility(float alpha, float cos_eye, float cos_light) {
  return 0.5f / (cos_light * SmithRoot(alpha, cos_eye) + cos_eye * SmithRoot(alpha, cos_light));
}

// How far Schlick's reflectance has gone from that head on to that at a grazing angle.
REMORA_FN float SchlickShare(float cosine) {
  float x = clamp(1.0f - cosine, 0.0f, 1.0f);
  return x * x * x * x * x;
}

// For one direction of view.
struct GlossLayer {
  // Its reflectances. They include the light that scatters more than once in it (Turquin 2019),
  // without which rough metal is too dark.
  vec3 head_on;
  vec3 grazing;
  vec3 albedo;       // What it reflects of even light.
  float base_share;  // What passes it, to be scattered by the base or let through.
};

// `parts` is from GgxAlbedo in ggx.h.
REMORA_FN GlossLayer MakeGlossLayer(vec3 color, float metallic, vec2 parts) {
  float lost = 1.0f / (parts.x + parts.y) - 1.0f;
  float dielectric = (1.0f - metallic) * (1.0f + kDielectricReflectance * lost);
  vec3 metal = metallic * (1.0f + color * lost);
  GlossLayer layer;
  layer.head_on = dielectric * kDielectricReflectance + metal * color;
  layer.grazing = dielectric + metal;
  layer.albedo = layer.head_on * parts.x + layer.grazing * parts.y;
  layer.base_share =
      max(1.0f - metallic - dielectric * (kDielectricReflectance * parts.x + parts.y), 0.0f);
  return layer;
}
