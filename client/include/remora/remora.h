// The C API of the streaming half. Each function is the method of client.h that it is named after,
// and the contracts and the rules for threads are written there.
#ifndef REMORA_REMORA_H_
#define REMORA_REMORA_H_

#include "remora/scene_types.h"
#include "remora/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct RemoraClient RemoraClient;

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

// `ids`, with `count` places, and `revision` may each be null.
RemoraCode remora_client_apply(RemoraClient* client, const RemoraEdit* edits, size_t count,
                               double timeout_s, uint32_t* ids, uint64_t* revision);

// Null until a server has told the scene. It stays valid, and the same, until it is released.
const RemoraScene* remora_client_acquire_scene(const RemoraClient* client);
// Accepts null.
void remora_scene_release(const RemoraScene* scene);

// `shading_normal` may be null.
void remora_client_lookup(const RemoraClient* client, const RemoraSpot* spot,
                          const RemoraFloat3* shading_normal, RemoraReading* reading);
float remora_client_footprint_at(const RemoraClient* client, RemoraDouble3 position_m);

void remora_client_state(const RemoraClient* client, RemoraClientState* state);
RemoraCode remora_client_status(const RemoraClient* client);
RemoraCode remora_client_wait(const RemoraClient* client, double timeout_s);

#ifdef __cplusplus
}
#endif

#endif
