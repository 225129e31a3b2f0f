// What it takes to draw a world's scene, for C and C++: its meshes, its materials' textures, and
// the assets that hold their data. Edits that add content take the same geometry. The rules at the
// top of types.h apply.
#ifndef REMORA_CONTENT_TYPES_H_
#define REMORA_CONTENT_TYPES_H_

#include "remora/types.h"

// An index that refers to nothing. Every other index is within its list.
#define REMORA_NO_INDEX 0xffffffffu

// Names an asset: a block of data that never changes, which an AssetLoader fetches.
typedef struct RemoraAssetInfo {
  // A hash of its content, in hexadecimal. Keep an asset under its id, and it need not be fetched
  // again after an edit, a new version of the scene or a restart of the server.
  const char* id REMORA_ZERO;
  uint64_t approximate_bytes REMORA_ZERO;
  uint64_t reserved[4] REMORA_ZERO;
} RemoraAssetInfo;

// The triangles of a mesh that share a material.
typedef struct RemoraPrimitive {
  uint32_t geometry REMORA_ZERO;  // An index into the content's `assets`.
  uint32_t material REMORA_ZERO;  // An index into the scene's and the content's `materials`.
  uint32_t reserved[6] REMORA_ZERO;
} RemoraPrimitive;

typedef struct RemoraMesh {
  const RemoraPrimitive* primitives REMORA_ZERO;
  size_t primitive_count REMORA_ZERO;
  const char* name REMORA_ZERO;
  uint32_t id REMORA_ZERO;  // As edits refer to it.
  uint32_t reserved[5] REMORA_ZERO;
} RemoraMesh;

// A texture, as edits refer to it.
typedef struct RemoraSceneTexture {
  const char* name REMORA_ZERO;
  uint32_t id REMORA_ZERO;
  uint32_t image REMORA_ZERO;  // An index into the content's `assets`, or REMORA_NO_INDEX.
  uint64_t reserved[4] REMORA_ZERO;
} RemoraSceneTexture;

typedef enum RemoraWrap {
  kRemoraWrapRepeat = 0,
  kRemoraWrapClamp = 1,
  kRemoraWrapMirror = 2,
  kRemoraWrapLimit = 0x7fffffff
} RemoraWrap;

typedef struct RemoraTexture {
  uint32_t image REMORA_ZERO;   // An index into the content's `assets`, or REMORA_NO_INDEX.
  uint32_t uv_set REMORA_ZERO;  // 0 or 1. A set that the geometry lacks reads as (0, 0).
  // The numbers a to f: the image is read at (a u + c v + e, b u + d v + f).
  float uv_transform[6] REMORA_ZERO;
  RemoraWrap wrap_u REMORA_ZERO;
  RemoraWrap wrap_v REMORA_ZERO;
  uint32_t reserved[6] REMORA_ZERO;
} RemoraTexture;

// As in glTF.
typedef enum RemoraAlphaMode {
  kRemoraAlphaOpaque = 0,
  kRemoraAlphaMask = 1,
  kRemoraAlphaBlend = 2,
  kRemoraAlphaModeLimit = 0x7fffffff
} RemoraAlphaMode;

// How to draw a material. RemoraSceneMaterial has its name and its colours.
typedef struct RemoraMaterialContent {
  RemoraTexture base_color_texture REMORA_ZERO;  // sRGB-encoded, with linear alpha.
  RemoraTexture normal_texture REMORA_ZERO;      // Linear, in tangent space derived from the UVs.
  RemoraTexture emission_texture REMORA_ZERO;    // sRGB-encoded.
  float normal_scale REMORA_ZERO;                // The factor on the normal texture's x and y.
  RemoraAlphaMode alpha_mode REMORA_ZERO;
  float alpha REMORA_ZERO;            // The factor on the base colour texture's alpha.
  float alpha_cutoff REMORA_ZERO;     // A mask has holes where its alpha is less.
  float transmission REMORA_ZERO;     // The share of light that passes straight through, 0 to 1.
  uint32_t double_sided REMORA_ZERO;  // It emits from its back too. Both sides always reflect.
  float metallic REMORA_ZERO;         // As in glTF, each the factor on its channel of the texture.
  float roughness REMORA_ZERO;
  RemoraTexture metallic_roughness_texture REMORA_ZERO;  // Linear: roughness green, metallic blue.
  uint32_t reserved[24] REMORA_ZERO;
} RemoraMaterialContent;

typedef struct RemoraSceneContent {
  const RemoraAssetInfo* assets REMORA_ZERO;  // Each that the scene uses, once.
  size_t asset_count REMORA_ZERO;
  const RemoraMesh* meshes REMORA_ZERO;
  size_t mesh_count REMORA_ZERO;
  const RemoraMaterialContent* materials REMORA_ZERO;  // One for each of the scene's `materials`.
  // The corners of the box around the visible geometry, in the world.
  RemoraDouble3 low_m REMORA_ZERO;
  RemoraDouble3 high_m REMORA_ZERO;
  uint32_t panorama REMORA_ZERO;  // The sky's, as an index into `assets`, or REMORA_NO_INDEX.
  const RemoraSceneTexture* textures REMORA_ZERO;
  size_t texture_count REMORA_ZERO;
  uint32_t reserved[28] REMORA_ZERO;
} RemoraSceneContent;

// How vertices follow a pose. A posed vertex is its bind position plus the weighted offsets of the
// morph targets, moved by the weighted mean of its joints' matrices. All numbers are finite.
typedef struct RemoraRig {
  uint32_t influences REMORA_ZERO;     // Joints for each vertex, 0 to 32.
  const uint16_t* joints REMORA_ZERO;  // `influences` for each vertex.
  // As many. None is negative, and not all of a vertex's are zero. Fetched ones add up to 1.
  const float* weights REMORA_ZERO;
  const float* const* morph_targets REMORA_ZERO;  // Each has an offset x, y, z for each vertex.
  size_t morph_target_count REMORA_ZERO;
  // The bind pose. Each is null where the geometry's own array is that.
  const float* bind_positions_m REMORA_ZERO;
  const float* bind_normals REMORA_ZERO;
  uint64_t reserved[5] REMORA_ZERO;
} RemoraRig;

// The pose of a node's mesh. A joint that it lacks stays where it is, and a morph target that it
// lacks has no weight.
typedef struct RemoraPose {
  // Twelve numbers for each joint: the x, y and z axes and the origin of the map from the bind pose
  // to the node's space. That is the joint's transform times its inverse bind matrix.
  const float* joint_matrices REMORA_ZERO;
  size_t joint_count REMORA_ZERO;
  const float* morph_weights REMORA_ZERO;
  size_t morph_weight_count REMORA_ZERO;
  uint64_t reserved[2] REMORA_ZERO;
} RemoraPose;

// Indexed triangles in a mesh's own space, counter-clockwise from the front. Each array of floats
// has an element for every vertex or, except for `positions_m`, is null.
typedef struct RemoraGeometry {
  size_t vertex_count REMORA_ZERO;
  const float* positions_m REMORA_ZERO;  // x, y, z, all finite.
  const float* normals REMORA_ZERO;      // x, y, z. Without them the triangles are flat.
  const float* uv0 REMORA_ZERO;          // u, v, from the top left of an image.
  const float* uv1 REMORA_ZERO;
  const float* colors REMORA_ZERO;      // Linear r, g, b, a: factors on the base colour.
  size_t index_count REMORA_ZERO;       // Three for each triangle.
  const uint32_t* indices REMORA_ZERO;  // Each is less than `vertex_count`.
  const RemoraRig* rig REMORA_ZERO;     // Null unless it can be posed.
  uint64_t reserved[7] REMORA_ZERO;
} RemoraGeometry;

// A PNG or JPEG file, for the caller to decode. The library has not checked it.
typedef struct RemoraImageFile {
  const uint8_t* bytes REMORA_ZERO;
  size_t byte_count REMORA_ZERO;
  uint64_t reserved[2] REMORA_ZERO;
} RemoraImageFile;

// The places at which a node draws its mesh, as with glTF's EXT_mesh_gpu_instancing.
typedef struct RemoraPlacements {
  // Twelve numbers for each: its x, y and z axes and its origin in metres, in the node's space.
  const float* to_node REMORA_ZERO;
  size_t count REMORA_ZERO;
  uint64_t reserved[2] REMORA_ZERO;
} RemoraPlacements;

// An equirectangular image of the sky. The unit direction d lies at u = 1/2 + atan2(d.x, -d.z) / 2π
// and v = acos(d.y) / π, and the radiance there is the texel times the sky's `radiance_nits`.
// The sky's `rotation_rad` then turns it.
typedef struct RemoraPanorama {
  uint32_t width REMORA_ZERO;  // Each side is from 1 to 4,096 texels.
  uint32_t height REMORA_ZERO;
  const float* texels REMORA_ZERO;  // Linear r, g, b, with the top row first.
  uint64_t reserved[2] REMORA_ZERO;
} RemoraPanorama;

typedef enum RemoraAssetKind {
  kRemoraUnknownAsset = 0,  // From a later release. Skip it, and any kind that you don't know.
  kRemoraGeometryAsset = 1,
  kRemoraImageAsset = 2,
  kRemoraPlacementsAsset = 3,
  kRemoraPanoramaAsset = 4,
  kRemoraAssetKindLimit = 0x7fffffff
} RemoraAssetKind;

// A fetched asset. Only the member that `kind` names is set.
typedef struct RemoraAsset {
  uint32_t index REMORA_ZERO;  // Into the content's `assets`.
  RemoraAssetKind kind REMORA_ZERO;
  RemoraGeometry geometry REMORA_ZERO;
  RemoraImageFile image REMORA_ZERO;
  RemoraPlacements placements REMORA_ZERO;
  RemoraPanorama panorama REMORA_ZERO;
  uint64_t reserved[16] REMORA_ZERO;
} RemoraAsset;

#endif
