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
// A slot's maps are a float, the cd/m² that a texel of 1 stands for; the map of nearness; and the
// maps of radiance, sharpest first. Each map has a border of one texel, so that no look-up wraps.
#ifndef REMORA_PROBE_BUFFER_GLSL
#define REMORA_PROBE_BUFFER_GLSL

#include "remora_probe.glsl"

REMORA_CONST int kRemoraProbeMaps = 6;
REMORA_CONST uint kRemoraProbeIndexWords = 4u;
REMORA_CONST uint kRemoraCubeWords = 6u;
REMORA_CONST uint kRemoraProbeWords = 7965u;

// Map 0 is a mirror's. Each further one is filtered for a GGX alpha this many times that of the one
// before, and the last for an alpha of 1, which makes it irradiance / pi.
REMORA_CONST float kRemoraAlphaPerMap = 2.1f;

// How a look-up finds what a ray meets: see RemoraTraceProbe.
//
// A point is lifted off its surface by this share of the probes' spacing. Smaller, the surface
// hides its own points from a probe; larger reaches through thin ceilings and shelves.
REMORA_CONST float kRemoraProbeLift = 0.03f;
// A probe's weight falls to nothing for points that lie between these shares of their distance
// behind what it sees. Smaller takes the rounding of distances for a wall; larger looks through.
REMORA_CONST float kRemoraProbeSeenShare = 0.0f;
REMORA_CONST float kRemoraProbeHiddenShare = 0.08f;
// The steps along a ray. Fewer step over pillars; more take time.
REMORA_CONST int kRemoraProbeSteps = 7;
// A ray meets a surface if it ends within this share of the distance to it, and otherwise only
// passes behind one. Smaller misses slanted surfaces; larger smears the edges of what is near.
REMORA_CONST float kRemoraProbeHitShare = 0.1f;
// The weight of a probe that can't see where the ray ends. Smaller draws the outline of what hides
// it; larger mixes in the wrong surface.
REMORA_CONST float kRemoraProbeGuessWeight = 0.05f;
// A level gives the whole answer once its probes cover 1/this of the filter's weight. Larger lets
// one far probe decide; smaller mixes in coarser probes, and takes time.
REMORA_CONST float kRemoraProbeCoverageGain = 4.0f;
// Each level counts this much of the one below. Larger lets far probes blur what near ones know;
// smaller makes the change of level a visible edge.
REMORA_CONST float kRemoraProbeLevelWeight = 0.25f;
// With less weight than this in all, probes hand over to the cells. Larger loses reflections in
// corners; smaller draws an edge where the last probe ends.
REMORA_CONST float kRemoraLeastProbeWeight = 0.0005f;

// How a wide lobe differs from its middle ray. It bends away from the surface by the first figure
// times its alpha at most, as its lower part is cut off. From an alpha of 1/the second, it is taken
// to meet what is far away. Smaller figures treat it more as a ray; larger lose its parallax.
REMORA_CONST float kRemoraLobeBend = 0.9f;
REMORA_CONST float kRemoraLobeFarness = 1.0f;
// The probes' light is scaled by the irradiance at the point over theirs, to the power of this
// times the roughness. Smaller lets rough surfaces glow in corners; larger tints mirrors.
REMORA_CONST float kRemoraProbeScaling = 1.8f;
// That scale is never more than this many times the ratio, so that nothing shines in the dark, nor
// more than this, as the light of a baked lamp is in the cells and not in the probes.
REMORA_CONST float kRemoraMostProbeScale = 4.0f;

// 64, 32, 24, 16, 12 and 8.
REMORA_FN int RemoraProbeMapSize(int map) { return map == 0 ? 64 : int((0x234680u >> (4 * map)) & 15u) * 4; }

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

#endif
