// What the renderer and its shaders exchange. Written in the subset that GLSL and C++ both compile,
// with members that std140, std430 and C++ lay out alike. Positions are relative to the eye, so
// that they keep their precision far from the origin.
#ifndef REMORA_FN
#include "remora_cell.glsl"
#endif

// Half-float targets hold light in these units, to reach four million.
const float kNitsPerUnit = 64.0f;
const float kMostUnits = 65000.0f;

// Depth is this over the distance along the axis of the view: 1 at the near plane, 0 for the sky.
// Larger cuts into walls that the camera is near, and smaller gains nothing.
const float kNearM = 0.02f;

const int kViewLit = 0;
const int kViewIrradiance = 1;
const int kViewCells = 2;
const int kViewLevel = 3;
const int kViewMisses = 4;
const int kViewConvergence = 5;
const int kViewLux = 6;

const int kToneFilmic = 0;
const int kToneNeutral = 1;
const int kToneLinear = 2;
const int kToneAgx = 3;

// The readings: a grid over the picture, then the light meters. A finer grid takes longer to sort
// in each frame, and a coarser one makes the exposure flicker.
const int kGridWidth = 64;
const int kGridHeight = 36;
const int kGridReadings = kGridWidth * kGridHeight;
const int kMaxMeters = 8;
const int kReadings = kGridReadings + kMaxMeters;

const int kPaletteSize = 8;

const int kLightPoint = 0;
const int kLightDirectional = 1;
const int kLightSpot = 2;
const int kLightRectangle = 3;

// The height of the shadow maps' atlas, in texels. Larger gives sharper shadows, for more memory
// and drawing time.
const int kAtlasHeight = 4096;

// Where glass is tinted the atlas has three bands of that height, one below the other, with the
// shadows of green, red and blue light. Otherwise the first serves all.
REMORA_FN int ChannelOfBand(int band) { return band < 2 ? 1 - band : band; }

// The glossy layer's albedo is tabled by the root of the eye's cosine and by roughness. A larger
// table takes longer to make, and a smaller one is wrong at grazing angles.
const int kAlbedoTableSide = 32;
// The eye is at least this far above a glossy surface's horizon. Smaller overflows its highlights,
// and larger bends its reflections.
const float kLeastCosine = 0.002f;

REMORA_FN float Least(vec3 c) { return min(c.r, min(c.g, c.b)); }
REMORA_FN float Most(vec3 c) { return max(c.r, max(c.g, c.b)); }

// What a pixel shows: one of these, or kFirstInstance plus the index of an instance.
const uint kSkyObject = 0u;
const uint kPropObject = 1u;
const uint kFirstInstance = 2u;

struct FrameData {
  // The ray through a point of the clip plane is forward + x right + y down, jitter included.
  vec4 right;
  vec4 down;
  vec4 forward;
  mat4 to_previous_clip;  // The last frame's, with this frame's jitter.
  vec4 sky_nits;  // And the panorama's rotation.
  vec4 prop;      // Centre and radius.
  vec4 palette[kPaletteSize];
  vec4 meter_positions[kMaxMeters];
  vec4 meter_normals[kMaxMeters];
  ivec2 size;
  vec2 log_lux_range;  // Base 10.
  vec2 shadow_jitter;  // In texels.
  int view;
  int tone_map;
  int lights;
  int meters;
  float direct;  // 1 if shown, else 0.
  float indirect;
  float exposure;
  float sample_weight;  // The share of this frame in the picture.
  int history_is_stale;
  int physical;  // Accumulate light itself, not the tone-mapped picture.
  int matte;
  int shadow_bands;
  float wipe;  // The share of the width that shows the held picture.
};

struct LightData {
  vec3 position;
  float range_m;
  vec3 direction;
  int kind;
  vec3 intensity;
  int is_cube;  // Its tiles are the faces +x, -x, +y, -y, +z, -z, and otherwise cascades.
  vec3 half_width;  // Of a rectangle.
  float radius;     // Of a ball about the light, in metres. Of a directional light, in radians.
  vec3 half_height;
  int casts_shadow;
  float cone_scale;
  float cone_offset;
  int first_tile;
  int tiles;
};

// One shadow map in the atlas.
struct TileData {
  mat4 to_clip;
  vec4 rect;  // Centre and half the side, in texels, and a texel's width where clip w is 1.
};

struct MaterialData {
  vec4 base_color;
  vec3 emission_nits;
  float normal_scale;  // Zero without a normal map.
  vec4 uv_rows[8];     // Two for each of Material::textures; w is the UV set.
  float alpha_cutoff;  // Zero unless it is a cut-out.
  float transmission;
  int blends;
  int double_sided;
  float metallic;
  float roughness;
};

// A vertex shader reads it as attributes: see instance.glsl.
struct InstanceData {
  vec4 to_eye_rows[3];
  uint object;
  uint mirrored;
};

struct ReadingData {
  vec3 cached_lux;
  int missed;
  vec3 direct_lux;
  float confidence;
  vec3 radiance_nits;  // With all light, whatever is shown.
  float distance_m;    // Zero for the sky.
};
