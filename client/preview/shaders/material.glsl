// From a rasterised triangle and its material to a point of a surface.

layout(set = 1, binding = 0) uniform Material { MaterialData material; };
layout(set = 1, binding = 1) uniform sampler2D color_map;
layout(set = 1, binding = 2) uniform sampler2D normal_map;
layout(set = 1, binding = 3) uniform sampler2D emission_map;
layout(set = 1, binding = 4) uniform sampler2D metallic_roughness_map;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 uvs;
layout(location = 3) in vec4 color;
layout(location = 4) flat in uvec2 object_and_mirrored;

// Frames are averaged, which filters too. A sharper mip level also keeps distant cut-outs whole.
// In mip levels: lower shimmers while the camera moves, and higher blurs textures.
const float kMipBias = -0.75;

vec2 Uv(int map) {
  vec4 u = material.uv_rows[2 * map], v = material.uv_rows[2 * map + 1];
  vec3 uv = vec3(u.w == 0.0 ? uvs.xy : uvs.zw, 1.0);
  return vec2(dot(u.xyz, uv), dot(v.xyz, uv));
}

vec4 BaseColor() { return material.base_color * color * texture(color_map, Uv(0), kMipBias); }

vec2 MetallicRoughness() {
  return vec2(material.metallic, material.roughness) *
         texture(metallic_roughness_map, Uv(3), kMipBias).bg;
}

// The share of a pixel that the surface fills.
float Coverage(float alpha) {
  if (alpha < material.alpha_cutoff) return 0.0;
  return material.blends != 0 ? alpha : 1.0;
}

// The share of light that passes straight through, where `clear` of it enters the surface's base.
vec3 Transmittance(vec4 base, float clear) {
  return mix(vec3(1.0), clear * material.transmission * base.rgb, Coverage(base.a));
}

bool SeesFront() { return gl_FrontFacing != (object_and_mirrored.y != 0u); }

vec3 Emission() {
  if (material.emission_nits == vec3(0.0)) return vec3(0.0);
  vec3 nits = material.emission_nits * texture(emission_map, Uv(2), kMipBias).rgb;
  return SeesFront() || material.double_sided != 0 ? nits : vec3(0.0);
}

vec3 NormalizeOr(vec3 v, vec3 fallback) {
  float squared = dot(v, v);
  return squared > 1e-30 ? v * inversesqrt(squared) : fallback;
}

// The triangle's own normal, on the side of the eye. Neighbouring pixels' positions lie in its
// plane even beyond its edges, and neither winding nor mirroring comes into it.
vec3 GeometricNormal() {
  vec3 to_eye = -normalize(position);
  vec3 n = NormalizeOr(cross(dFdx(position), dFdy(position)), to_eye);
  return dot(n, to_eye) < 0.0 ? -n : n;
}

vec3 ShadingNormal(vec3 geometric) {
  vec3 n = NormalizeOr(normal, geometric);
  if (dot(n, geometric) < 0.0) n = -n;
  if (material.normal_scale == 0.0) return n;

  // The tangents are the directions in which u grows and v falls. A back face mirrors the front.
  vec2 uv = Uv(1);
  vec2 uv_x = dFdx(uv), uv_y = dFdy(uv);
  vec3 p_x = dFdx(position), p_y = dFdy(position);
  float side = sign(uv_x.x * uv_y.y - uv_x.y * uv_y.x) * (SeesFront() ? 1.0 : -1.0);
  vec3 along_u = side * (p_x * uv_y.y - p_y * uv_x.y);
  vec3 along_v = side * (p_y * uv_x.x - p_x * uv_y.x);
  vec3 tangent = NormalizeOr(along_u - n * dot(n, along_u), vec3(0.0));
  vec3 bitangent = cross(n, tangent) * -sign(dot(cross(n, tangent), along_v));
  vec3 bump = texture(normal_map, uv, kMipBias).xyz * 2.0 - 1.0;
  return NormalizeOr(material.normal_scale * (bump.x * tangent + bump.y * bitangent) + bump.z * n,
                     n);
}
