// A world's scene and edits to it, for C and C++. The rules at the top of types.h apply.
#ifndef REMORA_SCENE_TYPES_H_
#define REMORA_SCENE_TYPES_H_

#include "remora/content_types.h"
#include "remora/types.h"

typedef enum RemoraLightKind {
  kRemoraPointLight = 0,
  kRemoraDirectionalLight = 1,
  kRemoraSpotLight = 2,
  // A flat panel that shines to one side with even radiance. `intensity` is along `direction`.
  kRemoraRectangleLight = 3,
  kRemoraLightKindLimit = 0x7fffffff
} RemoraLightKind;

typedef struct RemoraLightValues {
  RemoraLightKind kind REMORA_ZERO;
  RemoraFloat3 color REMORA_ZERO;
  float intensity REMORA_ZERO;           // Lux if directional, else candela.
  RemoraDouble3 position_m REMORA_ZERO;  // In the world.
  RemoraDouble3 direction REMORA_ZERO;   // In the world, the way the light travels.
  float range_m REMORA_ZERO;             // Zero is unlimited.
  float inner_cone_rad REMORA_ZERO;
  float outer_cone_rad REMORA_ZERO;
  uint32_t baked REMORA_ZERO;  // Its direct light is in the cache, so don't draw it again.
  // A size softens a light's shadows, and leaves its intensity as it is.
  float radius_m REMORA_ZERO;              // Of a point or a spot light.
  float angular_diameter_rad REMORA_ZERO;  // Of a directional light. The sun's is 0.0093.
  float width_m REMORA_ZERO;               // Of a rectangle.
  float height_m REMORA_ZERO;
  // In the world. A rectangle's height lies along its part across `direction`.
  RemoraFloat3 up REMORA_ZERO;
  uint32_t no_shadow REMORA_ZERO;  // Nothing blocks its direct light.
  uint32_t muted REMORA_ZERO;      // It is off, and keeps its other values.
  uint32_t reserved[1] REMORA_ZERO;
} RemoraLightValues;

typedef struct RemoraQuaternion {
  double x REMORA_ZERO;
  double y REMORA_ZERO;
  double z REMORA_ZERO;
  double w REMORA_ZERO;
} RemoraQuaternion;

// As in glTF, a point is scaled, rotated and then translated into the parent's space.
typedef struct RemoraNodeValues {
  RemoraDouble3 translation_m REMORA_ZERO;
  RemoraQuaternion rotation REMORA_ZERO;
  RemoraDouble3 scale REMORA_ZERO;
  uint32_t hidden REMORA_ZERO;  // Hides its descendants and their lights too.
  // The mesh that it shows: its id, or a name that only it has. With neither it shows none.
  uint32_t mesh_id REMORA_ZERO;
  const char* mesh_name REMORA_ZERO;
  // Null in a scene: the mesh's positions are as they come. Null in an edit: the node's skin and
  // its file's morph weights pose the mesh again.
  const RemoraPose* pose REMORA_ZERO;
  uint32_t no_shadow REMORA_ZERO;  // Light passes through its mesh and those of its descendants.
  uint32_t reserved[1] REMORA_ZERO;
} RemoraNodeValues;

// RemoraMaterialContent says what those after the colours mean.
typedef struct RemoraMaterialValues {
  RemoraFloat3 base_color REMORA_ZERO;     // The factor on its texture.
  RemoraFloat3 emission_nits REMORA_ZERO;  // The factor on its texture.
  float alpha REMORA_ZERO;
  RemoraAlphaMode alpha_mode REMORA_ZERO;
  float alpha_cutoff REMORA_ZERO;
  float transmission REMORA_ZERO;
  uint32_t double_sided REMORA_ZERO;
  float normal_scale REMORA_ZERO;
  float metallic REMORA_ZERO;
  float roughness REMORA_ZERO;
  uint32_t reserved[2] REMORA_ZERO;
} RemoraMaterialValues;

// The sky is uniform, a panorama or physical. To switch one of the last two on switches the other
// off.
typedef struct RemoraSkyValues {
  // Uniform, or the factor on the panorama or the physical sky.
  RemoraFloat3 radiance_nits REMORA_ZERO;
  uint32_t panorama REMORA_ZERO;   // The panorama is on.
  float rotation_rad REMORA_ZERO;  // Turns the panorama about +Y, counter-clockwise from above.
  // The panorama's sun is taken out of it, and is a directional light that casts sharp shadows.
  uint32_t extract_sun REMORA_ZERO;
  uint32_t reserved[2] REMORA_ZERO;
} RemoraSkyValues;

// A clear sky that follows the sun, which is the brightest directional light. Its air dims that
// light as it sinks, so turning the sun is all it takes to pass a day. See sky.h.
typedef struct RemoraPhysicalSky {
  uint32_t on REMORA_ZERO;
  float haze REMORA_ZERO;  // Aerosols, as a multiple of a clear day's. 0 to 100; at first 1.
  RemoraFloat3 ground_albedo REMORA_ZERO;  // 0 to 1; at first 0.3.
  uint32_t reserved[3] REMORA_ZERO;
} RemoraPhysicalSky;

// An edit's target is its `id` or `name`. What it adds is called `new_name`.
typedef enum RemoraEditKind {
  kRemoraAddLight = 1,  // A target is the node that it moves with.
  kRemoraSetLight = 2,
  kRemoraRemoveLight = 3,
  kRemoraSetSky = 4,  // Has no target.
  kRemoraSetNode = 5,
  kRemoraCopyNode = 6,    // Copies a node with its descendants; the values apply to the copy.
  kRemoraRemoveNode = 7,  // With its descendants and their lights.
  kRemoraSetMaterial = 8,
  kRemoraAddNode = 9,       // A target is its parent. It may have `placements`.
  kRemoraAddModel = 10,     // A .glb `file`, under one new node. A target is that node's parent.
  kRemoraAddMaterial = 11,  // By default white and opaque.
  // This and the two removals below take what an edit added, and what nothing uses.
  kRemoraRemoveMaterial = 12,
  kRemoraAddTexture = 13,  // From `file` or `pixels`.
  kRemoraSetTexture = 14,  // The same. With neither, one of the scene's file gets its own back.
  kRemoraRemoveTexture = 15,
  kRemoraAddMesh = 16,  // From `parts`. Nothing shows it until a node does.
  kRemoraSetMesh = 17,  // The same. With none, one of the scene's file gets its own back.
  kRemoraRemoveMesh = 18,
  kRemoraSetAccess = 19,     // Says what a player may do to the target: see `grant`.
  kRemoraReset = 20,         // Takes back everyone's edits. Has no target.
  kRemoraSaveCamera = 21,    // From `camera`, for everyone. It replaces a saved one of that name.
  kRemoraRemoveCamera = 22,  // The target is the name of a saved one.
  kRemoraEditKindLimit = 0x7fffffff
} RemoraEditKind;

// The values that an edit changes. Fields that no edit has together may share a bit.
typedef enum RemoraField {
  // Of `light`.
  kRemoraFieldKind = 1 << 0,
  kRemoraFieldColor = 1 << 1,
  kRemoraFieldIntensity = 1 << 2,
  kRemoraFieldPosition = 1 << 3,
  kRemoraFieldDirection = 1 << 4,
  kRemoraFieldRange = 1 << 5,
  kRemoraFieldInnerCone = 1 << 6,
  kRemoraFieldOuterCone = 1 << 7,
  kRemoraFieldBaked = 1 << 8,
  kRemoraFieldRadius = 1 << 19,
  kRemoraFieldAngularDiameter = 1 << 20,
  kRemoraFieldWidth = 1 << 21,
  kRemoraFieldHeight = 1 << 22,
  kRemoraFieldUp = 1 << 23,
  kRemoraFieldMuted = 1 << 24,
  kRemoraFieldNoShadow = 1 << 25,  // Of `node` too.
  // Of `node`.
  kRemoraFieldTranslation = 1 << 9,
  kRemoraFieldRotation = 1 << 10,
  kRemoraFieldScale = 1 << 11,
  kRemoraFieldHidden = 1 << 12,
  kRemoraFieldMesh = 1 << 17,
  kRemoraFieldPose = 1 << 18,
  // Of `material`.
  kRemoraFieldBaseColor = 1 << 13,
  kRemoraFieldEmission = 1 << 14,
  kRemoraFieldAlpha = 1 << 19,
  kRemoraFieldAlphaMode = 1 << 20,
  kRemoraFieldAlphaCutoff = 1 << 21,
  kRemoraFieldTransmission = 1 << 22,
  kRemoraFieldDoubleSided = 1 << 23,
  kRemoraFieldNormalScale = kRemoraFieldScale,
  kRemoraFieldMetallic = 1 << 27,
  kRemoraFieldRoughness = 1 << 28,
  // Of `textures`.
  kRemoraFieldBaseColorTexture = 1 << 24,
  kRemoraFieldNormalTexture = 1 << 25,
  kRemoraFieldEmissionTexture = 1 << 26,
  kRemoraFieldMetallicRoughnessTexture = 1 << 29,
  // Of `sky`. Without its own flag, the radiance becomes 1 with a new panorama or a physical sky.
  kRemoraFieldRadiance = 1 << 15,
  kRemoraFieldPanorama = 1 << 16,
  kRemoraFieldSkyRotation = kRemoraFieldRotation,
  kRemoraFieldExtractSun = 1 << 26,
  // The panorama becomes `file` or `pixels`, and comes on. With neither, it is the server's own.
  kRemoraFieldPanoramaImage = 1 << 27,
  // Of `physical_sky`. Either of the last two switches it on, unless the first says otherwise.
  kRemoraFieldPhysicalSky = 1 << 28,
  kRemoraFieldHaze = 1 << 29,
  kRemoraFieldGroundAlbedo = 1 << 30
} RemoraField;

// The triangles of a new mesh that share a material.
typedef struct RemoraMeshPart {
  RemoraGeometry geometry REMORA_ZERO;    // 4 million triangles at most.
  uint32_t material_id REMORA_ZERO;       // Its id,
  const char* material_name REMORA_ZERO;  // or a name that only it has.
  uint64_t reserved[4] REMORA_ZERO;
} RemoraMeshPart;

// How a material reads a texture. With neither an id nor a name, it reads none.
typedef struct RemoraTextureUse {
  uint32_t id REMORA_ZERO;
  const char* name REMORA_ZERO;
  uint32_t uv_set REMORA_ZERO;
  float uv_transform[6] REMORA_ZERO;  // As in RemoraTexture. Default: none.
  RemoraWrap wrap_u REMORA_ZERO;
  RemoraWrap wrap_v REMORA_ZERO;
  uint32_t reserved[3] REMORA_ZERO;
} RemoraTextureUse;

typedef struct RemoraMaterialTextures {
  RemoraTextureUse base_color REMORA_ZERO;
  RemoraTextureUse normal REMORA_ZERO;
  RemoraTextureUse emission REMORA_ZERO;
  RemoraTextureUse metallic_roughness REMORA_ZERO;
  uint64_t reserved[16] REMORA_ZERO;
} RemoraMaterialTextures;

// An image in memory, with the top row first and no gap between rows.
typedef struct RemoraPixels {
  uint32_t width REMORA_ZERO;       // A texture has 16,384 texels a side at most,
  uint32_t height REMORA_ZERO;      // and a panorama 8,192 by 4,096.
  const uint8_t* rgba REMORA_ZERO;  // For a texture: four bytes a texel.
  const float* rgb REMORA_ZERO;     // For a panorama: as RemoraPanorama's `texels`.
  uint64_t reserved[3] REMORA_ZERO;
} RemoraPixels;

// A whole file in memory.
typedef struct RemoraFile {
  const void* bytes REMORA_ZERO;
  size_t byte_count REMORA_ZERO;
} RemoraFile;

typedef enum RemoraThing {
  kRemoraThingNode = 0,
  kRemoraThingLight = 1,
  kRemoraThingMaterial = 2,
  kRemoraThingMesh = 3,
  kRemoraThingTexture = 4,
  kRemoraThingLimit = 0x7fffffff
} RemoraThing;

typedef enum RemoraAccess {
  kRemoraAccessNone = 0,
  kRemoraAccessChange = 1,  // Change it, use it, and attach things to it.
  kRemoraAccessRemove = 2,  // The same, and remove it.
  kRemoraAccessOwn = 3,     // It is the player's, in place of any other's. It takes an editor.
  kRemoraAccessLimit = 0x7fffffff
} RemoraAccess;

// It takes an editor or the thing's owner. A grant on a node covers the nodes and lights below it
// that have the same owner.
typedef struct RemoraGrant {
  const char* player REMORA_ZERO;  // The subject of a token, or "*" for every player.
  RemoraAccess access REMORA_ZERO;
  RemoraThing thing REMORA_ZERO;  // What the target is. Default: a node.
} RemoraGrant;

// A perspective camera, of the glTF file or saved by an edit, in the world.
typedef struct RemoraSceneCamera {
  const char* name REMORA_ZERO;
  RemoraDouble3 position_m REMORA_ZERO;
  RemoraDouble3 forward REMORA_ZERO;
  RemoraDouble3 up REMORA_ZERO;
  float vertical_fov_rad REMORA_ZERO;  // From the bottom of the picture to its top.
  uint32_t saved REMORA_ZERO;          // In a scene: an edit saved it.
  uint32_t reserved[10] REMORA_ZERO;
} RemoraSceneCamera;

// Switching a lamp off:
//
//   {.kind = kRemoraSetLight, .name = "Lamp", .fields = kRemoraFieldIntensity,
//    .light = {.intensity = 0}}
//
// A batch has 10,000 edits and 4 MiB at most, without its geometry, images, placements and models.
// Each of those has 256 MiB at most. All that an edit points to is copied.
typedef struct RemoraEdit {
  RemoraEditKind kind REMORA_ZERO;
  uint32_t id REMORA_ZERO;           // The target: its id,
  const char* name REMORA_ZERO;      // or a name that only it has.
  const char* new_name REMORA_ZERO;  // Of what is added, or of a copy.
  uint64_t fields REMORA_ZERO;       // RemoraField bits. Other values are not read.
  RemoraLightValues light REMORA_ZERO;
  RemoraNodeValues node REMORA_ZERO;
  RemoraMaterialValues material REMORA_ZERO;
  RemoraSkyValues sky REMORA_ZERO;
  RemoraPhysicalSky physical_sky REMORA_ZERO;
  const RemoraMaterialTextures* textures REMORA_ZERO;

  // The rest need no bit in `fields`. RemoraEditKind says which kinds take them.
  const RemoraMeshPart* parts REMORA_ZERO;
  size_t part_count REMORA_ZERO;
  const RemoraPlacements* placements REMORA_ZERO;
  const RemoraPixels* pixels REMORA_ZERO;
  // PNG, JPEG or WebP for a texture, .hdr or .exr for a panorama, and .glb for a model.
  RemoraFile file REMORA_ZERO;
  RemoraGrant grant REMORA_ZERO;
  // Nonzero: what it adds is never saved, and vanishes a few seconds after this client has left.
  uint32_t transient REMORA_ZERO;
  // Nonzero: removing a node also removes the meshes, materials and textures that edits added for
  // it, where nothing else uses them.
  uint32_t with_content REMORA_ZERO;
  const RemoraSceneCamera* camera REMORA_ZERO;
  uint64_t reserved[1] REMORA_ZERO;
} RemoraEdit;

// Where a node is in its parent's space, for Client::SetTransforms.
typedef struct RemoraTransform {
  uint32_t node REMORA_ZERO;  // Its id.
  // The bits of RemoraField for what changes. Default: the translation and the rotation.
  uint32_t fields REMORA_ZERO;
  RemoraDouble3 translation_m REMORA_ZERO;
  RemoraQuaternion rotation REMORA_ZERO;  // Of any length. Default: none.
  RemoraFloat3 scale REMORA_ZERO;
  uint32_t reserved[3] REMORA_ZERO;
} RemoraTransform;

// For Client::SetPoses. A list of the pose that is empty stays as it was.
typedef struct RemoraNodePose {
  uint32_t node REMORA_ZERO;  // Its id.
  RemoraPose pose REMORA_ZERO;
} RemoraNodePose;

// What it takes to undo a batch of edits. Only the library reads it.
typedef struct RemoraUndo RemoraUndo;

// Each kind has its own ids, which are never zero and outlive edits and restarts. Names are glTF's,
// and need not be unique.
typedef struct RemoraSceneLight {
  const char* name REMORA_ZERO;
  uint32_t id REMORA_ZERO;
  uint32_t node REMORA_ZERO;     // The node that it moves with, or zero.
  uint32_t visible REMORA_ZERO;  // It shines: it is not muted, and its node is not hidden.
  uint32_t reserved[7] REMORA_ZERO;
  RemoraLightValues values REMORA_ZERO;
} RemoraSceneLight;

typedef struct RemoraSceneNode {
  const char* name REMORA_ZERO;
  uint32_t id REMORA_ZERO;
  uint32_t parent REMORA_ZERO;   // Zero for a root. Parents come before their children.
  uint32_t visible REMORA_ZERO;  // Neither it nor an ancestor is hidden.
  uint32_t mesh REMORA_ZERO;     // An index into the content's `meshes`, or REMORA_NO_INDEX.
  // An index into the content's `assets`: the mesh is drawn at each of those placements. With
  // REMORA_NO_INDEX it is drawn once.
  uint32_t placements REMORA_ZERO;
  const char* owner REMORA_ZERO;    // The player that owns it, or empty.
  uint32_t shadowless REMORA_ZERO;  // It or an ancestor has `no_shadow`.
  uint32_t reserved[1] REMORA_ZERO;
  RemoraNodeValues values REMORA_ZERO;
  double to_world[12] REMORA_ZERO;  // Its x, y and z axes and its origin.
} RemoraSceneNode;

typedef struct RemoraSceneMaterial {
  const char* name REMORA_ZERO;
  uint32_t id REMORA_ZERO;
  uint32_t reserved[7] REMORA_ZERO;
  RemoraMaterialValues values REMORA_ZERO;
} RemoraSceneMaterial;

typedef struct RemoraScene {
  uint64_t revision REMORA_ZERO;
  const RemoraSceneLight* lights REMORA_ZERO;
  size_t light_count REMORA_ZERO;
  const RemoraSceneNode* nodes REMORA_ZERO;
  size_t node_count REMORA_ZERO;
  const RemoraSceneMaterial* materials REMORA_ZERO;
  size_t material_count REMORA_ZERO;
  RemoraSkyValues sky REMORA_ZERO;
  // A hash of the scene before any edit, in hexadecimal. It changes when the scene is replaced, and
  // then ids and undo records from before mean nothing.
  const char* fingerprint REMORA_ZERO;
  const RemoraSceneCamera* cameras REMORA_ZERO;
  size_t camera_count REMORA_ZERO;
  const RemoraSceneContent* content REMORA_ZERO;  // Its meshes, textures and assets.
  RemoraPhysicalSky physical_sky REMORA_ZERO;     // All zero unless it is on.
  uint64_t reserved[8] REMORA_ZERO;
} RemoraScene;

#endif
