// The C API, as a C compiler sees it.
#include "remora/remora_vulkan.h"

// A program built against one release must run with the next, so these never change.
#define REMORA_SIZE(type, bytes) \
  _Static_assert(sizeof(void*) != 8 || sizeof(type) == (bytes), #type)
REMORA_SIZE(RemoraClientOptions, 192);
REMORA_SIZE(RemoraView, 80);
REMORA_SIZE(RemoraSpot, 56);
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

// Sets the box's glow, and reads the floor once the light has followed.
RemoraCode RelightFromC(const char* address, float nits, RemoraReading* reading, float* told_nits) {
  const RemoraClientOptions options = {.address = address};
  const RemoraSpot floor = {.normal = {0, 1, 0}};
  const RemoraEdit edit = {.kind = kRemoraSetMaterial,
                           .name = "Glow",
                           .fields = kRemoraFieldEmission,
                           .material = {.emission_nits = {nits, nits, nits}}};
  RemoraClient* client = NULL;
  RemoraCode code = remora_client_open(&options, &client);
  if (code == kRemoraOk) code = remora_client_set_spots(client, &floor, 1);
  if (code == kRemoraOk) code = remora_client_apply(client, &edit, 1, 60, NULL, NULL);
  if (code == kRemoraOk) code = remora_client_wait(client, 60);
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
