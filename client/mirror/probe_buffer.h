// The GPU's copy of a client's reflection probes.
#pragma once

#include <vector>

#include "client/reflect/probe_slots.h"
#include "client/vulkan/device.h"

namespace remora {

class ProbeBuffer {
 public:
  struct Options {
    uint32_t probes = 0;  // The most that the client holds. With none, the buffer is a few words.
    uint32_t frames_in_flight = 0;
    VkPipelineStageFlags reader_stages = 0;
  };

  // The device must outlive it.
  static absl::StatusOr<ProbeBuffer> Create(const gpu::Device& device, const Options& options);

  // Once a frame. It records nothing while the buffer is up to date.
  void Record(VkCommandBuffer commands, uint32_t frame_index, const ProbeSetPtr& set);

  [[nodiscard]] VkDescriptorBufferInfo descriptor() const { return buffer_.descriptor(); }
  [[nodiscard]] bool up_to_date() const { return slots_.up_to_date(); }
  [[nodiscard]] uint64_t gpu_bytes() const;

 private:
  const gpu::Device* device_ = nullptr;
  VkPipelineStageFlags reader_stages_ = 0;
  ProbeSlots slots_{0};
  gpu::Buffer buffer_;
  std::vector<gpu::Buffer> staging_;  // For each frame in flight, unless there are no probes.
};

}  // namespace remora
