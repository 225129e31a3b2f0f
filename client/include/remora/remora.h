// The C API of the streaming half. Each function is the one of client.h, ticket.h, worlds.h,
// asset_loader.h or reference.h that it is named after, and the contracts and the rules for threads
// are written there.
#ifndef REMORA_REMORA_H_
#define REMORA_REMORA_H_

#include "remora/reference_types.h"
#include "remora/scene_types.h"
#include "remora/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct RemoraClient RemoraClient;
typedef struct RemoraTicket RemoraTicket;
typedef struct RemoraAssetLoader RemoraAssetLoader;
typedef struct RemoraReference RemoraReference;

// One line on why this thread's last failed call failed. Valid until its next failure.
const char* remora_last_error(void);

// On an error `*client` is null.
RemoraCode remora_client_open(const RemoraClientOptions* options, RemoraClient** client);
// Accepts null.
void remora_client_close(RemoraClient* client);

RemoraCode remora_client_set_views(RemoraClient* client, const RemoraView* views, size_t count);
RemoraCode remora_client_set_spots(RemoraClient* client, const RemoraSpot* spots, size_t count);
void remora_client_set_bytes_per_second(RemoraClient* client, uint32_t bytes_per_s);

RemoraCode remora_client_submit_rays(RemoraClient* client, const RemoraRay* rays, size_t count);
RemoraCode remora_client_submit_samples(RemoraClient* client, const RemoraLightSample* samples,
                                        size_t count, uint64_t revision);

// These do not block. `*ticket` gets a ticket to release, or null on an error. `ticket` may be null
// where the outcome is not wanted.
RemoraCode remora_client_queue(RemoraClient* client, const RemoraEdit* edits, size_t count,
                               RemoraTicket** ticket);
RemoraCode remora_client_set_transforms(RemoraClient* client, const RemoraTransform* transforms,
                                        size_t count, RemoraTicket** ticket);
RemoraCode remora_client_set_poses(RemoraClient* client, const RemoraNodePose* poses, size_t count,
                                   RemoraTicket** ticket);
RemoraCode remora_client_measure_direct(RemoraClient* client, const RemoraSpot* spots, size_t count,
                                        RemoraTicket** ticket);
RemoraCode remora_client_renew_token(RemoraClient* client, const char* token,
                                     RemoraTicket** ticket);

// Nonzero if the ticket is done. `outcome` may be null. A null ticket is done, with nothing in it.
int remora_ticket_poll(const RemoraTicket* ticket, RemoraOutcome* outcome);
RemoraCode remora_ticket_wait(const RemoraTicket* ticket, double timeout_s);
// Accepts null.
void remora_ticket_release(RemoraTicket* ticket);

RemoraCode remora_client_take_edit_error(RemoraClient* client);
RemoraCode remora_client_flush(const RemoraClient* client, double timeout_s);

// `ids`, with `count` places, and `revision` may each be null.
RemoraCode remora_client_apply(RemoraClient* client, const RemoraEdit* edits, size_t count,
                               double timeout_s, uint32_t* ids, uint64_t* revision);

// The same, and `*undo` gets a record to release, or null on an error.
RemoraCode remora_client_apply_undoable(RemoraClient* client, const RemoraEdit* edits, size_t count,
                                        double timeout_s, uint32_t* ids, uint64_t* revision,
                                        RemoraUndo** undo);
// `revision` and `redo` may each be null. `*redo` gets a record to release, or null on an error.
RemoraCode remora_client_undo(RemoraClient* client, const RemoraUndo* undo, double timeout_s,
                              uint64_t* revision, RemoraUndo** redo);
// Accepts null.
void remora_undo_release(RemoraUndo* undo);

// Null until a server has told the scene. It stays valid, and the same, until it is released.
const RemoraScene* remora_client_acquire_scene(const RemoraClient* client);
// `known` may be null. `*scene` gets a scene to release, or null on an error.
RemoraCode remora_client_wait_for_scene(const RemoraClient* client, double timeout_s,
                                        const RemoraScene* known, const RemoraScene** scene);
// Accepts null.
void remora_scene_release(const RemoraScene* scene);
RemoraCode remora_scene_save_edits(const RemoraScene* scene, const char* path);

// `shading_normal` may be null.
void remora_client_lookup(const RemoraClient* client, const RemoraSpot* spot,
                          const RemoraFloat3* shading_normal, RemoraReading* reading);
void remora_client_reflect(const RemoraClient* client, const RemoraSpot* spot,
                           RemoraFloat3 direction, float roughness, RemoraFloat3* radiance_nits);
// `direct_lux` has `count` places.
RemoraCode remora_client_wait_for_direct(RemoraClient* client, const RemoraSpot* spots,
                                         size_t count, double timeout_s, RemoraFloat3* direct_lux);
float remora_client_footprint_at(const RemoraClient* client, RemoraDouble3 position_m);

void remora_client_state(const RemoraClient* client, RemoraClientState* state);
RemoraCode remora_client_status(const RemoraClient* client);
RemoraCode remora_client_wait(const RemoraClient* client, double timeout_s);
RemoraCode remora_client_wait_for_source(const RemoraClient* client, double timeout_s);

// Takes one world, whose strings end with the call.
typedef void (*RemoraWorldReceiver)(void* user, const RemoraWorldInfo* world);
RemoraCode remora_list_worlds(const RemoraClientOptions* server, double timeout_s,
                              RemoraWorldReceiver receive, void* user);
// `options` may be null.
RemoraCode remora_create_world(const RemoraClientOptions* server, const RemoraWorldOptions* options,
                               double timeout_s);
RemoraCode remora_remove_world(const RemoraClientOptions* server, double timeout_s);

// On an error `*loader` is null.
RemoraCode remora_asset_loader_create(const RemoraClient* client, RemoraAssetLoader** loader);
// Accepts null.
void remora_asset_loader_destroy(RemoraAssetLoader* loader);

// Takes one asset, with the `user` of the fetch. Any code but kRemoraOk ends the fetch with it.
typedef RemoraCode (*RemoraAssetReceiver)(void* user, const RemoraAsset* asset);
RemoraCode remora_asset_loader_fetch(RemoraAssetLoader* loader, const RemoraScene* scene,
                                     const uint32_t* assets, size_t count,
                                     RemoraAssetReceiver receive, void* user);
float remora_asset_loader_progress(const RemoraAssetLoader* loader);
void remora_asset_loader_cancel(RemoraAssetLoader* loader);

// On an error `*reference` is null.
RemoraCode remora_reference_start(const RemoraClient* client, const RemoraSceneCamera* camera,
                                  uint32_t width, uint32_t height, uint32_t matte,
                                  RemoraReference** reference);
// Accepts null.
void remora_reference_destroy(RemoraReference* reference);
// `rgb_nits` has `count` places. `progress` may be null.
RemoraCode remora_reference_read(const RemoraReference* reference, float* rgb_nits, size_t count,
                                 RemoraReferenceProgress* progress);

#ifdef __cplusplus
}
#endif

#endif
