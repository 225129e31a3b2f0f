// What a cell holds. Written in the subset that GLSL, C++ and CUDA all compile.
#ifndef REMORA_CELL_GLSL
#define REMORA_CELL_GLSL

#include "remora_key.glsl"

// Six half floats in units of 64 lux, low half first: (Y, Yx), (Yy, Yz), (Co, Cg). Luminance at a
// unit normal n is Y + (Yx, Yy, Yz) . n: spherical harmonics L0 and L1 with their constants and
// the cosine lobe folded in. Y = (R + 2G + B) / 4, Co = (R - B) / 2, Cg = (2G - R - B) / 4.
//
// Each word of `walls` holds a wall in its low 30 bits, or zero; used words come first. The top
// two bits of the three words are, from x to z, the low to high bits of the flags.
struct RemoraCell {
  uvec3 light;
  uvec3 walls;
};

// What the cache knows about a point.
struct RemoraLight {
  vec3 irradiance;   // Lux, linear Rec. 709. Zero for a miss.
  float level;       // The mean level that was read.
  float confidence;  // The mean confidence of the cells read, 0 to kRemoraSettled.
  bool found;        // False for a miss: no cell of any level covers the point.
};

REMORA_CONST float kRemoraLuxPerUnit = 64.0f;
REMORA_CONST float kRemoraMaxLux = 4.0e6f;
REMORA_CONST uint kRemoraWallMask = 0x3fffffffu;

// Flags. Confidence c says that the light's relative error is about 2^-c.
REMORA_CONST uint kRemoraConfidenceMask = 7u;
REMORA_CONST uint kRemoraSettled = 7u;    // That of a cell which has reached its target error.
REMORA_CONST uint kRemoraNextPart = 8u;   // The cell has a further part, under the next key.
REMORA_CONST uint kRemoraPresent = 16u;   // Clear in a cell that is missing or withdrawn.
REMORA_CONST uint kRemoraFiner = 32u;     // Its light varies, so the next finer level is read too.
// That flag leads at most this many levels below a footprint's own.
REMORA_CONST int kRemoraFinerLevels = 2;

// How light fades towards a wall: see RemoraReach.
//
// A point is lifted off its surface by this many cells before it is tested against a wall. Larger
// leaks light through thin walls. Smaller puts a surface behind the rounded plane of its own wall.
REMORA_CONST float kRemoraWallLiftCells = 0.02f;
// The weight of a cell right at its wall. Larger draws an edge beside a small obstacle. At zero, a
// point at a wall would have no cell to read.
REMORA_CONST float kRemoraWeightAtWall = 0.02f;
// The weight gained for each cell of distance from a wall. Larger makes the fade a visible edge,
// and smaller takes the light near a wall from cells that are further away.
REMORA_CONST float kRemoraWallFadePerCell = 3.0f;

// A shading normal keeps at least this share of the light at the geometric normal. Smaller leaves
// black specks on small, smoothly shaded trim. Larger flattens normal maps under grazing light.
REMORA_CONST float kRemoraLeastShadedShare = 0.25f;

// How RemoraFilter falls back from one source of light to the next. These stand here because C++
// includes remora_filter.glsl inside a class.
//
// A source gives the whole answer once its cells cover 1/this of the filter's weight. Larger lets
// one far corner decide, which is blocky. Smaller blurs the edges of surfaces with coarser cells.
REMORA_CONST float kRemoraCoverageGain = 8.0f;
// Finer cells are read in full once flagged cells have 1/this of a level's weight, and the finer
// ones cover 1/the second. Larger draws an outline round the detail, and lets a far corner decide.
// Smaller leaves some of the coarser cells' blur in it.
REMORA_CONST float kRemoraFinerGain = 4.0f;
REMORA_CONST float kRemoraFinerCoverageGain = 4.0f;
// Finer cells with less weight than this are left out. Larger shows as steps at their borders, and
// smaller reads cells that change nothing visible.
REMORA_CONST float kRemoraLeastFinerWeight = 0.01f;
// The filter stops once no more than this share of the answer is open. Larger shows a step where a
// source is left out, and smaller reads cells that change nothing visible.
REMORA_CONST float kRemoraNegligibleShare = 0.001f;
// The most that a level hands to the next as it blends. Smaller leaves a step between levels. At 1,
// a point whose coarser cells have not arrived would be a miss.
REMORA_CONST float kRemoraMaxLevelBlend = 0.998f;
// The fall-back to other facings reads each axis on which the unit normal has more than this, with
// this weight for each unit above it. A larger threshold or a smaller gain leaves simplified meshes
// to coarser cells. The opposite takes light from surfaces that face another way.
REMORA_CONST float kRemoraOtherFacingThreshold = 0.25f;
REMORA_CONST float kRemoraOtherFacingGain = 2.0f;

REMORA_FN uint RemoraFlags(RemoraCell cell) {
  return (cell.walls.x >> 30) | ((cell.walls.y >> 30) << 2) | ((cell.walls.z >> 30) << 4);
}

REMORA_FN RemoraCell RemoraMakeCell(uvec3 light, uvec3 walls, uint flags) {
  RemoraCell cell;
  cell.light = light;
  cell.walls = (walls & kRemoraWallMask) | (uvec3(flags, flags >> 2, flags >> 4) << 30u);
  return cell;
}

REMORA_FN RemoraCell RemoraNoCell() { return RemoraMakeCell(uvec3(0u), uvec3(0u), 0u); }

REMORA_FN float RemoraLuminance(vec3 rgb) { return 0.25f * (rgb.x + rgb.z) + 0.5f * rgb.y; }

// Packs the L0 colour and the L1 luminance. Light beyond the scale saturates and keeps its hue.
REMORA_FN uvec3 RemoraPackLight(vec3 rgb_lux, vec3 slope_lux) {
  float peak = max(max(rgb_lux.x, rgb_lux.y), max(rgb_lux.z, kRemoraMaxLux));
  float scale = kRemoraMaxLux / peak / kRemoraLuxPerUnit;
  vec3 c = rgb_lux * scale;
  vec3 slope = clamp(slope_lux * scale, -65504.0f, 65504.0f);
  float y = RemoraLuminance(c);
  return uvec3(packHalf2x16(vec2(y, slope.x)), packHalf2x16(vec2(slope.y, slope.z)),
               packHalf2x16(vec2(0.5f * (c.x - c.z), c.y - y)));
}

// The L0 colour, in lux.
REMORA_FN vec3 RemoraLightColor(uvec3 light) {
  float y = unpackHalf2x16(light.x).x;
  vec2 c = unpackHalf2x16(light.z);
  return max(vec3(y + c.x - c.y, y + c.y, y - c.x - c.y), 0.0f) * kRemoraLuxPerUnit;
}

// The L1 luminance, in lux.
REMORA_FN vec3 RemoraLightSlope(uvec3 light) {
  return vec3(unpackHalf2x16(light.x).y, unpackHalf2x16(light.y)) * kRemoraLuxPerUnit;
}

// Irradiance in lux at a unit normal. Never negative, even opposite a bright light.
REMORA_FN vec3 RemoraEvaluate(uvec3 light, vec3 normal) {
  float y = unpackHalf2x16(light.x).x * kRemoraLuxPerUnit;
  float lit = max(y + dot(RemoraLightSlope(light), normal), 0.0f);
  return RemoraLightColor(light) * (lit / max(y, 1.0e-12f));
}

// The same for a shading normal on a surface, or in the air if `geometric_normal` is zero. A
// cell's slope holds only near the surface's own normal. Far from it the slope would reach black,
// where the surface itself still bounces light.
REMORA_FN vec3 RemoraShade(uvec3 light, vec3 geometric_normal, vec3 shading_normal) {
  float y = unpackHalf2x16(light.x).x * kRemoraLuxPerUnit;
  vec3 slope = RemoraLightSlope(light);
  float least = dot(geometric_normal, geometric_normal) * kRemoraLeastShadedShare *
                max(y + dot(slope, geometric_normal), 0.0f);
  return RemoraLightColor(light) * (max(y + dot(slope, shading_normal), least) / max(y, 1.0e-12f));
}

// Unit vectors on the octahedron, unfolded to [-1, 1]^2.
REMORA_FN vec2 RemoraToOctahedron(vec3 v) {
  vec2 p = vec2(v.x, v.y) / (abs(v.x) + abs(v.y) + abs(v.z));
  if (v.z >= 0.0f) return p;
  return (1.0f - abs(vec2(p.y, p.x))) * vec2(p.x < 0.0f ? -1.0f : 1.0f, p.y < 0.0f ? -1.0f : 1.0f);
}

REMORA_FN vec3 RemoraFromOctahedron(vec2 p) {
  float z = 1.0f - abs(p.x) - abs(p.y);
  float fold = max(-z, 0.0f);
  return normalize(vec3(p.x + (p.x < 0.0f ? fold : -fold), p.y + (p.y < 0.0f ? fold : -fold), z));
}

// A wall is a plane that the cell's light does not pass. Its normal points to the lit side and
// takes bits 0-9 and 10-19, as 512 + 511 x octahedral coordinates. Bits 20-29 are 512 + 256 x the
// distance of the cell's centre in front of it. All lengths are in cells, from the cell's centre.
REMORA_FN vec3 RemoraWallNormal(uint wall) {
  return RemoraFromOctahedron((vec2(uvec2(wall, wall >> 10) & 1023u) - 512.0f) / 511.0f);
}

REMORA_FN float RemoraWallDistance(uint wall, vec3 point) {
  return dot(RemoraWallNormal(wall), point) + (float((wall >> 20) & 1023u) - 512.0f) / 256.0f;
}

REMORA_FN uint RemoraPackWall(vec3 normal, vec3 point_on_wall) {
  uvec2 octahedron = uvec2(RemoraToOctahedron(normal) * 511.0f + 512.5f);
  uint wall = octahedron.x | (octahedron.y << 10);
  float offset = -dot(RemoraWallNormal(wall), point_on_wall);
  return wall | (uint(clamp(offset * 256.0f + 512.5f, 0.0f, 1023.0f)) << 20);
}

// How much of a cell's light reaches a point on a surface, or in the air if `normal` is zero: none
// behind a wall. It fades towards a wall, so one that stands for a small obstacle draws no edge
// beside it. The point is lifted a little, as its own surface may be one of the walls.
REMORA_FN float RemoraReach(uvec3 walls, vec3 point, vec3 normal) {
  float reach = 1.0f;
  for (int i = 0; i < 3; ++i) {
    if ((walls[i] & kRemoraWallMask) == 0u) break;
    float upright = dot(RemoraWallNormal(walls[i]), normal);
    float clearance = RemoraWallDistance(walls[i], point) + kRemoraWallLiftCells * upright;
    if (clearance <= 0.0f) return 0.0f;
    reach =
        min(reach, kRemoraWeightAtWall + kRemoraWallFadePerCell * clearance + max(upright, 0.0f));
  }
  return reach;
}

#endif
