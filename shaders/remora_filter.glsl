// The filter: from cells to the light at a point. Written in the subset that GLSL and C++ both
// compile. Whoever includes it first defines the table look-up,
//
//   RemoraCell RemoraFind(uvec2 key);  // RemoraNoCell() for a key that is absent
//
// In C++ it is included inside a class, so it has no include guard: see filter.h.

#include "remora_tint.glsl"

// It may also define a cheaper test, which is false only for keys that the table lacks.
#ifndef REMORA_MAY_FIND
#define REMORA_MAY_FIND(key) ((key).y != 0u)
#endif

// A weighted sum of cells.
struct RemoraSum {
  vec4 light;      // Irradiance and confidence, times weight.
  float weight;
  float coverage;  // The weight that the cells would have without fading towards their walls.
  float finer;     // The weight of the cells that have kRemoraFiner.
};

// The eight cells around a place. A corner's lowest three bits say whether it is the further one on
// x, y and z.
struct RemoraCube {
  uvec2 key;       // Of corner 0, with facing 0. Zero unless all eight are on the lattice.
  uvec2 high_key;  // Of corner 2, as a step on y can carry from one word into the other.
  vec3 point;      // The place, in cells from the centre of corner 0.
};

REMORA_FN RemoraCube RemoraCubeAround(RemoraPlace fine, int level) {
  RemoraPlace place = RemoraCoarsen(fine, level);
  vec3 back = floor(place.fraction - 0.5f);
  ivec3 cell = place.cell + ivec3(back);
  RemoraCube cube;
  cube.key = RemoraKey(cell + 1, level, 0).y != 0u ? RemoraKey(cell, level, 0) : uvec2(0u);
  cube.high_key = RemoraKey(cell + ivec3(0, 1, 0), level, 0);
  cube.point = place.fraction - 0.5f - back;
  return cube;
}

REMORA_FN uvec2 RemoraCornerKey(RemoraCube cube, int corner, int facing, int part) {
  return ((corner & 2) != 0 ? cube.high_key : cube.key) +
         uvec2(corner & 1, (corner & 4) << 2 | facing << 26 | part << 29);
}

// The place, in cells from a corner's centre.
REMORA_FN vec3 RemoraFromCorner(RemoraCube cube, int corner) {
  return cube.point - vec3((corner & 1) != 0 ? 1.0f : 0.0f, (corner & 2) != 0 ? 1.0f : 0.0f,
                           (corner & 4) != 0 ? 1.0f : 0.0f);
}

REMORA_FN float RemoraTent(vec3 point) {
  vec3 tent = 1.0f - abs(point);
  return tent.x * tent.y * tent.z;
}

// Indexing a vector by a variable is slow on a GPU.
REMORA_FN float RemoraOnAxis(vec3 v, int axis) { return axis == 0 ? v.x : (axis == 1 ? v.y : v.z); }

// The facing that is read on an axis. `surface` is the geometric normal, or zero for air cells.
REMORA_FN int RemoraFacingToRead(bool air, vec3 surface, int axis) {
  return air ? kRemoraAir : 2 * axis + (RemoraOnAxis(surface, axis) < 0.0f ? 1 : 0);
}

// The corners that are worth reading, in a byte for each axis. A surface leaves about half of them
// empty. These tests don't wait for each other.
REMORA_FN uint RemoraCandidates(RemoraCube cube, bool air, vec3 surface, vec3 shares,
                                float least_weight) {
  uint candidates = 0u;
  uint axes = uint(shares.x > 0.0f) | uint(shares.y > 0.0f) << 1 | uint(shares.z > 0.0f) << 2;
  for (; axes != 0u; axes &= axes - 1u) {
    int axis = findLSB(axes);
    int facing = RemoraFacingToRead(air, surface, axis);
    float share = RemoraOnAxis(shares, axis);
    uint corners = 0u;
    for (int corner = 0; corner < 8; ++corner) {
      bool may_find = REMORA_MAY_FIND(RemoraCornerKey(cube, corner, facing, 0));
      float weight = share * RemoraTent(RemoraFromCorner(cube, corner));
      corners |= may_find && weight >= least_weight ? 1u << corner : 0u;
    }
    candidates |= corners << (8 * axis);
  }
  return candidates;
}

// The cells of one level, each part as far as its walls let it reach: air cells, or the facings
// along each axis by their `shares`. Cells whose weight is under `least_weight` are not read.
//
// One loop runs over all facings, corners and parts, so that neighbouring pixels keep in step
// whichever of those they read.
REMORA_FN RemoraSum RemoraGatherLevel(RemoraPlace fine, int level, bool air, vec3 shares,
                                      float least_weight, vec3 geometric_normal,
                                      vec3 shading_normal) {
  RemoraSum sum;
  sum.light = vec4(0.0f);
  sum.weight = 0.0f;
  sum.coverage = 0.0f;
  sum.finer = 0.0f;
  RemoraCube cube = RemoraCubeAround(fine, level);
  if (cube.key.y == 0u) return sum;
  vec3 surface = air ? vec3(0.0f) : geometric_normal;
  int part = 0;
  for (uint left = RemoraCandidates(cube, air, surface, shares, least_weight); left != 0u;) {
    int corner = findLSB(left);
    int axis = corner >> 3;
    vec3 point = RemoraFromCorner(cube, corner);
    float weight = RemoraOnAxis(shares, axis) * RemoraTent(point);
    RemoraCell cell =
        RemoraFind(RemoraCornerKey(cube, corner, RemoraFacingToRead(air, surface, axis), part));
    uint flags = RemoraFlags(cell);
    bool is_present = (flags & kRemoraPresent) != 0u;
    float faded = is_present ? weight * RemoraReach(cell.walls, point, geometric_normal) : 0.0f;
    if (faded > 0.0f) {
      float confidence = float(flags & kRemoraConfidenceMask);
      vec3 lux;
      if (air) {
        uvec3 tint = RemoraFind(RemoraCornerKey(cube, corner, kRemoraTint, part)).light;
        lux = RemoraShadeAir(cell.light, tint, shading_normal);
      } else {
        lux = RemoraShade(cell.light, surface, shading_normal);
      }
      sum.light += faded * vec4(lux, confidence);
      sum.weight += faded;
      sum.coverage += weight;
      if ((flags & kRemoraFiner) != 0u) sum.finer += faded;
    }
    bool has_next = is_present && (flags & kRemoraNextPart) != 0u && part + 1 < kRemoraParts;
    part = has_next ? part + 1 : 0;
    if (!has_next) left &= left - 1u;
  }
  return sum;
}

// How far the flags among some cells call for finer ones, from 0 to 1.
REMORA_FN float RemoraFinerShare(RemoraSum sum) {
  return min(kRemoraFinerGain * sum.finer / sum.weight, 1.0f);
}

// The irradiance and the mean level of `sum`, the cells of a footprint's level, after the finer
// cells that their flags lead to have taken their share. The finest fade out as the level blends.
REMORA_FN vec4 RemoraRefine(RemoraSum sum, RemoraPlace fine, float lod, vec3 facings,
                            vec3 geometric_normal, vec3 shading_normal) {
  int level = int(lod);
  vec4 last = vec4(vec3(sum.light) / sum.weight, float(level));
  vec4 result = last;
  float share = 1.0f;
  for (int below = 1; below <= min(level, kRemoraFinerLevels); ++below) {
    share *= RemoraFinerShare(sum);
    if (below == kRemoraFinerLevels) share *= 1.0f - RemoraLevelBlend(lod);
    if (share <= 0.0f) break;
    sum = RemoraGatherLevel(fine, level - below, false, facings, kRemoraLeastFinerWeight,
                            geometric_normal, shading_normal);
    if (sum.weight <= 0.0f) break;
    share *= min(sum.coverage * kRemoraFinerCoverageGain, 1.0f);
    vec4 finer = vec4(vec3(sum.light) / sum.weight, float(level - below));
    result += (finer - last) * share;
    last = finer;
  }
  return result;
}

// Reads the cache at a place on level 0, for a footprint of `lod`. Each source takes as much of the
// answer as it covers and leaves the rest to the next:
//
//   steps 0 to 2   surface cells of the footprint's level and the two above, by the normal. Step 0
//                  goes on to finer cells where flags call for them
//   step 3         the footprint's level by the facings that a surface 30 degrees off would have
//   then in turn   air cells and surface cells, ever coarser
//
// A zero `geometric_normal` reads air cells alone.
REMORA_FN RemoraLight RemoraFilter(RemoraPlace fine, vec3 geometric_normal, vec3 shading_normal,
                                   float lod, float cells_per_m) {
  bool on_surface = dot(geometric_normal, geometric_normal) > 0.0f;
  float air_lod = RemoraAirLod(lod, cells_per_m);
  vec3 facings = on_surface ? RemoraFacingWeights(geometric_normal) : vec3(0.0f);
  vec4 light = vec4(0.0f);
  float mean_level = 0.0f;
  float open = 1.0f;
  vec4 refined = vec4(0.0f);  // Step 0's irradiance and level, and how far it covers the point.
  float refined_share = 0.0f;
  for (int step = on_surface ? 0 : 4; open > kRemoraNegligibleShare; ++step) {
    bool air = step >= 4 && (step & 1) == 0;
    int level = int(lod) + (step < 3 ? step : (step == 3 ? 0 : (step + 1) / 2));
    if (air) level = int(air_lod) + (step - 4) / 2;
    if (step >= 4 + 2 * kRemoraLevels) break;
    if (level >= kRemoraLevels) continue;

    vec3 shares = air ? vec3(1.0f, 0.0f, 0.0f) : facings;
    if (step == 3) {
      shares =
          max(abs(geometric_normal) - kRemoraOtherFacingThreshold, 0.0f) * kRemoraOtherFacingGain;
    }
    RemoraSum sum =
        RemoraGatherLevel(fine, level, air, shares, 0.0f, geometric_normal, shading_normal);
    if (sum.weight <= 0.0f) continue;

    float taken = open * min(sum.coverage * kRemoraCoverageGain, 1.0f);
    vec4 own = vec4(vec3(sum.light) / sum.weight, float(level));
    if (step == 0) {
      own = refined = RemoraRefine(sum, fine, lod, facings, geometric_normal, shading_normal);
      refined_share = min(sum.coverage * kRemoraFinerCoverageGain, 1.0f);
      taken *= 1.0f - kRemoraMaxLevelBlend * RemoraLevelBlend(lod);
    }
    // The next level's flags lead back to step 0, so that nothing jumps where the level changes.
    if (step == 1) own = mix(own, refined, RemoraFinerShare(sum) * refined_share);
    if (step == 4) taken *= 1.0f - kRemoraMaxLevelBlend * RemoraLevelBlend(air_lod);
    light += vec4(vec3(own), sum.light.w / sum.weight) * taken;
    mean_level += own.w * taken;
    open -= taken;
  }
  RemoraLight result;
  result.found = open < 1.0f;
  float scale = result.found ? 1.0f / (1.0f - open) : 0.0f;
  result.irradiance = vec3(light) * scale;
  result.confidence = light.w * scale;
  result.level = mean_level * scale;
  return result;
}
