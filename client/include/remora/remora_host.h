// The C API of the mirror in host memory. Each function is the method of host_mirror.h that it is
// named after, and the rules for frames and threads are written there.
#ifndef REMORA_REMORA_HOST_H_
#define REMORA_REMORA_HOST_H_

#include "remora/host_types.h"
#include "remora/remora.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct RemoraHostMirror RemoraHostMirror;

// `options` may be null. On an error `*mirror` is null.
RemoraCode remora_host_mirror_create(RemoraClient* client, const RemoraHostMirrorOptions* options,
                                     RemoraHostMirror** mirror);
// Accepts null.
void remora_host_mirror_destroy(RemoraHostMirror* mirror);

// What these return belongs to the mirror.
const RemoraHostUpdate* remora_host_mirror_update(RemoraHostMirror* mirror,
                                                  const RemoraHostFrame* frame);
const RemoraHostUpdate* remora_host_mirror_latest(const RemoraHostMirror* mirror);

#ifdef __cplusplus
}
#endif

#endif
