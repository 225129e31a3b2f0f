// A Vulkan instance, device and queue for our own programs and tests. The library never uses it.
#pragma once

#include <vulkan/vulkan.h>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "client/vulkan/device.h"

namespace remora::gpu {

struct GpuOptions {
  // Turns on the validation layer, with synchronisation validation, if it is installed. So does
  // REMORA_VALIDATE=1 in the environment. Its errors go to stderr, and are counted.
  bool validate = false;
  std::vector<const char*> instance_extensions{};
  std::vector<const char*> device_extensions{};
  // For a window: says whether a queue family can present.
  std::function<bool(VkInstance, VkPhysicalDevice, uint32_t family)> can_present{};
  VkPhysicalDeviceFeatures features{};       // Those that the device lacks stay off.
  const void* extension_features = nullptr;  // A chain of the extensions' feature structs.
};

// Vulkan 1.1, with one queue for graphics and compute. It prefers a real GPU to a software one.
class Gpu {
 public:
  static absl::StatusOr<std::unique_ptr<Gpu>> Create(const GpuOptions& options = {});
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  [[nodiscard]] VkInstance instance() const { return instance_; }
  [[nodiscard]] VkPhysicalDevice physical_device() const { return physical_device_; }
  [[nodiscard]] VkDevice handle() const { return handle_; }
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] VkQueue queue() const { return queue_; }
  [[nodiscard]] uint32_t queue_family() const { return queue_family_; }
  [[nodiscard]] const VkPhysicalDeviceFeatures& features() const { return features_; }

  // The handles that a mirror borrows.
  [[nodiscard]] RemoraMirrorOptions mirror_options() const;

  [[nodiscard]] bool validating() const { return messenger_ != VK_NULL_HANDLE; }
  [[nodiscard]] int validation_errors() const { return validation_errors_; }

  // Records commands, submits them and waits. What they wrote is then visible to the host and to
  // later submissions.
  absl::Status Run(const std::function<void(VkCommandBuffer)>& record) const;

  // A buffer in device memory that starts with a copy of `bytes`.
  [[nodiscard]] absl::StatusOr<Buffer> Upload(std::span<const std::byte> bytes,
                                              VkBufferUsageFlags usage) const;

 private:
  Gpu() = default;
  absl::Status CreateInstance(const GpuOptions& options);
  absl::Status PickDevice(const GpuOptions& options);
  absl::Status CreateDevice(const GpuOptions& options);

  VkInstance instance_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device_ = VK_NULL_HANDLE;
  VkPhysicalDeviceFeatures features_{};
  VkDevice handle_ = VK_NULL_HANDLE;
  Device device_;
  VkQueue queue_ = VK_NULL_HANDLE;
  uint32_t queue_family_ = 0;
  std::atomic<int> validation_errors_ = 0;
};

// A ring of command buffers, of which the GPU may be running all but the one being recorded.
class Frames {
 public:
  static absl::StatusOr<std::unique_ptr<Frames>> Create(const Gpu& gpu, uint32_t in_flight);
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;
  ~Frames();

  // Waits until the next buffer is free, and begins it.
  absl::StatusOr<VkCommandBuffer> Begin();
  // Submits it. The semaphores are for a swapchain's image.
  absl::Status Submit(VkSemaphore wait = VK_NULL_HANDLE, VkSemaphore signal = VK_NULL_HANDLE);
  // Waits for all that was submitted.
  absl::Status Finish();

  // The place in the ring of the buffer being recorded.
  [[nodiscard]] uint32_t index() const { return index_; }

 private:
  explicit Frames(const Gpu& gpu) : gpu_(gpu) {}

  const Gpu& gpu_;
  Owned<VkCommandPool> pool_;
  std::vector<VkCommandBuffer> commands_;
  std::vector<Owned<VkFence>> fences_;
  uint32_t index_ = 0;
};

}  // namespace remora::gpu
