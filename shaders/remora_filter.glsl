// The filter: from cells to the light at a point. Written in the subset that GLSL and C++ both
// compile. Whoever includes it first defines the table look-up,
//
//   RemoraCell RemoraFind(uvec2 key);  // RemoraNoCell() for a key that is zero or absent
//
// In C++ it is included inside a class, so it has no include guard: see filter.h.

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

// Adds the eight cells around a place, each part as far as its walls let it reach. Cells
// whose weight is under `least_weight` are not read.
REMORA_FN RemoraSum RemoraGather(RemoraSum sum, RemoraPlace place, int level, int facing,
                                 float share, float least_weight, vec3 geometric_normal,
                                 vec3 shading_normal) {
  vec3 low = floor(place.fraction - 0.5f);
  vec3 surface = facing == kRemoraAir ? vec3(0.0f) : geometric_normal;
  // A surface leaves about half of them empty. These tests don't wait for each other, and leave
  // neighbouring pixels about as many cells, whichever those are.
  uint corners = 0u;
  for (int corner = 0; corner < 8; ++corner) {
    vec3 step = low + vec3(ivec3(corner, corner >> 1, corner >> 2) & 1);
    vec3 tent = 1.0f - abs(place.fraction - 0.5f - step);
    bool may_find = REMORA_MAY_FIND(RemoraKey(place.cell + ivec3(step), level, facing));
    if (may_find && share * tent.x * tent.y * tent.z >= least_weight) corners |= 1u << corner;
  }
  for (; corners != 0u; corners &= corners - 1u) {
    int corner = findLSB(corners);
    vec3 step = low + vec3(ivec3(corner, corner >> 1, corner >> 2) & 1);
    vec3 point = place.fraction - 0.5f - step;
    vec3 tent = 1.0f - abs(point);
    float weight = share * tent.x * tent.y * tent.z;
    uvec2 key = RemoraKey(place.cell + ivec3(step), level, facing);
    for (int part = 0; part < kRemoraParts; ++part) {
      RemoraCell cell = RemoraFind(key);
      uint flags = RemoraFlags(cell);
      if ((flags & kRemoraPresent) == 0u) break;
      float faded = weight * RemoraReach(cell.walls, point, geometric_normal);
      if (faded > 0.0f) {
        float confidence = float(flags & kRemoraConfidenceMask);
        sum.light += faded * vec4(RemoraShade(cell.light, surface, shading_normal), confidence);
        sum.weight += faded;
        sum.coverage += weight;
        if ((flags & kRemoraFiner) != 0u) sum.finer += faded;
      }
      if ((flags & kRemoraNextPart) == 0u) break;
      key = RemoraKeyWithPart(key, part + 1);
    }
  }
  return sum;
}

// The cells of one level: air cells, or the facings along each axis by their `shares`.
REMORA_FN RemoraSum RemoraGatherLevel(RemoraPlace fine, int level, bool air, vec3 shares,
                                      float least_weight, vec3 geometric_normal,
                                      vec3 shading_normal) {
  RemoraPlace place = RemoraCoarsen(fine, level);
  RemoraSum sum;
  sum.light = vec4(0.0f);
  sum.weight = 0.0f;
  sum.coverage = 0.0f;
  sum.finer = 0.0f;
  for (int axis = 0; axis < 3; ++axis) {
    if (shares[axis] <= 0.0f) continue;
    int facing = air ? kRemoraAir : RemoraFacingOnAxis(geometric_normal, axis);
    sum = RemoraGather(sum, place, level, facing, shares[axis], least_weight, geometric_normal,
                       shading_normal);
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
