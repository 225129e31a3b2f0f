// Stretches the picture over the canvas, which is as large as the whole of `history`.
uniform sampler2D history;
uniform vec2 history_size;

out vec4 out_color;

// The dither's range, in steps of an 8-bit colour. More shows as grain, and less leaves bands.
const float kDitherSteps = 0.8;

void main() {
  vec2 whole = vec2(textureSize(history, 0));
  vec2 place = min(gl_FragCoord.xy / whole * history_size, history_size - 0.5);
  vec3 c = clamp(textureLod(history, place / whole, 0.0).rgb, 1e-9, 1.0);
  c = mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, greaterThan(c, vec3(0.0031308)));
  float dither = fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403))) - 0.5;
  out_color = vec4(c + dither * kDitherSteps / 255.0, 1.0);
}
