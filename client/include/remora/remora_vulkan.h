// The C API of the Vulkan half. Each function is the method of mirror.h that it is named after, and
// the rules for threads, barriers and frames in flight are written there.
#ifndef REMORA_REMORA_VULKAN_H_
#define REMORA_REMORA_VULKAN_H_

#include "remora/remora.h"
#include "remora/vulkan_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct RemoraMirror RemoraMirror;

// On an error `*mirror` is null.
RemoraCode remora_mirror_create(RemoraClient* client, const RemoraMirrorOptions* options,
                                RemoraMirror** mirror);
// Accepts null.
void remora_mirror_destroy(RemoraMirror* mirror);

VkDescriptorBufferInfo remora_mirror_descriptor(const RemoraMirror* mirror);
VkDescriptorBufferInfo remora_mirror_reflection_descriptor(const RemoraMirror* mirror);
void remora_mirror_update(RemoraMirror* mirror, const RemoraFrame* frame);
RemoraCode remora_mirror_gather_misses(RemoraMirror* mirror, VkCommandBuffer commands,
                                       const RemoraGBuffer* gbuffer);
void remora_mirror_stats(const RemoraMirror* mirror, RemoraMirrorStats* stats);

#ifdef __cplusplus
}
#endif

#endif
