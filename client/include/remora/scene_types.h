// A world's scene and edits to it, for C and C++. The rules at the top of types.h apply.
#ifndef REMORA_SCENE_TYPES_H_
#define REMORA_SCENE_TYPES_H_

#include "remora/content_types.h"
#include "remora/types.h"

typedef enum RemoraLightKind {
  kRemoraPointLight = 0,
  kRemoraDirectionalLight = 1,
  kRemoraSpotLight = 2,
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
  uint32_t reserved[10] REMORA_ZERO;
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
  uint32_t reserved[7] REMORA_ZERO;
} RemoraNodeValues;

// Each is the factor on its texture.
typedef struct RemoraMaterialValues {
  RemoraFloat3 base_color REMORA_ZERO;
  RemoraFloat3 emission_nits REMORA_ZERO;
  uint32_t reserved[10] REMORA_ZERO;
} RemoraMaterialValues;

typedef struct RemoraSkyValues {
  RemoraFloat3 radiance_nits REMORA_ZERO;  // Uniform, or the factor on the panorama.
  uint32_t panorama REMORA_ZERO;           // The server's panorama is on.
  uint32_t reserved[4] REMORA_ZERO;
} RemoraSkyValues;

typedef enum RemoraEditKind {
  kRemoraAddLight = 1,  // Adds a light called `new_name`. A target is the node that it moves with.
  kRemoraSetLight = 2,
  kRemoraRemoveLight = 3,
  kRemoraSetSky = 4,  // Has no target.
  kRemoraSetNode = 5,
  kRemoraCopyNode = 6,  // Copies a node with its descendants; the values apply to the copy.
  kRemoraRemoveNode = 7,
  kRemoraSetMaterial = 8,
  kRemoraEditKindLimit = 0x7fffffff
} RemoraEditKind;

// The values that an edit changes.
typedef enum RemoraField {
  kRemoraFieldKind = 1 << 0,
  kRemoraFieldColor = 1 << 1,
  kRemoraFieldIntensity = 1 << 2,
  kRemoraFieldPosition = 1 << 3,
  kRemoraFieldDirection = 1 << 4,
  kRemoraFieldRange = 1 << 5,
  kRemoraFieldInnerCone = 1 << 6,
  kRemoraFieldOuterCone = 1 << 7,
  kRemoraFieldBaked = 1 << 8,
  kRemoraFieldTranslation = 1 << 9,
  kRemoraFieldRotation = 1 << 10,
  kRemoraFieldScale = 1 << 11,
  kRemoraFieldHidden = 1 << 12,
  kRemoraFieldBaseColor = 1 << 13,
  kRemoraFieldEmission = 1 << 14,
  kRemoraFieldRadiance = 1 << 15,
  kRemoraFieldPanorama = 1 << 16
} RemoraField;

// Switching a lamp off:
//
//   {.kind = kRemoraSetLight, .name = "Lamp", .fields = kRemoraFieldIntensity,
//    .light = {.intensity = 0}}
typedef struct RemoraEdit {
  RemoraEditKind kind REMORA_ZERO;
  uint32_t id REMORA_ZERO;           // The target: its id,
  const char* name REMORA_ZERO;      // or a name that only it has.
  const char* new_name REMORA_ZERO;  // Of an added light or a copy.
  uint64_t fields REMORA_ZERO;       // RemoraField bits. Other values are not read.
  RemoraLightValues light REMORA_ZERO;
  RemoraNodeValues node REMORA_ZERO;
  RemoraMaterialValues material REMORA_ZERO;
  RemoraSkyValues sky REMORA_ZERO;
  uint64_t reserved[16] REMORA_ZERO;
} RemoraEdit;

// What it takes to undo a batch of edits. Only the library reads it.
typedef struct RemoraUndo RemoraUndo;

// Each kind has its own ids, which are never zero and outlive edits and restarts. Names are glTF's,
// and need not be unique.
typedef struct RemoraSceneLight {
  const char* name REMORA_ZERO;
  uint32_t id REMORA_ZERO;
  uint32_t node REMORA_ZERO;     // The node that it moves with, or zero.
  uint32_t visible REMORA_ZERO;  // It shines: its node is not hidden.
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
  uint32_t reserved[5] REMORA_ZERO;
  RemoraNodeValues values REMORA_ZERO;
  double to_world[12] REMORA_ZERO;  // Its x, y and z axes and its origin.
} RemoraSceneNode;

typedef struct RemoraSceneMaterial {
  const char* name REMORA_ZERO;
  uint32_t id REMORA_ZERO;
  uint32_t reserved[7] REMORA_ZERO;
  RemoraMaterialValues values REMORA_ZERO;
} RemoraSceneMaterial;

// A perspective camera of the glTF file, in the world.
typedef struct RemoraSceneCamera {
  const char* name REMORA_ZERO;
  RemoraDouble3 position_m REMORA_ZERO;
  RemoraDouble3 forward REMORA_ZERO;
  RemoraDouble3 up REMORA_ZERO;
  float vertical_fov_rad REMORA_ZERO;  // From the bottom of the picture to its top.
  uint32_t reserved[11] REMORA_ZERO;
} RemoraSceneCamera;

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
  uint64_t reserved[12] REMORA_ZERO;
} RemoraScene;

#endif
