#include "client/vulkan/compute.h"

namespace remora::gpu {

absl::StatusOr<Compute> Compute::Create(const Device& device, const Options& options) {
  Compute made;
  made.device_ = &device;
  made.push_bytes_ = options.push_bytes;
  if (absl::Status status = made.CreateSets(options); !status.ok()) return status;

  const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0, options.push_bytes};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = made.set_layout_.address(),
                                          .pushConstantRangeCount = push.size > 0 ? 1u : 0u,
                                          .pPushConstantRanges = &push};
  made.layout_ = device.Own(device.vkDestroyPipelineLayout);
  REMORA_VK(
      device.vkCreatePipelineLayout(device.handle, &layout, device.allocator, made.layout_.out()));
  for (const std::span<const uint32_t> spirv : options.shaders) {
    if (absl::Status status = made.AddPipeline(spirv); !status.ok()) return status;
  }
  return made;
}

absl::Status Compute::CreateSets(const Options& options) {
  const Device& device = *device_;
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  std::vector<VkDescriptorPoolSize> sizes;
  for (uint32_t i = 0; i < options.buffers + options.images; ++i) {
    const VkDescriptorType type = i < options.buffers ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                                                      : VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    bindings.push_back({i, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
    sizes.push_back({type, options.sets});
  }
  const auto count = static_cast<uint32_t>(bindings.size());
  const VkDescriptorSetLayoutCreateInfo layout{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               nullptr, 0, count, bindings.data()};
  set_layout_ = device.Own(device.vkDestroyDescriptorSetLayout);
  REMORA_VK(device.vkCreateDescriptorSetLayout(device.handle, &layout, device.allocator,
                                               set_layout_.out()));
  const VkDescriptorPoolCreateInfo pool{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, options.sets, count, sizes.data()};
  pool_ = device.Own(device.vkDestroyDescriptorPool);
  REMORA_VK(device.vkCreateDescriptorPool(device.handle, &pool, device.allocator, pool_.out()));

  const std::vector<VkDescriptorSetLayout> layouts(options.sets, set_layout_.get());
  const VkDescriptorSetAllocateInfo sets{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                         pool_.get(), options.sets, layouts.data()};
  sets_.resize(options.sets);
  REMORA_VK(device.vkAllocateDescriptorSets(device.handle, &sets, sets_.data()));
  return absl::OkStatus();
}

absl::Status Compute::AddPipeline(std::span<const uint32_t> spirv) {
  const Device& device = *device_;
  Owned<VkShaderModule> shader;
  REMORA_GET(shader, device.Shader(spirv));
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader.get(),
                .pName = "main"},
      .layout = layout_.get()};
  pipelines_.push_back(device.Own(device.vkDestroyPipeline));
  REMORA_VK(device.vkCreateComputePipelines(device.handle, device.pipeline_cache, 1, &info,
                                            device.allocator, pipelines_.back().out()));
  return absl::OkStatus();
}

void Compute::Write(uint32_t set, std::initializer_list<VkDescriptorBufferInfo> buffers,
                    std::initializer_list<VkDescriptorImageInfo> images) const {
  std::vector<VkWriteDescriptorSet> writes;
  const auto add = [&](VkDescriptorType type) -> VkWriteDescriptorSet& {
    writes.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                      .dstSet = sets_[set],
                      .dstBinding = static_cast<uint32_t>(writes.size()),
                      .descriptorCount = 1,
                      .descriptorType = type});
    return writes.back();
  };
  for (const auto& buffer : buffers) add(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER).pBufferInfo = &buffer;
  for (const auto& image : images) {
    add(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER).pImageInfo = &image;
  }
  device_->vkUpdateDescriptorSets(device_->handle, static_cast<uint32_t>(writes.size()),
                                  writes.data(), 0, nullptr);
}

void Compute::Bind(VkCommandBuffer commands, uint32_t shader, uint32_t set,
                   const void* push) const {
  device_->vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_[shader].get());
  device_->vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1,
                                   &sets_[set], 0, nullptr);
  if (push == nullptr) return;
  device_->vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes_,
                              push);
}

}  // namespace remora::gpu
