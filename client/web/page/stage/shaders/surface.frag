// Fills the G-buffer.
layout(location = 0) out uvec4 out_surface;
layout(location = 1) out uvec2 out_finish;

void main() {
  vec4 base = BaseColor();
  vec3 geometric = GeometricNormal();
  vec3 shading = ShadingNormal(geometric);
  // The upper half of each float, which keeps its whole range.
  uvec3 emission = (floatBitsToUint(Emission()) + 0x8000u) >> 16;
  uvec2 finish = uvec2(clamp(MetallicRoughness(), 0.0, 1.0) * 255.0 + 0.5);
#ifdef CUT_OUT
  if (base.a < material.alpha_cutoff) discard;
#endif
  uvec3 root = uvec3(sqrt(clamp(base.rgb, 0.0, 1.0)) * 1023.0 + 0.5);
  out_surface = uvec4(packSnorm2x16(RemoraToOctahedron(geometric)),
                      packSnorm2x16(RemoraToOctahedron(shading)),
                      root.r | root.g << 10 | root.b << 20,
                      floatBitsToUint(dot(position, frame.forward)));
  out_finish = uvec2(emission.r | emission.g << 16, emission.b | finish.x << 16 | finish.y << 24);
}
