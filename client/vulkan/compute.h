// Compute pipelines that share one descriptor set layout, and the sets to run them with.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "client/vulkan/device.h"

namespace remora::gpu {

class Compute {
 public:
  struct Options {
    std::vector<std::span<const uint32_t>> shaders;
    uint32_t buffers = 0;  // Storage buffers at the first bindings of set 0,
    uint32_t images = 0;   // and combined image samplers after them.
    uint32_t push_bytes = 0;
    uint32_t sets = 1;
  };

  // `device` must outlive it.
  static absl::StatusOr<Compute> Create(const Device& device, const Options& options);

  // Fills one of the sets, which the GPU must not be using.
  void Write(uint32_t set, std::initializer_list<VkDescriptorBufferInfo> buffers,
             std::initializer_list<VkDescriptorImageInfo> images = {}) const;

  // Readies a shader for a dispatch. `push` points to `push_bytes` of constants.
  void Bind(VkCommandBuffer commands, uint32_t shader, uint32_t set,
            const void* push = nullptr) const;

 private:
  absl::Status CreateSets(const Options& options);
  absl::Status AddPipeline(std::span<const uint32_t> spirv);

  const Device* device_ = nullptr;
  uint32_t push_bytes_ = 0;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkDescriptorPool> pool_;
  std::vector<VkDescriptorSet> sets_;
  std::vector<Owned<VkPipeline>> pipelines_;
};

// The groups of `size` that cover `count` invocations.
constexpr uint32_t Groups(size_t count, uint32_t size) {
  return static_cast<uint32_t>((count + size - 1) / size);
}

}  // namespace remora::gpu
