#version 450
// Cuts holes into a shadow map. Glass covers its share of every block of 4 x 4 texels, which is
// what the shadow filter averages over.
#include "frame.glsl"
#include "material.glsl"

void main() {
  // Two Latin squares. Swapping them makes the two faces of a pane stop light independently.
  ivec2 texel = ivec2(gl_FragCoord.xy) & 3;
  int a = texel.x ^ texel.y;
  int b = texel.x ^ ((0x78 >> (2 * texel.y)) & 3);
  int rank = gl_FrontFacing ? 4 * a + b : 4 * b + a;
  vec3 passes = Transmittance(BaseColor(), 1.0 - MetallicRoughness().x);
  float opacity = 1.0 - passes[ChannelOfBand(int(gl_FragCoord.y) / kAtlasHeight)];
  if (opacity * 16.0 < float(rank) + 0.5) discard;
}
