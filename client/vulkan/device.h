// A borrowed Vulkan device, and owners for what is made on it. Calls go through function pointers,
// so that the library does not link the loader.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "remora/vulkan_types.h"

namespace remora::gpu {

// OK unless `result` is an error. `what` names the call.
absl::Status Check(VkResult result, std::string_view what);

// Return the error of a Vulkan call, or of a StatusOr whose value otherwise moves into `target`.
#define REMORA_VK(call)                                                             \
  do {                                                                              \
    if (const VkResult vk_result = (call); vk_result < VK_SUCCESS) {                \
      const std::string_view vk_call = #call;                                       \
      return ::remora::gpu::Check(vk_result, vk_call.substr(0, vk_call.find('('))); \
    }                                                                               \
  } while (false)
#define REMORA_GET(target, ...)               \
  do {                                        \
    auto gotten = (__VA_ARGS__);              \
    if (!gotten.ok()) return gotten.status(); \
    (target) = *std::move(gotten);            \
  } while (false)

// Destroys a handle with its vkDestroy or vkFree function:
//
//   Owned<VkSampler> sampler(device, vkDestroySampler);
//   vkCreateSampler(device, &info, nullptr, sampler.out());
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Destroy destroy, const VkAllocationCallbacks* allocator = nullptr)
      : device_(device), destroy_(destroy), allocator_(allocator) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(destroy_, other.destroy_);
    std::swap(allocator_, other.allocator_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE) destroy_(device_, handle_, allocator_);
  }

  [[nodiscard]] Handle get() const { return handle_; }
  [[nodiscard]] const Handle* address() const { return &handle_; }
  Handle* out() { return &handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
  const VkAllocationCallbacks* allocator_ = nullptr;
  Handle handle_ = VK_NULL_HANDLE;
};

// clang-format off
#define REMORA_DEVICE_FUNCTIONS(X)                                                                 \
  X(vkAllocateDescriptorSets) X(vkAllocateMemory) X(vkBindBufferMemory) X(vkCmdBindDescriptorSets) \
  X(vkCmdBindPipeline) X(vkCmdCopyBuffer) X(vkCmdDispatch) X(vkCmdDispatchIndirect)                \
  X(vkCmdFillBuffer) X(vkCmdPipelineBarrier) X(vkCmdPushConstants) X(vkCmdUpdateBuffer)            \
  X(vkCreateBuffer) X(vkCreateComputePipelines) X(vkCreateDescriptorPool)                          \
  X(vkCreateDescriptorSetLayout) X(vkCreatePipelineLayout) X(vkCreateSampler)                      \
  X(vkCreateShaderModule) X(vkDestroyBuffer) X(vkDestroyDescriptorPool)                            \
  X(vkDestroyDescriptorSetLayout) X(vkDestroyPipeline) X(vkDestroyPipelineLayout)                  \
  X(vkDestroySampler) X(vkDestroyShaderModule) X(vkFreeMemory) X(vkGetBufferMemoryRequirements)    \
  X(vkMapMemory) X(vkUpdateDescriptorSets)
// clang-format on

enum class Memory : uint8_t {
  kDevice,    // Not mapped.
  kUpload,    // Mapped and coherent, for the host to write in order and never read.
  kReadback,  // Mapped and coherent, and cached where possible.
};

struct Device {
  static absl::StatusOr<Device> Borrow(const RemoraMirrorOptions& options);

  template <typename Handle>
  [[nodiscard]] auto Own(void(VKAPI_PTR* destroy)(VkDevice, Handle,
                                                  const VkAllocationCallbacks*)) const {
    return Owned<Handle>(handle, destroy, allocator);
  }

  [[nodiscard]] absl::StatusOr<Owned<VkDeviceMemory>> Allocate(const VkMemoryRequirements& needs,
                                                               Memory kind) const;
  [[nodiscard]] absl::StatusOr<Owned<VkShaderModule>> Shader(std::span<const uint32_t> spirv) const;

  // A barrier over all memory.
  void Barrier(VkCommandBuffer commands, VkPipelineStageFlags from_stages,
               VkAccessFlags from_access, VkPipelineStageFlags to_stages,
               VkAccessFlags to_access) const;

  VkDevice handle = VK_NULL_HANDLE;
  const VkAllocationCallbacks* allocator = nullptr;
  VkPipelineCache pipeline_cache = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
#define REMORA_DECLARE(name) PFN_##name name = nullptr;
  REMORA_DEVICE_FUNCTIONS(REMORA_DECLARE)
#undef REMORA_DECLARE
};

// A buffer with memory of its own.
class Buffer {
 public:
  static absl::StatusOr<Buffer> Create(const Device& device, VkDeviceSize bytes,
                                       VkBufferUsageFlags usage, Memory kind);

  [[nodiscard]] VkBuffer get() const { return buffer_.get(); }
  [[nodiscard]] VkDeviceSize bytes() const { return bytes_; }
  [[nodiscard]] VkDescriptorBufferInfo descriptor() const { return {get(), 0, bytes_}; }

  // The contents, unless the memory is kDevice.
  template <typename T = std::byte>
  [[nodiscard]] std::span<T> mapped() const {
    return {static_cast<T*>(mapped_), static_cast<size_t>(bytes_ / sizeof(T))};
  }

 private:
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  VkDeviceSize bytes_ = 0;
  void* mapped_ = nullptr;
};

}  // namespace remora::gpu
