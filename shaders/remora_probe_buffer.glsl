// The words that shaders read of reflection probes, and the numbers that they read them with.
// Written in the subset that GLSL and C++ both compile.
//
// The client's buffer is an array of words:
//
//   word 0     the number of entries in the table of cubes, less one. It is a power of two
//   word 1     a bit for each level that has probes
//   word 2     where the table of cubes begins
//   word 3     where the maps begin: kRemoraProbeWords for each slot
//   word 4 + s slot s: the probe's place in its cell on x, y and z, and its weight, a byte each
//
// A cube is the eight cells around a corner of the lattice. Its entry has the key of its lowest
// cell, and then for each cell 16 bits: the slot of its probe plus one, or zero. A search starts at
// the key's hash and goes on to the next entry until it meets the key or zero.
//
// A slot's maps are a float, the cd/m² that a texel of 1 stands for; the map of nearness; the maps
// of radiance, sharpest first; and its sources. Each map has a border of one texel, so that no
// look-up wraps. A source is a bright part of the probe's view, which the tails of the rough maps'
// lobes leave out. It has a texel for its flux over 4 pi, and then eight half floats: its direction
// and spread, the plane of its nearness, and its middle's nearness.
#ifndef REMORA_PROBE_BUFFER_GLSL
#define REMORA_PROBE_BUFFER_GLSL

#include "remora_probe.glsl"

REMORA_CONST int kRemoraProbeMaps = 6;
REMORA_CONST uint kRemoraProbeIndexWords = 4u;
REMORA_CONST uint kRemoraCubeWords = 6u;
REMORA_CONST uint kRemoraProbeSources = 8u;
REMORA_CONST uint kRemoraSourceWords = 5u;
REMORA_CONST uint kRemoraFirstSourceWord = 7965u;
REMORA_CONST uint kRemoraProbeWords =
    kRemoraFirstSourceWord + kRemoraProbeSources * kRemoraSourceWords;
REMORA_CONST float kRemoraSphereSteradians = 12.566371f;

// Map 0 is a mirror's. Each further one is filtered for a GGX alpha this many times that of the one
// before, and the last for an alpha of 1, which makes it irradiance / pi, less the sources.
REMORA_CONST float kRemoraAlphaPerMap = 2.1f;

// Which probes serve a point: see RemoraConsiderLevel.
//
// A point is lifted off its surface by this share of the probes' spacing. Smaller, the surface
// hides its own points from a probe; larger looks from above what stands on it.
REMORA_CONST float kRemoraProbeLift = 0.01f;
// A probe has no weight for a point that lies this share of its distance behind what it sees.
// Smaller takes the rounding of distances for a wall; larger looks through walls.
REMORA_CONST float kRemoraProbeHiddenShare = 0.08f;
// A probe's weight falls with this plus its distance squared. Smaller draws a spot around each
// probe; larger favours far probes over near ones.
REMORA_CONST float kRemoraProbeNearDistance = 0.1f;
// A level gives the whole answer once its probes cover 1/this of the filter's weight. Larger lets
// one far probe decide; smaller mixes in coarser probes, and takes time.
REMORA_CONST float kRemoraProbeCoverageGain = 8.0f;
// Each level counts this much of the one below. Larger lets far probes blur what near ones know;
// smaller makes the change of level a visible edge.
REMORA_CONST float kRemoraProbeLevelWeight = 0.15f;
// With less weight than this in all, probes hand over to the cells. Larger loses reflections in
// corners; smaller draws an edge where the last probe ends.
REMORA_CONST float kRemoraLeastProbeWeight = 0.0005f;

// What a lobe meets: see RemoraTraceProbe.
//
// The steps along its middle ray. Fewer step over pillars; more take time.
REMORA_CONST int kRemoraProbeSteps = 7;
// It is blocked gradually, over this times its alpha as a share of the distance. Smaller draws
// sharp outlines in rough reflections; larger lets it graze the surface that it starts from.
REMORA_CONST float kRemoraLobeSoftness = 0.25f;
// It bends away from the surface by this times its alpha at most, as its lower part is cut off.
// Smaller reflects the surface itself; larger loses what lies on the horizon.
REMORA_CONST float kRemoraLobeBend = 0.7f;
// What is still below the horizon is taken out, but leaves this share of the light at least.
// Smaller lets that guess turn a reflection black; larger lets sunlit ground shine in itself.
REMORA_CONST float kRemoraLeastRisenShare = 0.4f;
// It is read this many times as wide at most, where it ends near the probe. Smaller is too sharp
// there; larger mixes in what is far behind.
REMORA_CONST float kRemoraMostLobeWidening = 2.0f;

// Its tail: see RemoraGatherSources.
//
// A narrow lobe's tail begins where the cosine is 1 less this, at 18 degrees. Smaller shows the
// sources as blobs; larger leaves more bright light to one ray.
REMORA_CONST float kRemoraTailFrom = 0.05f;
// A source sinks below the horizon over this many times its spread. Smaller draws terminators on
// curved surfaces; larger lets it shine from behind.
REMORA_CONST float kRemoraSourceSoftness = 1.5f;

// How the cells' irradiance corrects the probes: see RemoraMatchCells.
//
// The sources are dimmed or brightened to explain it, by this factor at most. Smaller leaves
// reflections dark where a point sees more than its probes; larger takes a baked lamp for them.
REMORA_CONST float kRemoraMostSourceGain = 2.0f;
// Sources weaker than this share of the other light are left as they are. Smaller flickers with the
// cells' noise; larger leaves them shining in shade.
REMORA_CONST float kRemoraFaintSourceShare = 0.1f;
// What a reflection has beyond this many times the other light counts as a source's. Smaller dims
// ordinary surfaces in mirrors; larger leaves a sunlit patch shining through a curtain.
REMORA_CONST float kRemoraBrightOverDiffuse = 2.0f;
// What is still unexplained scales the reflection, to the power of alpha. That scale is this much
// at most, and no more than the second figure times the ratio. Smaller ones darken mirrors in
// corners; larger ones let a baked lamp brighten reflections, and let them glow in the dark.
REMORA_CONST float kRemoraMostProbeScale = 1.5f;
REMORA_CONST float kRemoraMostScaleOverRatio = 3.0f;

// The weight of a direction in a lobe, by its cosine from the middle: GGX at the half vector, times
// that cosine. It is not normalised.
REMORA_FN float RemoraLobeWeight(float alpha, float cosine) {
  float root = 1.0f + (alpha * alpha - 1.0f) * 0.5f * (1.0f + cosine);
  return max(cosine, 0.0f) / (root * root);
}

// A lobe's tail is the lobe with its peak cut off flat, at this cosine. The widest is all tail.
REMORA_FN float RemoraTailCosine(float alpha) { return 1.0f - kRemoraTailFrom * (1.0f - alpha); }

// The integral of RemoraLobeWeight.
REMORA_FN float RemoraLobeSteradians(float alpha) {
  float square = clamp(alpha * alpha, 1.0e-8f, 0.97f);
  float k = 0.5f * (1.0f - square);
  return 0.5f * kRemoraSphereSteradians * (k / square - log((1.0f - k) / square)) / (k * k);
}

// The share of a lobe that lies above a horizon. `height` is the sine of its middle's angle over
// that. It is exact for an alpha of 0 and of 1.
REMORA_FN float RemoraLobeShareAbove(float alpha, float height) {
  float width = 2.0f * alpha / (1.0f + alpha);
  return 0.5f + 0.5f * height / sqrt(mix(width * width, 1.0f, height * height) + 1.0e-12f);
}

// 64, 32, 24, 16, 12 and 8.
REMORA_FN int RemoraProbeMapSize(int map) {
  return map == 0 ? 64 : int((0x234680u >> (4 * map)) & 15u) * 4;
}

// From the start of a slot's words.
REMORA_FN uint RemoraProbeMapStart(int map) {
  return map < 3 ? (map == 0 ? 1157u : (map == 1 ? 5513u : 6669u))
                 : (map == 3 ? 7345u : (map == 4 ? 7669u : 7865u));
}

// A texel of radiance has nine bits for each of red, green and blue, which are multiplied by 2 to
// the power of its top five bits.
REMORA_FN vec3 RemoraUnpackRadiance(uint texel) {
  return vec3(uvec3(texel, texel >> 9, texel >> 18) & 511u) * float(1u << (texel >> 27));
}

// A texel of nearness has two half floats: its own value, and that of the texel to its right.
// Nearness is the probes' spacing over the distance, and varies almost linearly across a plane.
REMORA_FN vec2 RemoraUnpackNearness(uint texel) { return unpackHalf2x16(texel); }

REMORA_FN vec4 RemoraUnpackHalves(uint low, uint high) {
  return vec4(unpackHalf2x16(low), unpackHalf2x16(high));
}

#endif
