// The Vulkan half of the library: a client's cells in a GPU hash table that remora.glsl samples.
//
// The mirror is a guest on the caller's device. It records into the caller's command buffers and
// never submits, waits or blocks. It does not draw, own a queue, or link the Vulkan loader.
//
// Frames: call Update once a frame, before the passes that sample. Submit every command buffer
//   that it recorded into exactly once, in the order recorded, to one queue that has compute.
//   Before Update for frame n, frame n - frames_in_flight must have finished.
// Barriers: Update brings its own, after earlier frames' reads and before this frame's, for the
//   `reader_stages` on that queue. Reads on another queue need semaphores in both directions and a
//   queue of the same family.
// State: Update and GatherMisses change the bound compute pipeline, its descriptor sets and the
//   push constants.
// Threads: one at a time. The Client may be used from others meanwhile.
// Lifetime: destroy the mirror once the GPU has finished its frames, and before the device. A
//   client has one mirror at a time; a new one, as after a lost device, fills from host memory.
#pragma once

#include <memory>

#include "remora/client.h"
#include "remora/vulkan_types.h"

namespace remora {

class Mirror {
 public:
  // Allocates all the GPU memory that the mirror will ever use.
  static Result<Mirror> Create(Client& client, const RemoraMirrorOptions& options);

  Mirror(Mirror&&) noexcept;
  Mirror& operator=(Mirror&&) noexcept;
  ~Mirror();

  // The storage buffer to bind at REMORA_SET and REMORA_BINDING. It never changes.
  [[nodiscard]] VkDescriptorBufferInfo descriptor() const;

  // The same for REMORA_REFLECTION_BINDING. It is tiny, and holds no probes, unless the client was
  // opened with `reflections`.
  [[nodiscard]] VkDescriptorBufferInfo reflection_descriptor() const;

  // Records the frame's origin, the client's views and the cells that changed.
  void Update(const RemoraFrame& frame);

  // Optional, after Update and outside a render pass, for REMORA_MAX_VIEWS pictures a frame at
  // most. Looks at a sparse, shifting grid of pixels, and some frames later submits rays for those
  // that had no cell of their footprint.
  Status GatherMisses(VkCommandBuffer commands, const RemoraGBuffer& gbuffer);

  [[nodiscard]] RemoraMirrorStats stats() const;

 private:
  class Impl;
  explicit Mirror(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace remora
