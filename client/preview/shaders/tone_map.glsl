// Curves from exposed light to what a display shows. Both are linear Rec. 709.

const float kMiddleGrey = 0.18;

// The filmic curve's slope at middle grey, in stops a stop. Steeper crushes shadows, and flatter
// looks washed out.
const float kContrast = 1.3;
// The share of grey that is mixed in before the curve, and taken out after it. More before turns
// bright colours white too soon, and less skews their hue. More after oversaturates.
const float kDesaturation = 0.12;
const float kResaturation = 0.06;

// The neutral curve is linear up to this displayed value. Higher leaves no room for highlights, and
// lower changes ordinary colours.
const float kKnee = 0.6;
// A colour is half white where the square of its excess over the knee, in units of the room above
// the knee, is this. Larger keeps lamps saturated, and smaller bleaches sunlit surfaces.
const float kHalfWhiteExcessSquared = 150.0;

// A sigmoid in stops, through middle grey. It works on a paler colour, so that bright light fades
// to white as on film, and gives the colour back afterwards.
vec3 Filmic(vec3 c) {
  vec3 pale = mix(c, vec3(dot(c, vec3(1.0 / 3.0))), kDesaturation);
  vec3 curve = pow(max(pale, 1e-12) / kMiddleGrey, vec3(kContrast));
  c = curve / (curve + 1.0 / kMiddleGrey - 1.0);
  return mix(c, vec3(dot(c, vec3(1.0 / 3.0))), -kResaturation);
}

// Leaves colours as they are up to a knee, and keeps their hue above it.
vec3 Neutral(vec3 c) {
  float peak = Most(c);
  if (peak <= kKnee) return c;
  float over = (peak - kKnee) / (1.0 - kKnee);
  float mapped = kKnee + (1.0 - kKnee) * over / (1.0 + over);
  return mix(c / peak, vec3(1.0), over * over / (over * over + kHalfWhiteExcessSquared)) * mapped;
}

// AgX, with the parameters of Blender 4's default view. They are facts, not for tuning.
const vec2 kAgxStops = vec2(-10.0, 6.5);  // Black and white, from middle grey.
const float kAgxSlope = 2.4;              // At middle grey, over that whole range.
const float kAgxEndPower = 1.5;
const float kAgxGamma = 2.4;
const float kAgxHueShiftShare = 0.4;  // What is kept of the curve's shift in hue.
// From Rec. 709 to the paler primaries that the curve works in, and from its result back.
const mat3 kAgxInset = mat3(0.544815, 0.140417, 0.088810,  //
                            0.373787, 0.754138, 0.178872,  //
                            0.081398, 0.105445, 0.732318);
const mat3 kAgxOutset = mat3(1.964887, -0.299313, -0.164353,  //
                             -0.855988, 1.326398, -0.238184,  //
                             -0.108899, -0.027085, 1.402537);

// Two hyperbolas that meet at middle grey, and end at black and at white.
float AgxCurve(float light) {
  float stops = clamp(log2(max(light, 1e-12) / kMiddleGrey), kAgxStops.x, kAgxStops.y);
  float grey = pow(kMiddleGrey, 1.0 / kAgxGamma);
  float end_stops = stops < 0.0 ? kAgxStops.x : kAgxStops.y;
  float room = stops < 0.0 ? grey : 1.0 - grey;
  // The tangent's rise here and at the end, in units of the room.
  vec2 rise = abs(vec2(stops, end_stops)) * kAgxSlope / (kAgxStops.y - kAgxStops.x) / room;
  vec2 bent = pow(max(rise, 1e-6), vec2(-kAgxEndPower));
  float share = pow(1.0 + bent.x - bent.y, -1.0 / kAgxEndPower);
  return pow(max(grey + sign(stops) * room * share, 1e-9), kAgxGamma);
}

// Where the middle channel lies between the other two is the hue, so that is what is put back.
vec3 Agx(vec3 c) {
  vec3 pale = kAgxInset * c;
  vec3 curved = vec3(AgxCurve(pale.r), AgxCurve(pale.g), AgxCurve(pale.b));
  vec3 hue = (pale - Least(pale)) / max(Most(pale) - Least(pale), 1e-12);
  vec3 unshifted = mix(vec3(Least(curved)), vec3(Most(curved)), hue);
  c = kAgxOutset * mix(unshifted, curved, kAgxHueShiftShare);
  // A colour beyond the display's gets white added, and keeps its luminance.
  vec3 inside = c - min(Least(c), 0.0);
  return inside * dot(c, kLuminance) / max(dot(inside, kLuminance), 1e-12);
}

vec3 ToneMapped(vec3 c) {
  if (frame.tone_map == kToneFilmic) c = Filmic(c);
  if (frame.tone_map == kToneNeutral) c = Neutral(c);
  if (frame.tone_map == kToneAgx) c = Agx(c);
  return clamp(c, 0.0, 1.0);
}
