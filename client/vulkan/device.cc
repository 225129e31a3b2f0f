#include "client/vulkan/device.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace remora::gpu {
namespace {

constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

// The properties that suit a kind of memory, and those that will do.
std::pair<VkMemoryPropertyFlags, VkMemoryPropertyFlags> MemoryChoices(Memory kind) {
  if (kind == Memory::kDevice) return {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
  if (kind == Memory::kUpload) return {kMappable | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, kMappable};
  return {kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, kMappable};
}

}  // namespace

absl::Status Check(VkResult result, std::string_view what) {
  if (result >= VK_SUCCESS) return absl::OkStatus();
  const std::string call(what);
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    return absl::ResourceExhaustedError(absl::StrCat(call, ": Vulkan is out of memory"));
  }
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    return absl::FailedPreconditionError(absl::StrCat(
        call, ": no Vulkan driver is installed (mesa-vulkan-drivers has one that needs no GPU)"));
  }
  return absl::InternalError(absl::StrCat(call, " failed with VkResult ", result));
}

absl::StatusOr<Device> Device::Borrow(const RemoraMirrorOptions& options) {
  if (options.instance == VK_NULL_HANDLE || options.physical_device == VK_NULL_HANDLE ||
      options.device == VK_NULL_HANDLE || options.get_instance_proc_addr == nullptr) {
    return absl::InvalidArgumentError(
        "a mirror needs instance, physical_device, device and get_instance_proc_addr");
  }
#define REMORA_FROM_INSTANCE(name) \
  reinterpret_cast<PFN_##name>(options.get_instance_proc_addr(options.instance, #name))
  Device device{.handle = options.device,
                .allocator = options.allocator,
                .pipeline_cache = options.pipeline_cache};
  REMORA_FROM_INSTANCE(vkGetPhysicalDeviceProperties)(options.physical_device, &device.properties);
  REMORA_FROM_INSTANCE(vkGetPhysicalDeviceMemoryProperties)
  (options.physical_device, &device.memory);
  const auto from_device = REMORA_FROM_INSTANCE(vkGetDeviceProcAddr);
#undef REMORA_FROM_INSTANCE
  if (device.properties.apiVersion < VK_API_VERSION_1_1) {
    return absl::FailedPreconditionError(
        absl::StrCat(device.properties.deviceName, " does not have Vulkan 1.1"));
  }
#define REMORA_LOAD(name) \
  device.name = reinterpret_cast<PFN_##name>(from_device(device.handle, #name));
  REMORA_DEVICE_FUNCTIONS(REMORA_LOAD)
#undef REMORA_LOAD
  return device;
}

absl::StatusOr<Owned<VkDeviceMemory>> Device::Allocate(const VkMemoryRequirements& needs,
                                                       Memory kind) const {
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  const auto [best, enough] = MemoryChoices(kind);
  for (const VkMemoryPropertyFlags wanted : {best, enough}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((needs.memoryTypeBits & (1u << type)) == 0) continue;
      if ((memory.memoryTypes[type].propertyFlags & wanted) != wanted) continue;
      const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                      type};
      VkDeviceMemory allocation = VK_NULL_HANDLE;
      result = vkAllocateMemory(handle, &info, allocator, &allocation);
      if (result != VK_SUCCESS) continue;
      Owned<VkDeviceMemory> owned = Own(vkFreeMemory);
      *owned.out() = allocation;
      return owned;
    }
  }
  return Check(result, "vkAllocateMemory");
}

absl::StatusOr<Owned<VkShaderModule>> Device::Shader(std::span<const uint32_t> spirv) const {
  const VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                      spirv.size_bytes(), spirv.data()};
  Owned<VkShaderModule> shader = Own(vkDestroyShaderModule);
  REMORA_VK(vkCreateShaderModule(handle, &info, allocator, shader.out()));
  return shader;
}

void Device::Barrier(VkCommandBuffer commands, VkPipelineStageFlags from_stages,
                     VkAccessFlags from_access, VkPipelineStageFlags to_stages,
                     VkAccessFlags to_access) const {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, from_access, to_access};
  vkCmdPipelineBarrier(commands, from_stages, to_stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

absl::StatusOr<Buffer> Buffer::Create(const Device& device, VkDeviceSize bytes,
                                      VkBufferUsageFlags usage, Memory kind) {
  Buffer made;
  made.bytes_ = std::max<VkDeviceSize>(bytes, 4);  // Vulkan has no empty buffer.
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = made.bytes_, .usage = usage};
  made.buffer_ = device.Own(device.vkDestroyBuffer);
  REMORA_VK(device.vkCreateBuffer(device.handle, &info, device.allocator, made.buffer_.out()));
  VkMemoryRequirements needs;
  device.vkGetBufferMemoryRequirements(device.handle, made.get(), &needs);
  REMORA_GET(made.memory_, device.Allocate(needs, kind));
  REMORA_VK(device.vkBindBufferMemory(device.handle, made.get(), made.memory_.get(), 0));
  if (kind != Memory::kDevice) {
    REMORA_VK(
        device.vkMapMemory(device.handle, made.memory_.get(), 0, VK_WHOLE_SIZE, 0, &made.mapped_));
  }
  return made;
}

}  // namespace remora::gpu
