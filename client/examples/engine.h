// The least that can stand for an engine: a Vulkan 1.1 device, one compute shader and a picture.
// Nothing here concerns Remora.
#pragma once

#include <vulkan/vulkan.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <span>
#include <thread>

class Engine {
 public:
  explicit Engine(std::span<const uint32_t> spirv) {
    CreateDevice();
    CreatePipeline(spirv);
    CreatePicture();
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  ~Engine() {
    vkDestroyBuffer(device, picture_, nullptr);
    vkFreeMemory(device, memory_, nullptr);
    vkDestroyPipeline(device, pipeline_, nullptr);
    vkDestroyPipelineLayout(device, layout_, nullptr);
    vkDestroyDescriptorPool(device, set_pool_, nullptr);
    vkDestroyDescriptorSetLayout(device, set_layout_, nullptr);
    vkDestroyCommandPool(device, command_pool_, nullptr);
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
  }

  void BindBuffer(uint32_t binding, VkDescriptorBufferInfo buffer) {
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set_,
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = kStorage,
                                     .pBufferInfo = &buffer};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
  }

  VkCommandBuffer BeginFrame() {
    std::this_thread::sleep_for(std::chrono::milliseconds(33));  // In place of a display's pace.
    Check(vkResetCommandPool(device, command_pool_, 0));
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    Check(vkBeginCommandBuffer(commands_, &begin));
    return commands_;
  }

  void DrawAndWait() {
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
    vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 0,
                            nullptr);
    vkCmdDispatch(commands_, kSide / 8, kSide / 8, 1);
    const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, nullptr, 0, nullptr);
    Check(vkEndCommandBuffer(commands_));
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &commands_};
    Check(vkQueueSubmit(queue_, 1, &submit, VK_NULL_HANDLE));
    Check(vkQueueWaitIdle(queue_));
  }

  void WritePicture(const char* path) const {
    std::ofstream file(path, std::ios::binary);
    file << "P6\n" << kSide << ' ' << kSide << "\n255\n";
    for (size_t i = 0; i < kBytes; i += 4) file.write(static_cast<const char*>(pixels_) + i, 3);
    if (file.flush()) return;
    std::perror(path);
    std::exit(1);
  }

  VkInstance instance{};
  VkPhysicalDevice physical_device{};
  VkDevice device{};

 private:
  static constexpr uint32_t kSide = 256;
  static constexpr size_t kBytes = size_t{4} * kSide * kSide;
  static constexpr VkDescriptorType kStorage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;

  static void Check(VkResult result) {
    if (result >= VK_SUCCESS) return;
    std::fprintf(stderr, "Vulkan failed with VkResult %d\n", result);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
      std::fputs("There is no Vulkan driver. mesa-vulkan-drivers has one for the CPU.\n", stderr);
    }
    std::exit(1);
  }

  // Takes the first device and its first queue family.
  void CreateDevice() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                             .pApplicationInfo = &application};
    Check(vkCreateInstance(&instance_info, nullptr, &instance));
    uint32_t count = 1;
    Check(vkEnumeratePhysicalDevices(instance, &count, &physical_device));
    if (count == 0) Check(VK_ERROR_INCOMPATIBLE_DRIVER);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device_info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                         .queueCreateInfoCount = 1,
                                         .pQueueCreateInfos = &queue};
    Check(vkCreateDevice(physical_device, &device_info, nullptr, &device));
    vkGetDeviceQueue(device, 0, 0, &queue_);
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    Check(vkCreateCommandPool(device, &pool, nullptr, &command_pool_));
    const VkCommandBufferAllocateInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, command_pool_,
                                               VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    Check(vkAllocateCommandBuffers(device, &commands, &commands_));
  }

  void CreatePipeline(std::span<const uint32_t> spirv) {
    const VkDescriptorSetLayoutBinding bindings[] = {{0, kStorage, 1, VK_SHADER_STAGE_COMPUTE_BIT},
                                                     {1, kStorage, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
    const VkDescriptorSetLayoutCreateInfo set_layout{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 2, bindings};
    Check(vkCreateDescriptorSetLayout(device, &set_layout, nullptr, &set_layout_));
    const VkDescriptorPoolSize size{kStorage, 2};
    const VkDescriptorPoolCreateInfo pool{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size};
    Check(vkCreateDescriptorPool(device, &pool, nullptr, &set_pool_));
    const VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                          set_pool_, 1, &set_layout_};
    Check(vkAllocateDescriptorSets(device, &set, &set_));
    const VkPipelineLayoutCreateInfo layout{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr,
                                            0, 1, &set_layout_};
    Check(vkCreatePipelineLayout(device, &layout, nullptr, &layout_));

    const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        spirv.size_bytes(), spirv.data()};
    VkShaderModule shader{};
    Check(vkCreateShaderModule(device, &code, nullptr, &shader));
    const VkComputePipelineCreateInfo pipeline{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, shader, "main"},
        .layout = layout_};
    Check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline, nullptr, &pipeline_));
    vkDestroyShaderModule(device, shader, nullptr);
  }

  void CreatePicture() {
    const VkBufferCreateInfo buffer{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, kBytes,
                                    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    Check(vkCreateBuffer(device, &buffer, nullptr, &picture_));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, picture_, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical_device, &memory);
    uint32_t type = 0;  // Vulkan promises a coherent one for every buffer.
    while ((needs.memoryTypeBits >> type & 1) == 0 ||
           (memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0) {
      ++type;
    }
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                          needs.size, type};
    Check(vkAllocateMemory(device, &allocation, nullptr, &memory_));
    Check(vkBindBufferMemory(device, picture_, memory_, 0));
    Check(vkMapMemory(device, memory_, 0, kBytes, 0, &pixels_));
    BindBuffer(1, {picture_, 0, kBytes});
  }

  VkQueue queue_{};
  VkCommandPool command_pool_{};
  VkCommandBuffer commands_{};
  VkDescriptorSetLayout set_layout_{};
  VkDescriptorPool set_pool_{};
  VkDescriptorSet set_{};
  VkPipelineLayout layout_{};
  VkPipeline pipeline_{};
  VkBuffer picture_{};
  VkDeviceMemory memory_{};
  void* pixels_ = nullptr;
};
