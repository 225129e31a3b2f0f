#version 450
// Multiplies the picture by the hue of tinted glass. A blend has one alpha for all three colours,
// so glass.frag can only dim them alike.
#include "frame.glsl"
#include "material.glsl"

layout(location = 0) out vec4 out_factor;

void main() {
  vec3 passes = Transmittance(BaseColor(), 1.0 - MetallicRoughness().x);
  out_factor = vec4(passes / max(Most(passes), 1e-6), 1.0);
}
