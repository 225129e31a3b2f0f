#include "client/vulkan/gpu.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>

namespace remora::gpu {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

// Vulkan's two calls for a list: one for its length and one for its items.
template <typename T, typename Call, typename... Arguments>
std::vector<T> Enumerate(Call call, Arguments... arguments) {
  uint32_t count = 0;
  call(arguments..., &count, nullptr);
  std::vector<T> items(count);
  call(arguments..., &count, items.data());
  return items;
}

bool WantsValidation(const GpuOptions& options) {
  const char* variable = std::getenv("REMORA_VALIDATE");
  if (!options.validate && (variable == nullptr || std::string_view(variable) != "1")) return false;
  return std::ranges::any_of(Enumerate<VkLayerProperties>(vkEnumerateInstanceLayerProperties),
                             [](const VkLayerProperties& layer) {
                               return std::string_view(layer.layerName) == kValidationLayer;
                             });
}

VKAPI_ATTR VkBool32 VKAPI_CALL CountError(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                          VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                          const VkDebugUtilsMessengerCallbackDataEXT* data,
                                          void* errors) {
  ++*static_cast<std::atomic<int>*>(errors);
  std::fprintf(stderr, "%s\n", data->pMessage);
  return VK_FALSE;
}

int DeviceRank(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 4;
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return 3;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
}

VkPhysicalDeviceFeatures CommonFeatures(const VkPhysicalDeviceFeatures& a,
                                        const VkPhysicalDeviceFeatures& b) {
  using Flags = std::array<VkBool32, sizeof(a) / sizeof(VkBool32)>;
  auto flags = std::bit_cast<Flags>(a);
  std::ranges::transform(flags, std::bit_cast<Flags>(b), flags.begin(), std::bit_and<>());
  return std::bit_cast<VkPhysicalDeviceFeatures>(flags);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Gpu>> Gpu::Create(const GpuOptions& options) {
  std::unique_ptr<Gpu> gpu(new Gpu);
  absl::Status status = gpu->CreateInstance(options);
  if (status.ok()) status = gpu->PickDevice(options);
  if (status.ok()) status = gpu->CreateDevice(options);
  if (!status.ok()) return status;
  return gpu;
}

Gpu::~Gpu() {
  if (handle_ != VK_NULL_HANDLE) {
    vkDeviceWaitIdle(handle_);
    vkDestroyDevice(handle_, nullptr);
  }
  if (validating()) {
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
        instance_, "vkDestroyDebugUtilsMessengerEXT"))(instance_, messenger_, nullptr);
  }
  vkDestroyInstance(instance_, nullptr);
}

absl::Status Gpu::CreateInstance(const GpuOptions& options) {
  const bool validate = WantsValidation(options);
  std::vector<const char*> extensions = options.instance_extensions;
  if (validate) {
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
  }
  const VkValidationFeatureEnableEXT synchronisation =
      VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                         .enabledValidationFeatureCount = 1,
                                         .pEnabledValidationFeatures = &synchronisation};
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "remora",
                                      .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pNext = validate ? &features : nullptr,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = validate ? 1u : 0u,
                                  .ppEnabledLayerNames = &kValidationLayer,
                                  .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
  REMORA_VK(vkCreateInstance(&info, nullptr, &instance_));
  if (!validate) return absl::OkStatus();

  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = CountError,
      .pUserData = &validation_errors_};
  const auto create_messenger = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
      vkGetInstanceProcAddr(instance_, "vkCreateDebugUtilsMessengerEXT"));
  REMORA_VK(create_messenger(instance_, &messenger, nullptr, &messenger_));
  return absl::OkStatus();
}

absl::Status Gpu::PickDevice(const GpuOptions& options) {
  constexpr VkQueueFlags kNeeded = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
  int best_rank = 0;
  for (VkPhysicalDevice device :
       Enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance_)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(device, &properties);
    const int rank = DeviceRank(properties.deviceType);
    if (properties.apiVersion < VK_API_VERSION_1_1) continue;
    const auto families =
        Enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, device);
    for (uint32_t family = 0; family < families.size() && rank > best_rank; ++family) {
      if ((families[family].queueFlags & kNeeded) != kNeeded) continue;
      if (options.can_present && !options.can_present(instance_, device, family)) continue;
      best_rank = rank;
      physical_device_ = device;
      queue_family_ = family;
    }
  }
  if (best_rank > 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "no suitable Vulkan 1.1 device (mesa-vulkan-drivers has one that needs no GPU)");
}

absl::Status Gpu::CreateDevice(const GpuOptions& options) {
  vkGetPhysicalDeviceFeatures(physical_device_, &features_);
  features_ = CommonFeatures(features_, options.features);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, queue_family_, 1, &priority};
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = options.extension_features,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(options.device_extensions.size()),
      .ppEnabledExtensionNames = options.device_extensions.data(),
      .pEnabledFeatures = &features_};
  REMORA_VK(vkCreateDevice(physical_device_, &info, nullptr, &handle_));
  vkGetDeviceQueue(handle_, queue_family_, 0, &queue_);
  REMORA_GET(device_, Device::Borrow(mirror_options()));
  return absl::OkStatus();
}

RemoraMirrorOptions Gpu::mirror_options() const {
  return {.instance = instance_,
          .physical_device = physical_device_,
          .device = handle_,
          .get_instance_proc_addr = vkGetInstanceProcAddr};
}

absl::Status Gpu::Run(const std::function<void(VkCommandBuffer)>& record) const {
  std::unique_ptr<Frames> frames;
  REMORA_GET(frames, Frames::Create(*this, 1));
  VkCommandBuffer commands = VK_NULL_HANDLE;
  REMORA_GET(commands, frames->Begin());
  record(commands);
  device_.Barrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
                  VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                  VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
  const absl::Status submitted = frames->Submit();
  return submitted.ok() ? frames->Finish() : submitted;
}

absl::StatusOr<Buffer> Gpu::Upload(std::span<const std::byte> bytes,
                                   VkBufferUsageFlags usage) const {
  Buffer staging;
  Buffer buffer;
  REMORA_GET(staging, Buffer::Create(device_, bytes.size(), VK_BUFFER_USAGE_TRANSFER_SRC_BIT,
                                     Memory::kReadback));
  REMORA_GET(buffer, Buffer::Create(device_, bytes.size(), usage | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                    Memory::kDevice));
  std::ranges::copy(bytes, staging.mapped().begin());
  const absl::Status copied = Run([&](VkCommandBuffer commands) {
    const VkBufferCopy all{0, 0, buffer.bytes()};
    vkCmdCopyBuffer(commands, staging.get(), buffer.get(), 1, &all);
  });
  if (!copied.ok()) return copied;
  return buffer;
}

absl::StatusOr<std::unique_ptr<Frames>> Frames::Create(const Gpu& gpu, uint32_t in_flight) {
  std::unique_ptr<Frames> frames(new Frames(gpu));
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     gpu.queue_family()};
  frames->pool_ = {gpu.handle(), vkDestroyCommandPool};
  REMORA_VK(vkCreateCommandPool(gpu.handle(), &pool, nullptr, frames->pool_.out()));
  const VkCommandBufferAllocateInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             nullptr, frames->pool_.get(),
                                             VK_COMMAND_BUFFER_LEVEL_PRIMARY, in_flight};
  frames->commands_.resize(in_flight);
  REMORA_VK(vkAllocateCommandBuffers(gpu.handle(), &commands, frames->commands_.data()));
  const VkFenceCreateInfo signalled{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr,
                                    VK_FENCE_CREATE_SIGNALED_BIT};
  for (uint32_t i = 0; i < in_flight; ++i) {
    Owned<VkFence> fence(gpu.handle(), vkDestroyFence);
    REMORA_VK(vkCreateFence(gpu.handle(), &signalled, nullptr, fence.out()));
    frames->fences_.push_back(std::move(fence));
  }
  return frames;
}

Frames::~Frames() { Finish().IgnoreError(); }

absl::StatusOr<VkCommandBuffer> Frames::Begin() {
  REMORA_VK(vkWaitForFences(gpu_.handle(), 1, fences_[index_].address(), VK_TRUE, UINT64_MAX));
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  REMORA_VK(vkBeginCommandBuffer(commands_[index_], &info));
  return commands_[index_];
}

absl::Status Frames::Submit(VkSemaphore wait, VkSemaphore signal) {
  const VkPipelineStageFlags wait_stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .waitSemaphoreCount = wait != VK_NULL_HANDLE ? 1u : 0u,
                          .pWaitSemaphores = &wait,
                          .pWaitDstStageMask = &wait_stage,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands_[index_],
                          .signalSemaphoreCount = signal != VK_NULL_HANDLE ? 1u : 0u,
                          .pSignalSemaphores = &signal};
  REMORA_VK(vkEndCommandBuffer(commands_[index_]));
  REMORA_VK(vkResetFences(gpu_.handle(), 1, fences_[index_].address()));
  REMORA_VK(vkQueueSubmit(gpu_.queue(), 1, &info, fences_[index_].get()));
  index_ = (index_ + 1) % commands_.size();
  return absl::OkStatus();
}

absl::Status Frames::Finish() {
  REMORA_VK(vkQueueWaitIdle(gpu_.queue()));
  return absl::OkStatus();
}

}  // namespace remora::gpu
