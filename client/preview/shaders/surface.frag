#version 450
// Fills the G-buffer.
#include "bindings.glsl"
#include "material.glsl"

// Without a discard, depth is tested before the shader runs.
layout(constant_id = 0) const bool kCutOut = false;

layout(location = 0) out uvec4 out_surface;
layout(location = 1) out vec4 out_emission;
layout(location = 2) out vec4 out_normal;  // For the mirror, which gathers misses.
layout(location = 3) out vec2 out_metallic_roughness;

void main() {
  vec4 base = BaseColor();
  vec3 geometric = GeometricNormal();
  vec3 shading = ShadingNormal(geometric);
  out_emission = vec4(ToUnits(Emission()), 0.0);
  out_normal = vec4(geometric * 0.5 + 0.5, 0.0);
  out_metallic_roughness = MetallicRoughness();
  if (kCutOut && base.a < material.alpha_cutoff) discard;
  uvec3 albedo = uvec3(sqrt(clamp(base.rgb, 0.0, 1.0)) * 1023.0 + 0.5);
  out_surface = uvec4(packSnorm2x16(RemoraToOctahedron(geometric)),
                      packSnorm2x16(RemoraToOctahedron(shading)),
                      albedo.r | albedo.g << 10 | albedo.b << 20, object_and_mirrored.x);
}
