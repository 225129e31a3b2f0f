// Finds the pixels of a caller's picture that lack their cells, and makes rays that ask for them.
#pragma once

#include <vector>

#include "client/stream/miss_rays.h"
#include "client/vulkan/compute.h"

namespace remora {

class MissGatherer {
 public:
  // `device` must outlive it.
  static absl::StatusOr<MissGatherer> Create(const gpu::Device& device,
                                             VkDescriptorBufferInfo table,
                                             uint32_t frames_in_flight);

  // Starts a frame at this place in the ring, and returns rays for the misses of the frame that had
  // it before, which must have finished.
  std::vector<RayRequest> NextFrame(uint32_t frame_index, const Lattice& lattice, dvec3 origin_m);

  absl::Status Record(VkCommandBuffer commands, const RemoraGBuffer& gbuffer);

  [[nodiscard]] uint64_t gpu_bytes() const { return misses_.bytes(); }

 private:
  struct Frame {
    dvec3 origin_m{0};
    uint32_t pictures = 0;
  };

  const gpu::Device* device_ = nullptr;
  VkDescriptorBufferInfo table_{};
  gpu::Buffer misses_;
  gpu::Owned<VkSampler> sampler_;
  gpu::Compute pass_;
  std::vector<Frame> frames_;
  Frame* frame_ = nullptr;  // The one being recorded.
  uint32_t pictures_seen_ = 0;
  MissRays rays_;
};

}  // namespace remora
