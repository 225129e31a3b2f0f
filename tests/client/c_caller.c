// The C API, as a C compiler sees it.
#include "remora/remora_host.h"
#include "remora/remora_vulkan.h"
#include "remora/sky.h"

// A program built against one release must run with the next, so these never change.
#define REMORA_SIZE(type, bytes) \
  _Static_assert(sizeof(void*) != 8 || sizeof(type) == (bytes), #type)
REMORA_SIZE(RemoraClientOptions, 192);
REMORA_SIZE(RemoraView, 80);
REMORA_SIZE(RemoraSpot, 56);
REMORA_SIZE(RemoraDaylight, 96);
REMORA_SIZE(RemoraRay, 56);
REMORA_SIZE(RemoraLightSample, 80);
REMORA_SIZE(RemoraReading, 48);
REMORA_SIZE(RemoraClientState, 232);
REMORA_SIZE(RemoraEdit, 496);
REMORA_SIZE(RemoraSceneLight, 176);
REMORA_SIZE(RemoraSceneNode, 256);
REMORA_SIZE(RemoraSceneMaterial, 104);
REMORA_SIZE(RemoraScene, 216);
REMORA_SIZE(RemoraMirrorOptions, 176);
REMORA_SIZE(RemoraFrame, 96);
REMORA_SIZE(RemoraGBuffer, 160);
REMORA_SIZE(RemoraMirrorStats, 152);
REMORA_SIZE(RemoraHostMirrorOptions, 64);
REMORA_SIZE(RemoraHostFrame, 88);
REMORA_SIZE(RemoraByteRange, 8);
REMORA_SIZE(RemoraHostBuffer, 64);
REMORA_SIZE(RemoraHostUpdate, 208);
REMORA_SIZE(RemoraSceneCamera, 128);
REMORA_SIZE(RemoraSceneContent, 224);
REMORA_SIZE(RemoraAssetInfo, 48);
REMORA_SIZE(RemoraPrimitive, 32);
REMORA_SIZE(RemoraMesh, 48);
REMORA_SIZE(RemoraMaterialContent, 384);
REMORA_SIZE(RemoraAsset, 360);
REMORA_SIZE(RemoraNodeValues, 112);
REMORA_SIZE(RemoraMaterialValues, 64);
REMORA_SIZE(RemoraSkyValues, 32);
REMORA_SIZE(RemoraGeometry, 128);
REMORA_SIZE(RemoraPhysicalSky, 32);
REMORA_SIZE(RemoraSceneTexture, 48);
REMORA_SIZE(RemoraRig, 96);
REMORA_SIZE(RemoraPose, 48);
REMORA_SIZE(RemoraMeshPart, 176);
REMORA_SIZE(RemoraMaterialTextures, 384);
REMORA_SIZE(RemoraPixels, 48);
REMORA_SIZE(RemoraTransform, 88);
REMORA_SIZE(RemoraNodePose, 56);
REMORA_SIZE(RemoraOutcome, 152);
REMORA_SIZE(RemoraWorldOptions, 96);
REMORA_SIZE(RemoraWorldInfo, 96);
// Nor does a field move that follows reserved words.
_Static_assert(sizeof(void*) != 8 || offsetof(RemoraSceneNode, values) == 48, "a node's values");

// Sets the box's glow, and reads the floor once the light has followed.
RemoraCode RelightFromC(const char* address, float nits, double timeout_s, RemoraReading* reading,
                        float* told_nits) {
  const RemoraClientOptions options = {.address = address};
  const RemoraSpot floor = {.normal = {0, 1, 0}};
  const RemoraEdit edit = {.kind = kRemoraSetMaterial,
                           .name = "Glow",
                           .fields = kRemoraFieldEmission,
                           .material = {.emission_nits = {nits, nits, nits}}};
  RemoraClient* client = NULL;
  RemoraCode code = remora_client_open(&options, &client);
  if (code == kRemoraOk) code = remora_client_set_spots(client, &floor, 1);
  if (code == kRemoraOk) code = remora_client_apply(client, &edit, 1, timeout_s, NULL, NULL);
  if (code == kRemoraOk) code = remora_client_wait(client, timeout_s);
  if (code != kRemoraOk) {
    remora_client_close(client);
    return code;
  }
  remora_client_lookup(client, &floor, NULL, reading);
  const RemoraScene* scene = remora_client_acquire_scene(client);
  remora_client_close(client);
  *told_nits = scene->materials[0].values.emission_nits.y;
  remora_scene_release(scene);
  return kRemoraOk;
}

static RemoraCode AddTriangles(void* triangles, const RemoraAsset* asset) {
  if (asset->kind == kRemoraGeometryAsset) *(size_t*)triangles += asset->geometry.index_count / 3;
  return kRemoraOk;
}

// Fetches the assets of a source's scene one by one.
RemoraCode CountTrianglesFromC(const RemoraClientOptions* options, double timeout_s,
                               size_t* triangles) {
  RemoraClient* client = NULL;
  const RemoraScene* scene = NULL;
  RemoraAssetLoader* loader = NULL;
  RemoraCode code = remora_client_open(options, &client);
  if (code == kRemoraOk) code = remora_client_wait_for_source(client, timeout_s);
  if (code == kRemoraOk) code = remora_client_wait_for_scene(client, timeout_s, NULL, &scene);
  if (code == kRemoraOk) code = remora_asset_loader_create(client, &loader);
  remora_client_close(client);  // The loader keeps what it needs.
  for (uint32_t i = 0; code == kRemoraOk && i < scene->content->asset_count; ++i) {
    code = remora_asset_loader_fetch(loader, scene, &i, 1, AddTriangles, triangles);
  }
  if (code == kRemoraOk) {
    remora_asset_loader_cancel(loader);
    const RemoraCode late = remora_asset_loader_fetch(loader, scene, NULL, 0, AddTriangles, NULL);
    if (late != kRemoraCancelled || remora_asset_loader_progress(loader) != 1) {
      code = kRemoraInternal;
    }
  }
  remora_asset_loader_destroy(loader);
  remora_scene_release(scene);
  return code;
}

// Removes the box, undoes that and redoes it, counts the nodes after each, and saves the edits.
RemoraCode RemoveUndoAndRedoFromC(const char* address, double timeout_s, const char* edits_path,
                                  size_t node_counts[3]) {
  const RemoraClientOptions options = {.address = address};
  const RemoraEdit edit = {.kind = kRemoraRemoveNode, .name = "Box"};
  RemoraClient* client = NULL;
  const RemoraScene* scene = NULL;
  RemoraUndo* undo = NULL;
  RemoraCode code = remora_client_open(&options, &client);
  if (code == kRemoraOk) code = remora_client_wait_for_scene(client, timeout_s, NULL, &scene);
  for (int step = 0; code == kRemoraOk && step < 3; ++step) {
    RemoraUndo* last_undo = undo;
    code = step == 0 ? remora_client_apply_undoable(client, &edit, 1, timeout_s, NULL, NULL, &undo)
                     : remora_client_undo(client, last_undo, timeout_s, NULL, &undo);
    remora_undo_release(last_undo);
    if (code != kRemoraOk) break;
    const RemoraScene* last_scene = scene;
    code = remora_client_wait_for_scene(client, timeout_s, last_scene, &scene);
    remora_scene_release(last_scene);
    if (code == kRemoraOk) node_counts[step] = scene->node_count;
  }
  if (code == kRemoraOk) code = remora_scene_save_edits(scene, edits_path);
  remora_undo_release(undo);
  remora_scene_release(scene);
  remora_client_close(client);
  return code;
}
