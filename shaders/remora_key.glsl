// The lattice and its keys. Written in the subset that GLSL, C++ and CUDA all compile.
//
// Level 0 has the finest cells and each level doubles their size. A key names one cell of one
// level, for the surfaces that face one way, in two words:
//
//   x: bits 0-17 x, 18-31 the low 14 bits of y
//   y: bits 0-3 the high 4 bits of y, 4-21 z, 22-25 level, 26-28 facing, 29-30 part, 31 set
//
// Coordinates are stored plus 2^17. No key is zero, so zero marks an empty slot.
#ifndef REMORA_KEY_GLSL
#define REMORA_KEY_GLSL

#ifndef REMORA_FN
#define REMORA_FN
#define REMORA_CONST const
#endif

REMORA_CONST int kRemoraLevels = 16;
REMORA_CONST int kRemoraCoordinateLimit = 131072;  // Coordinates lie in [-limit, limit).
REMORA_CONST int kRemoraAir = 6;    // The facing after +x, -x, +y, -y, +z, -z.
REMORA_CONST int kRemoraParts = 4;  // Walls divide a cell into this many parts at most.
REMORA_CONST uint kRemoraBucketSize = 32u;
// Positions are clamped to this many cells, far outside the lattice, so that they fit an int.
REMORA_CONST float kRemoraFarCells = 1.0e9f;

// These choose the cells that serve a point. The server lights the cells that they choose, so it
// must agree on them with every released shader.
//
// A view's distance to a point, in footprints there. Larger gives sharper light, for a number of
// cells that grows with its square.
REMORA_CONST float kRemoraFootprintsPerDistance = 32.0f;
// A surface also uses a second facing once its normal's component on that axis is this share of the
// largest. Larger shows seams on curved surfaces, and smaller needs more cells for them.
REMORA_CONST float kRemoraSecondFacingRatio = 0.7f;
// The blend to the next level takes the last 1/this of a level. Larger shows rings where the level
// changes, and smaller makes more pixels read two levels.
REMORA_CONST float kRemoraLevelBlendSlope = 3.0f;
// Air cells are this many levels coarser than the surface cells beside them, and at least this wide
// (just under 50 cm, so that rounding can't add a level). Larger values blur the light on moving
// objects. Smaller ones cost eight times the cells for each level, since air cells fill a volume.
REMORA_CONST float kRemoraAirLevelsCoarser = 2.0f;
REMORA_CONST float kRemoraMinAirCellM = 0.499f;

// A point on the lattice of one level: its cell, and where it lies in it, in [0, 1].
struct RemoraPlace {
  ivec3 cell;
  vec3 fraction;
};

// Places a position on level 0. The position's own origin lies `offset_m` from the low corner of
// `origin_cell`. A sum and then a product can't be fused, so every compiler rounds alike. The
// tiny term makes it no matter whether denormals are flushed.
REMORA_FN RemoraPlace RemoraLocate(vec3 position_m, ivec3 origin_cell, vec3 offset_m,
                                   float cells_per_m) {
  vec3 cells =
      clamp((position_m + offset_m) * cells_per_m, -kRemoraFarCells, kRemoraFarCells) + 1.0e-30f;
  RemoraPlace place;
  place.cell = origin_cell + ivec3(floor(cells));
  place.fraction = cells - floor(cells);
  return place;
}

// The same point, `levels` levels coarser.
REMORA_FN RemoraPlace RemoraCoarsen(RemoraPlace fine, int levels) {
  RemoraPlace place;
  place.cell = fine.cell >> levels;
  place.fraction = (vec3(fine.cell & ((1 << levels) - 1)) + fine.fraction) / float(1 << levels);
  return place;
}

// The key of a cell's first part, or zero for a cell beyond the lattice.
REMORA_FN uvec2 RemoraKey(ivec3 cell, int level, int facing) {
  uvec3 c = uvec3(cell + kRemoraCoordinateLimit);
  if (((c.x | c.y | c.z) >> 18) != 0u) return uvec2(0u);
  return uvec2(c.x | (c.y << 18),
               (c.y >> 14) | (c.z << 4) | (uint(level) << 22) | (uint(facing) << 26) | (1u << 31));
}

REMORA_FN uvec2 RemoraKeyWithPart(uvec2 key, int part) {
  return uvec2(key.x, (key.y & ~(3u << 29)) | (uint(part) << 29));
}

REMORA_FN ivec3 RemoraKeyCell(uvec2 key) {
  uvec3 c = uvec3(key.x, (key.x >> 18) | (key.y << 14), key.y >> 4) & 0x3ffffu;
  return ivec3(c) - kRemoraCoordinateLimit;
}

REMORA_FN int RemoraKeyLevel(uvec2 key) { return int((key.y >> 22) & 15u); }
REMORA_FN int RemoraKeyFacing(uvec2 key) { return int((key.y >> 26) & 7u); }
REMORA_FN int RemoraKeyPart(uvec2 key) { return int((key.y >> 29) & 3u); }

// A table of 2^n slots starts its search at slot `hash & (2^n - 1)` and wraps within the bucket.
REMORA_FN uint RemoraHash(uvec2 key) {
  uint h = key.x * 0x9e3779b1u;
  h = (h ^ (h >> 15) ^ key.y) * 0x85ebca6bu;
  h = (h ^ (h >> 13)) * 0xc2b2ae35u;
  return h ^ (h >> 16);
}

// The facing along `axis` that a normal points towards.
REMORA_FN int RemoraFacingOnAxis(vec3 normal, int axis) {
  return 2 * axis + (normal[axis] < 0.0f ? 1 : 0);
}

// The facing nearest to a normal.
REMORA_FN int RemoraFacing(vec3 normal) {
  vec3 a = abs(normal);
  return RemoraFacingOnAxis(normal, a.x >= a.y && a.x >= a.z ? 0 : (a.y >= a.z ? 1 : 2));
}

// How much a surface belongs to the facing on each axis: 1 for the nearest, and more than 0 for
// another only within 10 degrees of a tie, so that curved surfaces show no seam.
REMORA_FN vec3 RemoraFacingWeights(vec3 normal) {
  vec3 a = abs(normal);
  vec3 ratio = a / max(a.x, max(a.y, a.z));
  return clamp((ratio - kRemoraSecondFacingRatio) / (1.0f - kRemoraSecondFacingRatio), 0.0f, 1.0f);
}

// The footprint that a viewer of resolution scale 1 has at a distance. A footprint is served by
// the coarsest level whose cells are no larger, so cells span 1/64 to 1/32 of the distance.
REMORA_FN float RemoraFootprintAt(float distance_m) {
  return distance_m / kRemoraFootprintsPerDistance;
}

// A footprint's level, with a fraction that grows towards the next.
REMORA_FN float RemoraLod(float footprint_m, float cells_per_m) {
  return min(log2(max(footprint_m * cells_per_m, 1.0f)), float(kRemoraLevels - 1));
}

// The share that the next coarser level has at `lod`: none, until the last third of a level.
REMORA_FN float RemoraLevelBlend(float lod) {
  return clamp(fract(lod) * kRemoraLevelBlendSlope - (kRemoraLevelBlendSlope - 1.0f), 0.0f, 1.0f);
}

// Air cells are four times as wide as the surface cells beside them, and 50 cm or more.
REMORA_FN float RemoraAirLod(float lod, float cells_per_m) {
  float finest = ceil(log2(kRemoraMinAirCellM * cells_per_m));
  return min(max(lod + kRemoraAirLevelsCoarser, finest), float(kRemoraLevels - 1));
}

#endif
