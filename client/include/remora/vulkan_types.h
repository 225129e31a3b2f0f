// The plain data of the Vulkan mirror, for C and C++. The rules at the top of types.h apply.
#ifndef REMORA_VULKAN_TYPES_H_
#define REMORA_VULKAN_TYPES_H_

#include <vulkan/vulkan_core.h>

#include "remora/types.h"

// The handles are borrowed, and must outlive the mirror. Vulkan 1.1 with no feature is enough.
typedef struct RemoraMirrorOptions {
  VkInstance instance REMORA_ZERO;
  VkPhysicalDevice physical_device REMORA_ZERO;
  VkDevice device REMORA_ZERO;
  PFN_vkGetInstanceProcAddr get_instance_proc_addr REMORA_ZERO;
  const VkAllocationCallbacks* allocator REMORA_ZERO;  // Optional.
  VkPipelineCache pipeline_cache REMORA_ZERO;          // Optional.
  // Before the caller records frame n, it has waited for frame n - frames_in_flight.
  // At most 16. Default: 3.
  uint32_t frames_in_flight REMORA_ZERO;
  // The stages whose shaders include remora.glsl. Default: all commands.
  VkPipelineStageFlags reader_stages REMORA_ZERO;
  // The most cells that one update uploads; the rest wait their turn. This bounds the update's
  // cost to the render thread. At most 2^20. Default: 32,768.
  uint32_t cells_per_update REMORA_ZERO;
  uint32_t reserved[29] REMORA_ZERO;
} RemoraMirrorOptions;

typedef struct RemoraFrame {
  VkCommandBuffer commands REMORA_ZERO;  // Recording, outside a render pass.
  // The world position that this frame's shaders call zero, such as the camera's.
  RemoraDouble3 origin_m REMORA_ZERO;
  uint64_t reserved[8] REMORA_ZERO;
} RemoraFrame;

// A frame's depth and normals, of one size and one sample a pixel, with VK_IMAGE_USAGE_SAMPLED_BIT.
// The caller has made them readable by compute shaders.
typedef struct RemoraGBuffer {
  VkImageView depth REMORA_ZERO;             // Red: the depth buffer's value.
  VkImageView normals REMORA_ZERO;           // Red, green, blue: the world-space geometric normal.
  VkImageLayout depth_layout REMORA_ZERO;    // Default: SHADER_READ_ONLY_OPTIMAL.
  VkImageLayout normals_layout REMORA_ZERO;  // Default: SHADER_READ_ONLY_OPTIMAL.
  // Column-major, from Vulkan's clip space to positions relative to the frame's origin.
  float position_from_clip[16] REMORA_ZERO;
  float clear_depth REMORA_ZERO;        // Pixels of this depth show nothing: 1, or 0 if reversed.
  uint32_t normals_biased REMORA_ZERO;  // Nonzero: normals are stored as n / 2 + 1 / 2.
  uint64_t reserved[8] REMORA_ZERO;
} RemoraGBuffer;

// Counts from the GPU lag by the frames in flight.
typedef struct RemoraMirrorStats {
  uint64_t slots REMORA_ZERO;
  uint64_t cells REMORA_ZERO;  // Live cells in the table now.
  uint64_t gpu_bytes REMORA_ZERO;
  uint64_t uploads REMORA_ZERO;     // Cells uploaded, in all.
  uint64_t evictions REMORA_ZERO;   // Cells that lost or were refused a slot, in all.
  uint64_t miss_rays REMORA_ZERO;   // Rays submitted for gathered misses, in all.
  uint32_t up_to_date REMORA_ZERO;  // The last update left no changed cell waiting.
  uint32_t reserved[25] REMORA_ZERO;
} RemoraMirrorStats;

#endif
